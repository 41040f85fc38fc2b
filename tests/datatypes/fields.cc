// Each function k_NAME, with its k_NAME_get, spends its time on one known field.
#include "workload.h"

#include <memory>
#include <vector>

volatile long sink;
volatile long rounds = ELEMENTS / 4;

class Entity
{
  public:
    long id, health;
};

class Monster : public Entity
{
  public:
    long rage, armor, pad[4];
};

struct Order {
    long id, quantity, price, pad[5];
};

struct Book {
    long id;
    std::unique_ptr<Order[]> orders;
};

extern "C" {
NOINLINE long k_base_get(Monster *monster)
{
    return monster->health + 1;
}

NOINLINE long k_member_get(Monster *monster)
{
    return monster->armor + 1;
}

NOINLINE long k_reference_get(const Order &order)
{
    return order.quantity + 1;
}

DEFINE_SUM(k_base, Monster *, k_base_get(items + i))
DEFINE_SUM(k_member, Monster *, k_member_get(items + i))
DEFINE_SUM(k_reference, Order *, k_reference_get(items[i]))
DEFINE_SUM(k_vector, const std::vector<Order> &, items[i].price)
DEFINE_SUM(k_unique_ptr, const Book &, items.orders[i].quantity)

NOINLINE long k_range_for(const std::vector<Order> &orders)
{
    long sum = 0;
    for (const Order &order : orders)
        sum += order.price;
    return sum;
}
}

int main()
{
    {
        std::vector<Monster> monsters(ELEMENTS);
        REPEAT(sink = k_base(monsters.data(), rounds));
        REPEAT(sink = k_member(monsters.data(), rounds));
    }
    std::vector<Order> orders(ELEMENTS);
    REPEAT(sink = k_reference(orders.data(), rounds));
    REPEAT(sink = k_vector(orders, rounds));
    REPEAT(sink = k_range_for(orders));
    Book book{1, std::make_unique<Order[]>(ELEMENTS)};
    REPEAT(sink = k_unique_ptr(book, rounds));
}
