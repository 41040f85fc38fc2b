/* Works in a callback of the C library: in the main thread, in a signal handler and in a thread. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

enum { COUNT = 20000 };

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static __attribute__((noinline)) void sort_numbers(void)
{
    static int numbers[COUNT];
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < COUNT; i++)
            numbers[i] = i * 7919 % COUNT;
        qsort(numbers, COUNT, sizeof *numbers, compare);
    }
}

static void in_handler(int signal_number)
{
    sort_numbers();
}

static void *in_thread(void *unused)
{
    sort_numbers();
    return NULL;
}

int main(void)
{
    sort_numbers();
    struct sigaction action = {.sa_handler = in_handler};
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    return pthread_join(thread, NULL);
}
