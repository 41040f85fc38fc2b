// Builds and drops indexes of made-up words, which is mostly allocating. The argument is how many.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <string>
#include <vector>

int main(int argc, char **argv)
{
    std::minstd_rand random;
    size_t words = 0;
    for (int left = argc > 1 ? atoi(argv[1]) : 1; left > 0; left--) {
        std::map<std::string, std::vector<int>> index;
        for (int place = 0; place < 20000; place++)
            index["a word that is long, number " + std::to_string(random() % 4000)].push_back(
                place);
        words += index.size();
    }
    printf("%zu\n", words);
}
