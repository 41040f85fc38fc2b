/* Allocates known amounts, each from a function of its own. The first argument says which. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static

enum { MB = 1 << 20, TOTAL = 256 * MB, LEAKED = 32 * MB, THREADS = 64, CHILDREN = 200 };

static void *volatile last;

__attribute__((always_inline)) static inline void *keep(void *block)
{
    if (!block)
        abort();
    return last = block;
}

/* Defines a function that allocates TOTAL bytes in blocks of `size`, and frees them. */
#define CHURN(name, size, call)                                                                    \
    SITE void name(void)                                                                           \
    {                                                                                              \
        for (size_t i = 0; i < TOTAL / (size); i++)                                                \
            free(keep(call));                                                                      \
    }

CHURN(small_blocks, 64, malloc(64))
CHURN(large_blocks, 4 * MB, malloc(4 * MB))
CHURN(with_calloc, 1024, calloc(8, 128))
CHURN(with_aligned_alloc, 1024, aligned_alloc(64, 1024))
CHURN(with_memalign, 1024, memalign(64, 1024))
CHURN(with_valloc, 4096, valloc(4096))

SITE void with_posix_memalign(void)
{
    for (size_t i = 0; i < TOTAL / 1024; i++) {
        void *block;
        if (posix_memalign(&block, 64, 1024) == 0)
            free(keep(block));
    }
}

SITE void with_realloc(void)
{
    void *block = NULL;
    for (size_t i = 0; i < TOTAL / 2048; i++)
        block = keep(realloc(block, i % 2 ? 1024 : 3072));
    free(block);
}

SITE void leak(void)
{
    for (size_t i = 0; i < LEAKED / 256; i++)
        last = malloc(256); /* leaks */
}

/* A sampler with a fixed step would always hit the same one of these two. */
SITE void *first_of_pair(void)
{
    return keep(malloc(1024));
}

SITE void *second_of_pair(void)
{
    return keep(malloc(3072));
}

static void totals(void)
{
    small_blocks();
    leak();
    large_blocks();
}

static void relatives(void)
{
    with_calloc();
    with_aligned_alloc();
    with_memalign();
    with_posix_memalign();
    with_valloc();
    with_realloc();
}

static void pairs(void)
{
    for (size_t i = 0; i < TOTAL / 1024; i++) {
        free(first_of_pair());
        free(second_of_pair());
    }
}

/* Each block is above the interval, and costs the program next to nothing. */
SITE void flood(void)
{
    for (size_t i = 0; i < 1000000; i++)
        free(keep(malloc(MB)));
}

/* These lie in a row, and their addresses differ in few bits. */
SITE void row(void)
{
#ifdef M_MMAP_MAX
    mallopt(M_MMAP_MAX, 0);
#endif
    for (size_t i = 0; i < 900; i++)
        keep(malloc(MB));
}

SITE void *hand_over(void *unused)
{
    return keep(malloc(MB));
}

static void threads(void)
{
    pthread_t started[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&started[i], NULL, hand_over, NULL);
    for (size_t i = 0; i < THREADS; i++) {
        void *block;
        pthread_join(started[i], &block);
        if (i % 4)
            free(block);
    }
}

SITE void *before_fork(void)
{
    return keep(malloc(8 * MB));
}

SITE void in_child(void)
{
    keep(malloc(128 << 10));
}

static void children(void)
{
    void *inherited = before_fork();
    free(keep(malloc(1)));
    for (size_t i = 0; i < CHILDREN; i++) {
        if (fork() == 0) {
            free(inherited);
            in_child();
            _exit(0);
        }
        wait(NULL);
    }
}

SITE void *survives_realloc(void)
{
    return keep(malloc(2 * MB));
}

/* Prints what a program can observe of failures and corner cases. */
static void corners(void)
{
    volatile size_t huge = SIZE_MAX / 2;
    void *block = survives_realloc();
    errno = 0;
    printf("%d", !(last = malloc(huge)));
    printf(" %d %d", errno, !(last = calloc(huge, 4)));
    printf(" %d", !(last = realloc(block, huge)));
    printf(" %d", posix_memalign(&block, 3, 8));
    errno = EXDEV;
    free(keep(malloc(MB)));
    printf(" %d", errno);
    printf(" %zu\n", malloc_usable_size(keep(malloc(100))));
    free(NULL);
}

/* The blocks are made and freed at the word of whoever writes to standard input. */
static void steps(void)
{
    void *block = NULL;
    for (int step; (step = getchar()) != EOF; puts("done"), fflush(stdout)) {
        if (step == 'a')
            block = before_fork();
        else if (step == 'f')
            free(block);
        else
            leak();
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } MODES[] = {
        {"totals", totals}, {"relatives", relatives}, {"pairs", pairs},       {"flood", flood},
        {"row", row},       {"threads", threads},     {"children", children}, {"corners", corners},
        {"steps", steps}};
    for (size_t i = 0; argc > 1 && i < sizeof MODES / sizeof *MODES; i++)
        if (strcmp(argv[1], MODES[i].name) == 0)
            MODES[i].run();
    return 0;
}
