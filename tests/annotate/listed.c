/* A function with a loop, a call, a global and an inlined callee. */
#include <stdlib.h>

struct packet {
    char kind;
    long length;
    unsigned flags : 3, class : 5;
    char payload[50];
    struct {
        int sent, lost;
    } counts;
    char last;
};

struct packet packets[64];
long total;

void notify(struct packet *packet);
void scan(struct packet *first, long count);

__attribute__((noinline)) void notify(struct packet *packet)
{
    packet->counts.lost = 1; /* store */
}

static inline long weigh(const struct packet *packet)
{
    return packet->length * 7; /* load */
}

__attribute__((noinline)) void scan(struct packet *first, long count)
{
    for (long i = 0; i < count; i++) {
        total += weigh(&first[i]); /* caller */
        notify(&first[i]);
    }
    srand(1);
}

int main(int argc, char **argv)
{
    scan(packets, argc);
    return 0;
}
