/* Each function k_NAME, with its k_NAME_get, spends its time on one known field. */
#include "workload.h"

volatile long sink;
/* Hidden from the optimiser, which would otherwise clone the kernels for it. */
volatile long rounds = ELEMENTS / 4;

struct account {
    long id, flags, balance, pad[5];
};
NOINLINE long k_param_get(struct account *account)
{
    return account->balance * 3 + 1;
}
DEFINE_SUM(k_param, struct account *, k_param_get(&items[i]))

struct node {
    long key, value, extra;
    struct node *next;
    long pad[4];
};
NOINLINE struct node *k_list(struct node *node, long count)
{
    while (count--)
        node = node->next;
    return node;
}

struct particle {
    long x, y, z, speed, mass, pad[3];
};
DEFINE_SUM(k_index, struct particle *, items[i].mass)

/* Small enough for base + index * 8. */
struct pair {
    int low, high;
};
DEFINE_SUM(k_scale, struct pair *, items[i * 8 + (count & 7)].high)

/* 56 bytes, which compilers multiply by as 64 - 8. */
struct odd {
    long a, b, c, wanted, e, f, g;
};
DEFINE_SUM(k_odd_size, struct odd *, items[i].wanted)

struct row {
    long id, time, a, b, c, price, pad[26];
};
NOINLINE long k_stride(struct row *rows, long count)
{
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += rows[i].price;
    return sum;
}

struct slot {
    long tag, hits, pad[6];
} slots[ELEMENTS];
DEFINE_SUM(k_global_array, void *, slots[i].hits)

struct leaf {
    long a, b, c, d, e, weight, pad[2];
};
struct branch {
    long id;
    struct leaf *leaf;
};
struct trunk {
    long id, age;
    struct branch *branch;
};
NOINLINE long k_chain_get(struct trunk *trunk)
{
    return trunk->branch->leaf->weight + 1;
}
struct trunk the_trunk = {.branch = &(struct branch){0}};
DEFINE_SUM(k_chain, struct leaf *, (the_trunk.branch->leaf = &items[i], k_chain_get(&the_trunk)))

struct item {
    long id, a, b, score, pad[4];
};
static inline long item_score(const struct item *item)
{
    return item->score ^ 5; /* the inlined line */
}
DEFINE_SUM(k_inline, struct item *, item_score(items + i))

struct packet {
    long id;
    struct {
        int source, target;
        struct {
            short port, proto;
        } l4;
    } hdr;
    union {
        long as_long;
        double as_double;
    } u;
    unsigned kind : 3, prio : 5, ttl : 8;
    int pad[6];
};
#define DEFINE_PACKET_KERNEL(name, expression)                                                     \
    NOINLINE long name##_get(struct packet *packet)                                                \
    {                                                                                              \
        return (long)(expression) + 1;                                                             \
    }                                                                                              \
    DEFINE_SUM(name, struct packet *, name##_get(&items[i]))
DEFINE_PACKET_KERNEL(k_nested, packet->hdr.l4.proto)
DEFINE_PACKET_KERNEL(k_union, packet->u.as_double)
DEFINE_PACKET_KERNEL(k_bit_field, packet->prio)
DEFINE_PACKET_KERNEL(k_bit_store, (packet->kind = 5, 0))

struct record {
    long id, a, b, c, d, e, stamp, f;
};
DEFINE_SUM(k_store, struct record *, items[i].stamp = count)

struct link {
    struct link *next, *previous;
};
struct task {
    long pid, prio, a, b;
    struct link run;
    long c, d;
};
NOINLINE long k_container_get(struct link *link)
{
    struct task *task = (struct task *)((char *)link - offsetof(struct task, run));
    return task->prio + 1;
}
DEFINE_SUM(k_container, struct task *, k_container_get(&items[i].run))

struct cell {
    long key, payload, pad[6];
};
struct table {
    long size, used;
    struct cell cells[];
};
DEFINE_SUM(k_flexible, struct table *, items->cells[i / 2].payload)

struct histogram {
    long total;
    int counts[ELEMENTS * 15];
    long last;
};
DEFINE_SUM(k_array_member, struct histogram *, items->counts[i * 15])

/* The miss is the last instruction before the target of a branch. */
struct entry {
    long id, a, cost, pad[5];
};
NOINLINE long k_join(struct entry *entries, long count)
{
    long sum = 0;
    unsigned i = 0;
    while (count--) {
        i = NEXT_INDEX(i);
        if (count & 3)
            sum += entries[i].cost;
        sum ^= i;
    }
    return sum;
}

/* One address cannot miss the cache by itself, so these are made slow by an atomic update. */
#define BUMP(field) __atomic_fetch_add(&(field), 1, __ATOMIC_RELAXED)

struct config {
    long version, pad[15], limit;
} config;
NOINLINE void k_global(long count)
{
    while (count--)
        BUMP(config.limit);
}

struct frame {
    long head[512], cursor, tail[511];
};
NOINLINE void frame_init(struct frame *frame)
{
    memset(frame, 0, sizeof *frame);
    __asm__ volatile("" ::"r"(frame) : "memory");
}
NOINLINE long k_stack(long count)
{
    struct frame frame;
    frame_init(&frame);
    while (count--)
        BUMP(frame.cursor);
    return frame.cursor;
}

__thread struct worker {
    long id, pad[15], count;
} worker;
NOINLINE void k_thread_local(long count)
{
    while (count--)
        BUMP(worker.count);
}

/* The controls read memory, but wait only for arithmetic. */
struct small {
    unsigned long a, divisor;
};
NOINLINE long control_divide(volatile struct small *small, long count)
{
    unsigned long sum = 1;
    while (count--)
        sum = (sum + small->a) / 3 + ~0UL / (sum + small->divisor);
    return (long)sum;
}
NOINLINE long control_hash(volatile struct small *small, long count)
{
    unsigned long hash = 1;
    while (count--) {
        hash = (hash ^ small->a) * 0x9e3779b97f4a7c15UL;
        hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9UL;
        hash ^= hash >> 32;
    }
    return (long)hash;
}

int main(void)
{
    void *memory = map_zeroed((size_t)ELEMENTS * ELEMENT_SIZE);
    for (unsigned i = 0; i < ELEMENTS; i += 64)
        slots[i].tag = rounds;
    REPEAT(sink = k_param(memory, rounds));
    REPEAT(sink = k_index(memory, rounds));
    REPEAT(sink = k_scale(memory, rounds));
    REPEAT(sink = k_odd_size(memory, rounds));
    REPEAT(sink = k_stride(memory, rounds));
    REPEAT(sink = k_global_array(memory, rounds));
    REPEAT(sink = k_chain(memory, rounds));
    REPEAT(sink = k_inline(memory, rounds));
    REPEAT(sink = k_nested(memory, rounds));
    REPEAT(sink = k_union(memory, rounds));
    REPEAT(sink = k_bit_field(memory, rounds));
    REPEAT(sink = k_bit_store(memory, rounds));
    REPEAT(sink = k_container(memory, rounds));
    REPEAT(sink = k_flexible(memory, rounds));
    REPEAT(sink = k_array_member(memory, rounds));
    REPEAT(sink = k_join(memory, rounds));
    REPEAT(sink = k_store(memory, rounds));
    REPEAT(k_global(rounds));
    REPEAT(sink = k_stack(rounds));
    REPEAT(k_thread_local(rounds));

    struct node *nodes = memory;
    for (unsigned i = 0; i < ELEMENTS; i++)
        nodes[i].next = &nodes[NEXT_INDEX(i)];
    REPEAT(nodes = k_list(nodes, rounds / 4));
    sink = nodes->key;

    struct small small = {12345, 7};
    for (int i = 0; i < 3; i++) {
        REPEAT(sink = control_divide(&small, rounds));
        REPEAT(sink = control_hash(&small, rounds));
    }
    return 0;
}
