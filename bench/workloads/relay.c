/*
 * Usage: relay IDLE-THREADS WORKERS
 * One or two workers share a CPU and take turns at small pieces of work. It prints the seconds that
 * this took, and how often they left the CPU.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { PIECES = 100000, STEPS = 8000 };

static sem_t turns[2];
static long workers;
static volatile unsigned long sink;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void *work(void *turn)
{
    sem_t *next = &turns[((sem_t *)turn - turns + 1) % workers];
    for (long piece = 0; piece < PIECES / workers; piece++) {
        sem_wait(turn);
        unsigned long hash = sink;
        for (long step = 0; step < STEPS; step++)
            hash = hash * 31 + (hash >> 7);
        sink = hash;
        sem_post(next);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    pthread_t thread;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
        pthread_create(&thread, NULL, idle, NULL);
    workers = strtol(argv[2], NULL, 10);
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    sem_init(&turns[0], 0, 1);
    sem_init(&turns[1], 0, 0);

    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    double start = now();
    if (workers > 1)
        pthread_create(&thread, NULL, work, &turns[1]);
    work(&turns[0]);
    double seconds = now() - start;
    getrusage(RUSAGE_SELF, &after);
    printf("seconds %f %ld\n", seconds,
           after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
    return 0;
}
