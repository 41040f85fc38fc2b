#include "sampler.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/*
 * Each sample runs up a debt of time, and the interval doubles with each step of that debt. So the
 * rate settles at one sample in SAMPLE_NS, and a short program still gets thousands.
 */
#define SAMPLE_NS UINT64_C(2000000)
#define DEBT_STEP_NS UINT64_C(2000000000)
enum { MAX_DOUBLINGS = 24 };

static _Atomic uint64_t paid_at;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* SplitMix64. */
static uint64_t next_random(struct sampler *sampler)
{
    if (!sampler->random)
        sampler->random = now_ns() ^ (uintptr_t)sampler << 16;
    uint64_t bits = sampler->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static void begin_interval(struct sampler *sampler, struct countdown *countdown, uint64_t interval)
{
    uint64_t chosen = 1 + next_random(sampler) % interval;
    countdown->left = countdown->rest + chosen;
    countdown->rest = interval - chosen;
}

static uint64_t count_down(struct sampler *sampler, struct countdown *countdown, uint64_t interval,
                           uint64_t size)
{
    if (!countdown->left)
        begin_interval(sampler, countdown, interval);
    if (size >= interval)
        return size;
    uint64_t bytes = 0;
    for (; size >= countdown->left; bytes += interval) {
        size -= countdown->left;
        begin_interval(sampler, countdown, interval);
    }
    countdown->left -= size;
    return bytes;
}

uint64_t sampler_choose(struct sampler *sampler, const struct settings *settings, uint64_t size)
{
    return count_down(sampler, &sampler->choice, settings->interval, size);
}

uint64_t sampler_thin(struct sampler *sampler, const struct settings *settings, uint64_t bytes)
{
    if (!settings->adapts || !bytes)
        return bytes;
    uint64_t now = now_ns(), due = paid_at;
    uint64_t doublings = due > now ? (due - now) / DEBT_STEP_NS : 0;
    doublings = doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS;
    if (bytes >> doublings < settings->interval) {
        /* Rounding at random keeps the division unbiased. */
        uint64_t scaled = (bytes + next_random(sampler) % (UINT64_C(1) << doublings)) >> doublings;
        bytes = count_down(sampler, &sampler->thinning, settings->interval, scaled) << doublings;
    }
    if (bytes)
        paid_at = (due > now ? due : now) + SAMPLE_NS;
    return bytes;
}

void sampler_pace(struct sampler *sampler, const struct settings *settings)
{
    enum { BURST_NS = 2000000 };
    uint64_t now = now_ns();
    sampler->next_due = (sampler->next_due > now ? sampler->next_due : now) + settings->spacing_ns;
    if (sampler->next_due - now <= BURST_NS)
        return;
    /* The C library's function would let the thread be cancelled inside malloc. */
    int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = BURST_NS / 2}, NULL);
    errno = saved_errno;
}
