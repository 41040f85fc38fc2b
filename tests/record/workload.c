/* Programs with known stacks. Usage: workload MODE MILLISECONDS [COUNT]. Times are CPU time. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME static __attribute__((noinline, used))
/* After a call, this keeps the caller's frame on the stack. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define KEEP(array) __asm__ volatile("" ::"r"(array) : "memory")

#ifndef SPIN
#define SPIN spin
#endif

static long microseconds, count;
static char *program;
static volatile unsigned long sink;

static long thread_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A stalled virtual machine charges time and takes no samples, so a long step counts for less. */
static long step_us(long *since)
{
    enum { LONGEST_STEP_US = 1000 };
    long before = *since;
    *since = thread_us();
    return *since - before < LONGEST_STEP_US ? *since - before : LONGEST_STEP_US;
}

#define FOR_THE_GIVEN_TIME(rounds)                                                                 \
    for (long since = thread_us(), left = microseconds; left > 0; left -= step_us(&since))         \
        for (int round = 0; round < (rounds); round++)

FRAME void SPIN(void)
{
    FOR_THE_GIVEN_TIME(50000)
    sink += round;
}

FRAME void on_signal(int number)
{
    SPIN();
    sink += number;
}

FRAME int compare(const void *a, const void *b)
{
    raise(SIGUSR1);
    return *(const int *)a - *(const int *)b;
}

FRAME void big_frame(void)
{
    int numbers[5 * 1024];
    memset(numbers, 1, sizeof numbers);
    KEEP(numbers);
    signal(SIGUSR1, on_signal);
    qsort(numbers, 2, sizeof *numbers, compare);
    NO_TAIL_CALL();
}

FRAME void sparse_frame(void)
{
    char untouched[28 * 1024];
    KEEP(untouched);
    SPIN();
    NO_TAIL_CALL();
}

FRAME void raise_signal(void)
{
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

static void (*at_bottom)(void) = SPIN;

FRAME void descend(long levels)
{
    char kilobyte[1024];
    memset(kilobyte, 1, sizeof kilobyte);
    KEEP(kilobyte);
    if (levels > 1)
        descend(levels - 1);
    else
        at_bottom();
    NO_TAIL_CALL();
}

FRAME void recurse(void)
{
    descend(count);
    NO_TAIL_CALL();
}

/* Spins in a handler that has a stack of its own. */
FRAME void recurse_and_signal(void)
{
    static char signal_stack[64 * 1024];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    at_bottom = raise_signal;
    recurse();
}

FRAME void read_clock(void)
{
    struct timespec now;
    FOR_THE_GIVEN_TIME(10000)
    clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void call_library(void)
{
    FOR_THE_GIVEN_TIME(50000)
    sink += labs(round);
}

/* Works in the kernel and outside. A trivial call spends its time in the CPU's mitigations. */
FRAME void call_kernel(void)
{
    static char zeros[1 << 18];
    int file = open("/dev/zero", O_RDONLY);
    FOR_THE_GIVEN_TIME(10)
    {
        for (long i = read(file, zeros, sizeof zeros) / 64; i > 0; i--)
            sink++;
    }
}

/* Prints where the pages are. */
FRAME void touch_pages(void)
{
    long page = getpagesize();
    char *pages =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        pages[i * page] = 1;
    printf("%p\n", (void *)pages);
}

FRAME void *worker(void *unused)
{
    SPIN();
    return unused;
}

FRAME void run_threads(void)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, worker, NULL) != 0)
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* Each starts this program anew. */
FRAME void run_processes(void)
{
    char time[32];
    snprintf(time, sizeof time, "%g", (double)microseconds / 1000);
    char *arguments[] = {program, "spin", time, NULL};
    for (long i = 0; i < count; i++) {
        pid_t child;
        if (posix_spawn(&child, program, NULL, NULL, arguments, environ) != 0)
            abort();
        if (i)
            wait(NULL);
    }
    wait(NULL);
}

/* Says that it is ready, and then does the work that each line of its input names. */
FRAME void *serve(void *unused)
{
    printf("%d\n", gettid());
    fflush(stdout);
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        if (line[0] == 't')
            run_threads();
        else if (line[0] == 'c')
            read_clock();
        else if (line[0] == 'f')
            sparse_frame();
        else if (line[0] == 'r')
            recurse();
        else
            SPIN();
        puts("done");
        fflush(stdout);
    }
    return unused;
}

FRAME void serve_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"spin", SPIN},
                 {"forks", run_processes},
                 {"tangle", big_frame},
                 {"recurse", recurse},
                 {"vdso", read_clock},
                 {"plt", call_library},
                 {"kernel", call_kernel},
                 {"faults", touch_pages},
                 {"threads", run_threads},
                 {"serve", serve_in_thread},
                 {"altstack", recurse_and_signal}};
    if (argc < 3)
        return 2;
    microseconds = (long)(atof(argv[2]) * 1000);
    program = argv[0];
    count = argc > 3 ? atol(argv[3]) : 1;
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    return 0;
}
