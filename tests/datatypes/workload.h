/* What the C and C++ workloads share. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* The measured functions are external, so that compilers leave their parameters alone. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define NOINLINE __attribute__((noinline))

/* With 64 bytes each, far more than a cache holds. */
enum { ELEMENTS = 1 << 20, ELEMENT_SIZE = 64 };

/* Visits every index once, in an order that no prefetcher follows. */
#define NEXT_INDEX(i) (((i)*1664525U + 1013904223U) & (ELEMENTS - 1))

/* Defines `name`, which sums `expression` over `count` random indexes `i` into `items`. */
#define DEFINE_SUM(name, items_type, expression)                                                   \
    NOINLINE long name(items_type items, long count)                                               \
    {                                                                                              \
        long sum = 0;                                                                              \
        unsigned i = 0;                                                                            \
        while (count--) {                                                                          \
            i = NEXT_INDEX(i);                                                                     \
            sum += (expression);                                                                   \
        }                                                                                          \
        return sum;                                                                                \
    }

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/*
 * Repeats a statement for 40 ms of CPU time. A machine that stalls charges that as CPU time too, so
 * one round counts for 10 ms at most. The barrier keeps the statement inside the loop.
 */
#define REPEAT(...)                                                                                \
    for (double left = 0.04; left > 0;) {                                                          \
        double start = cpu_seconds();                                                              \
        __asm__ volatile("" ::: "memory");                                                         \
        __VA_ARGS__;                                                                               \
        double spent = cpu_seconds() - start;                                                      \
        left -= spent < 0.01 ? spent : 0.01;                                                       \
    }

static inline void *map_zeroed(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}
