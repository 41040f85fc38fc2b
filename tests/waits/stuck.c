/*
 * Usage: stuck IDLE-THREADS [work]
 * Two threads deadlock, and the others wait for work that never comes. With `work`, the main thread
 * computes and naps in their place. It prints a line when all have got there.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both;
static volatile long sink;

static NOINLINE void *take_both(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    sink += pthread_mutex_lock(first == mutexes ? mutexes + 1 : mutexes);
    return NULL;
}

static NOINLINE void *await_work(void *unused)
{
    sink += pause();
    return unused;
}

/* Until its child ends, the parent of a vfork waits in the same state as for a disk. */
static NOINLINE void *await_child(void *unused)
{
    char byte;
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
    if (vfork() == 0)
        _exit((int)read(STDIN_FILENO, &byte, 1));
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
    sink += wait(NULL);
    return unused;
}

static NOINLINE void serve(void)
{
    for (int i = 0; i < 2000000; i++)
        sink += i;
    sink += usleep(5000);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_barrier_init(&both, NULL, 2);
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        pthread_create(&thread, &small, await_work, NULL);
    if (argc == 2) {
        pthread_create(&thread, NULL, await_child, NULL);
        pthread_create(&thread, NULL, take_both, mutexes);
        pthread_create(&thread, NULL, take_both, mutexes + 1);
    }
    puts("ready");
    fflush(stdout);
    if (argc == 2)
        return pthread_join(thread, NULL);
    for (;;)
        serve();
}
