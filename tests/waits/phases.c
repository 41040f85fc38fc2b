/*
 * Usage: phases ROUNDS
 * One thread computes, sleeps, waits for a mutex and reads a pipe, and times each of these itself.
 * It prints its id, when it began, and the nanoseconds of each phase.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t go, held;
static int ends[2];
static long rounds;
static volatile long sink;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static NOINLINE void phase_compute(void)
{
    for (long end = now() + 20000000; now() < end;)
        for (int i = 0; i < 20000; i++)
            sink += i;
}

/* These sleeps are shorter than the time between two visits. */
static NOINLINE void phase_sleep(void)
{
    for (int i = 0; i < 40; i++)
        sink += usleep(300);
    sink += usleep(15000);
}

static NOINLINE void phase_lock(void)
{
    sem_post(&go);
    sem_wait(&held);
    pthread_mutex_lock(&mutex);
    sink += pthread_mutex_unlock(&mutex);
}

static NOINLINE void phase_pipe(void)
{
    char byte;
    sink += read(ends[0], &byte, 1);
}

static NOINLINE void hold_mutex(void)
{
    pthread_mutex_lock(&mutex);
    sem_post(&held);
    usleep(40000);
    sink += pthread_mutex_unlock(&mutex);
}

static NOINLINE void fill_pipe(void)
{
    usleep(10000);
    sink += write(ends[1], "x", 1);
}

static void *measure(void *unused)
{
    static void (*const phases[])(void) = {phase_compute, phase_sleep, phase_lock, phase_pipe};
    long times[4] = {0};
    long start = now();
    for (long i = 0, last = start; i < 4 * rounds; i++) {
        phases[i % 4]();
        long elapsed = now() - last;
        times[i % 4] += elapsed;
        last += elapsed;
    }
    printf("%d %ld %ld %ld %ld %ld\n", gettid(), start, times[0], times[1], times[2], times[3]);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2 || pipe(ends) != 0)
        return 1;
    rounds = strtol(argv[1], NULL, 10);
    sem_init(&go, 0, 0);
    sem_init(&held, 0, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, measure, NULL);
    for (long i = 0; i < rounds; i++) {
        sem_wait(&go);
        hold_mutex();
        fill_pipe();
    }
    return pthread_join(thread, NULL);
}
