/* Programs whose samples or mappings are hard to get: storm KIND COUNT. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

static long thread_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((noinline)) static void *spin(void *microseconds)
{
    while (thread_microseconds() < (long)microseconds)
        for (int i = 0; i < 20000; i++)
            sink++;
    return NULL;
}

int main(int argc, char **argv)
{
    const char *kind = argv[1];
    long count = atol(argv[2]);
    if (strcmp(kind, "spin") == 0)
        spin((void *)(count * 1000));
    for (long i = 0; strcmp(kind, "threads") == 0 && i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, spin, (void *)300);
        pthread_join(thread, NULL);
    }
    /* Neighbours differ in their protection, so that the kernel does not merge them. */
    for (long i = 0; strcmp(kind, "mappings") == 0 && i < count; i++)
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC | (i % 2 ? PROT_WRITE : 0),
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            return 1;
    static char buffer[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    while (strcmp(kind, "kernel") == 0 && thread_microseconds() < count * 1000)
        sink += read(zeros, buffer, sizeof buffer);
    return 0;
}
