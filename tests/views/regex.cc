// The hottest functions have names of several hundred characters.
#include <regex>
#include <string>

int main() // NOLINT(bugprone-exception-escape): the pattern is valid
{
    std::regex pattern("(a|b)*c[0-9]+");
    std::string text(200, 'a');
    int found = 0;
    for (int i = 0; i < 200; i++)
        found += std::regex_search(text, pattern);
    return found;
}
