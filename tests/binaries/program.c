/*
 * Spends the given milliseconds of CPU time in main > outer > HOT > mix > rotate, and then lives
 * until its input ends.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef HOT
#define HOT hot
#endif
#ifndef HOT_SECTION
#define HOT_SECTION ".text"
#endif
#define INLINE static inline __attribute__((always_inline))

unsigned long HOT(unsigned long state);
unsigned long outer(long milliseconds, const char *text);

INLINE unsigned long rotate(unsigned long value)
{
    return value << 7 | value >> 57;
}

INLINE unsigned long mix(unsigned long state, unsigned long round)
{
    return rotate(state ^ round) * 0x9e3779b97f4a7c15;
}

__attribute__((noinline, section(HOT_SECTION))) unsigned long HOT(unsigned long state)
{
    for (unsigned long round = 0; round < 50000; round++)
        state = mix(state, round);
    return state;
}

static __attribute__((noinline)) int has_time_left(clock_t end)
{
    return clock() < end;
}

__attribute__((noinline)) unsigned long outer(long milliseconds, const char *text)
{
    unsigned long state = strlen(text);
    /* A machine that stalls charges that as CPU time, which this way costs one millisecond. */
    while (milliseconds--)
        for (clock_t end = clock() + CLOCKS_PER_SEC / 1000; has_time_left(end);)
            state = HOT(state);
    return state;
}

int main(int argc, char **argv)
{
    return outer(argc > 1 ? strtol(argv[1], NULL, 10) : 50, argv[0]) == 1 || getc(stdin) != EOF;
}
