// Spends its time in deeply inlined templates.
#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <unordered_map>
#include <vector>

namespace shop
{
namespace
{
struct Dice {
    unsigned long state = 1;
    unsigned long roll()
    {
        state = state * 6364136223846793005UL + 1442695040888963407UL;
        return state >> 40;
    }
};
} // namespace

template <typename Key> class Ledger
{
  public:
    void add(const Key &key, long amount)
    {
        ordered[key] += amount;
        history[key].push_back(amount);
    }

    __attribute__((noinline)) long settle()
    {
        long total = 0;
        for (auto &entry : history) {
            std::sort(entry.second.begin(), entry.second.end(),
                      [](long a, long b) { return a % 1000 < b % 1000; });
            total +=
                std::accumulate(entry.second.begin(), entry.second.end(), ordered[entry.first]);
        }
        return total;
    }

  private:
    std::map<Key, long> ordered;
    std::unordered_map<Key, std::vector<long>> history;
};

__attribute__((noinline)) long trade()
{
    Dice dice;
    Ledger<int> by_number;
    Ledger<std::string> by_name;
    for (int i = 0; i < 5000; i++) {
        by_number.add(static_cast<int>(dice.roll() % 50), static_cast<long>(dice.roll()));
        by_name.add(std::to_string(dice.roll() % 50), static_cast<long>(dice.roll()));
    }
    return by_number.settle() + by_name.settle();
}
} // namespace shop

int main()
{
    long total = 0;
    for (int round = 0; round < 300; round++)
        total += shop::trade();
    return total == 1;
}
