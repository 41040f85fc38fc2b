/* A fixed amount of work in an inlined function, and a few system calls. */
#include <unistd.h>

static volatile long sum;

static inline __attribute__((always_inline)) void inlined_loop(long count)
{
    for (long i = 0; i < count; i++)
        sum += i * i;
}

static __attribute__((noinline)) void hot(long count)
{
    inlined_loop(count);
    usleep(1000);
    usleep(1000);
}

int main(void)
{
    hot(100000000 + sum);
    return sum == 0;
}
