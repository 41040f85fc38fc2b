/* Four workers queue for a mutex that is held across a sleep. They also nap, often but briefly. */
#include <pthread.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile long sink;

static NOINLINE void flush_journal(void)
{
    pthread_mutex_lock(&mutex);
    usleep(10000);
    sink += pthread_mutex_unlock(&mutex);
}

static NOINLINE void nap(void)
{
    sink += usleep(1);
}

static void *work(void *unused)
{
    for (int i = 0; i < 15; i++) {
        for (int j = 0; j < 5; j++)
            nap();
        flush_journal();
    }
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
