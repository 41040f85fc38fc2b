#include "base/sort.h"

enum { DIGIT_BITS = 11, DIGIT_COUNT = 1 << DIGIT_BITS, FEW = 48 };

static void insertion_sort(struct keyed *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct keyed item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void distribute(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
    size_t starts[DIGIT_COUNT + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGIT_COUNT + 1]++;
    for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGIT_COUNT]++] = from[i];
}

/* A radix sort that visits only the bits in which keys differ. */
void sort_keyed(struct keyed *items, size_t count)
{
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= items[i].key ^ items[0].key;
        sorted &= items[i - 1].key <= items[i].key;
    }
    if (sorted)
        return;
    if (count <= FEW) {
        insertion_sort(items, count);
        return;
    }

    AUTO_FREE struct keyed *scratch = xreallocarray(NULL, count, sizeof *scratch);
    struct keyed *from = items;
    while (differing) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        struct keyed *to = from == items ? scratch : items;
        distribute(from, to, count, shift);
        differing &= ~((uint64_t)(DIGIT_COUNT - 1) << shift);
        from = to;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}
