/*
 * Usage: paced PERCENT. Three functions take turns; `parse` does PERCENT of its usual work.
 * It runs for a fixed CPU time, so that any machine gives as many samples.
 */
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

#define WORK(name, salt)                                                                           \
    static __attribute__((noinline)) void name(long steps)                                         \
    {                                                                                              \
        unsigned long value = sink;                                                                \
        for (long i = 0; i < steps; i++)                                                           \
            value = (value ^ value >> 7) * 6364136223846793005UL + (salt);                         \
        sink = value;                                                                              \
    }

WORK(parse, 1)
WORK(check, 3)
WORK(emit, 5)

int main(int argc, char **argv)
{
    long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    for (int round = 0; round % 50 || clock() < CLOCKS_PER_SEC / 2; round++) {
        long unit = 100 + round % 97; /* so that no turn keeps step with the timer */
        parse(unit * 2 * percent);
        check(unit * 200);
        emit(unit * 100);
    }
    return 0;
}
