#include "record/source/drain.h"

#include "base/hash.h"
#include "record/output/sample_edit.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Sideband records wake the thread at once, but in a flood only so often. A file that is mapped
     * for the first time is the most pressing, as it must be opened before it or its container is
     * gone.
     */
    FILE_WAKE_MS = 4,
    SIDEBAND_WAKE_MS = 24,
    SIDEBAND_CREDIT_MS = 3000,
    KNOWN_FILE_COUNT = 1024,
    SPARE_BUFFER_LIMIT = 32 << 20, /* A buffer that a stall made larger is given back. */
    URGENT_NICE = -20,
    URGENT_SLICE_NS = 500 * 1000,
};

struct drain {
    struct rings *rings;
    const struct perf_events *events;
    int interval_ms;
    int ready_fd, stop_fd;
    pthread_t thread;
    bool running;

    pthread_mutex_t lock; /* for all below */
    struct round incoming;
    uint64_t newest;                        /* time of any record so far */
    bool has_sidebands, has_new_files;      /* in this pass */
    uint64_t known_files[KNOWN_FILE_COUNT]; /* hashes */
    uint64_t scratch[RING_RECORD_MAX / 8 + 1];
};

void round_deinit(struct round *round)
{
    out_deinit(&round->samples);
    out_deinit(&round->sidebands);
}

static void copy_sample(struct drain *drain, const struct perf_event_header *record)
{
    struct round *round = &drain->incoming;
    struct perf_sample sample;
    if (round->samples.size > DRAIN_SAMPLE_LIMIT ||
        !perf_sample_decode(drain->events, (const uint8_t *)record, &sample)) {
        round->dropped_samples++;
        return;
    }
    drain->newest = MAX(drain->newest, sample.time);
    const struct perf_event_attr *attr = &drain->events->items[sample.event].attr;
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        sample_append_trimmed(&round->samples, attr, &sample);
    else
        out_bytes(&round->samples, record, record->size);
}

static void copy_samples(struct drain *drain)
{
    struct out *samples = &drain->incoming.samples;
    vec_for_each (cpu, &drain->rings->samples) {
        ring_begin(&cpu->ring);
        for (const struct perf_event_header *record;
             (record = ring_next(&cpu->ring, drain->scratch));) {
            if (record->type == PERF_RECORD_SAMPLE)
                copy_sample(drain, record);
            else if (record->type == PERF_RECORD_LOST || samples->size <= DRAIN_SAMPLE_LIMIT)
                out_bytes(samples, record, record->size);
        }
    }
}

static bool is_new_file(struct drain *drain, const struct perf_mmap *mapping)
{
    if (!mapping->inode && !mapping->build_id.size)
        return false;
    uint64_t hash =
        hash_mix(hash_bytes(mapping->path, strlen(mapping->path)),
                 hash_bytes(mapping->build_id.bytes, mapping->build_id.size) ^ mapping->inode);
    uint64_t *known = &drain->known_files[hash % KNOWN_FILE_COUNT];
    bool is_new = *known != hash;
    *known = hash;
    return is_new;
}

/* The file does not list the tracking event, so its records pass for the first event's. */
static void copy_sideband(struct drain *drain, const struct perf_event_header *record)
{
    struct round *round = &drain->incoming;
    if (round->sidebands.size > DRAIN_SIDEBAND_LIMIT) {
        round->dropped_sidebands++;
        return;
    }
    const struct u64s *ids = &drain->events->items[0].ids;
    size_t start = round->sidebands.size;
    out_bytes(&round->sidebands, record, record->size - sizeof(uint64_t));
    out_u64(&round->sidebands, ids->count ? ids->items[0] : 0);
    struct perf_sideband sideband;
    if (!perf_sideband_decode(drain->events, (const uint8_t *)round->sidebands.data + start,
                              &sideband))
        return;
    drain->newest = MAX(drain->newest, sideband.time);
    drain->has_sidebands = true;
    drain->has_new_files |=
        sideband.kind == PERF_SIDEBAND_MMAP && is_new_file(drain, &sideband.mmap);
}

static void copy_sidebands(struct drain *drain)
{
    vec_for_each (cpu, &drain->rings->sidebands) {
        ring_begin(&cpu->ring);
        for (const struct perf_event_header *record;
             (record = ring_next(&cpu->ring, drain->scratch));)
            copy_sideband(drain, record);
    }
}

/*
 * The kernel writes a record before its effect can be seen. So whatever the records copied so far
 * depend on is already in some ring, and one more look at the sideband rings finds it. This needs
 * no clock and no waiting. Gives the least time until the next round in a flood, in milliseconds.
 */
static int make_round(struct drain *drain)
{
    pthread_mutex_lock(&drain->lock);
    drain->has_sidebands = drain->has_new_files = false;
    copy_samples(drain);
    copy_sidebands(drain);
    drain->incoming.watermark = drain->newest;
    copy_sidebands(drain);
    pthread_mutex_unlock(&drain->lock);
    eventfd_write(drain->ready_fd, 1);
    return drain->has_new_files ? FILE_WAKE_MS : drain->has_sidebands ? SIDEBAND_WAKE_MS : 0;
}

static void *drain_rings(void *argument)
{
    struct drain *drain = argument;
    AUTO_VEC VEC(struct pollfd) fds = {0};
    vec_push(&fds, (struct pollfd){drain->stop_fd, POLLIN});
    vec_for_each (cpu, &drain->rings->samples)
        vec_push(&fds, (struct pollfd){cpu->fd, POLLIN});
    size_t first_sideband = fds.count;
    vec_for_each (cpu, &drain->rings->sidebands)
        vec_push(&fds, (struct pollfd){cpu->fd, POLLIN});

    /* Each round with sideband records runs up a debt of time. Beyond the credit it is waited off.
     */
    uint64_t start = monotonic_ns();
    uint64_t paid_at = start;
    for (int pause_ms = 0; !fds.items[0].revents;) {
        /* The first rounds come sooner, since much is learnt from a program's first samples. */
        uint64_t interval_ms = FILE_WAKE_MS + (monotonic_ns() - start) / NS_PER_MS / 2;
        interval_ms = MIN(interval_ms, (uint64_t)drain->interval_ms);
        poll(fds.items, pause_ms ? first_sideband : fds.count,
             pause_ms ? pause_ms : (int)interval_ms);
        int cost_ms = make_round(drain);
        uint64_t now = monotonic_ns();
        uint64_t limit = now + SIDEBAND_CREDIT_MS * NS_PER_MS;
        paid_at = MIN(MAX(paid_at, now), limit) + (uint64_t)cost_ms * NS_PER_MS;
        pause_ms = paid_at > limit ? cost_ms : 0;
    }
    return NULL;
}

struct drain *drain_create(struct rings *rings, const struct perf_events *events, int interval_ms,
                           struct error *error)
{
    struct drain *drain = xcalloc(1, sizeof *drain);
    drain->rings = rings;
    drain->events = events;
    drain->interval_ms = interval_ms;
    pthread_mutex_init(&drain->lock, NULL);
    drain->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    drain->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int code = drain->ready_fd < 0 || drain->stop_fd < 0
                   ? errno
                   : pthread_create(&drain->thread, NULL, drain_rings, drain);
    if (code) {
        error_set_errno(error, code, "cannot start the thread that reads samples");
        drain_destroy(drain);
        return NULL;
    }
    drain->running = true;
    return drain;
}

void drain_destroy(struct drain *drain)
{
    if (!drain)
        return;
    drain_stop(drain);
    close_indirect(&drain->ready_fd);
    close_indirect(&drain->stop_fd);
    pthread_mutex_destroy(&drain->lock);
    round_deinit(&drain->incoming);
    free(drain);
}

int drain_fd(const struct drain *drain)
{
    return drain->ready_fd;
}

static struct out recycle(struct out *buffer)
{
    if (buffer->capacity > SPARE_BUFFER_LIMIT && buffer->size < buffer->capacity / 8) {
        out_deinit(buffer);
        return (struct out){0};
    }
    buffer->size = 0;
    return *buffer;
}

void drain_take(struct drain *drain, struct round *round)
{
    struct round empty = {.samples = recycle(&round->samples),
                          .sidebands = recycle(&round->sidebands)};
    eventfd_t count;
    eventfd_read(drain->ready_fd, &count);
    pthread_mutex_lock(&drain->lock);
    *round = drain->incoming;
    empty.watermark = round->watermark;
    drain->incoming = empty;
    pthread_mutex_unlock(&drain->lock);
}

void drain_stop(struct drain *drain)
{
    if (!drain->running)
        return;
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->running = false;
    drain->incoming.watermark = drain->newest;
}

void thread_make_urgent(void)
{
    if (sched_getscheduler(0) != SCHED_OTHER)
        return;
    /* On Linux these apply to one thread. A short slice needs no privilege, and since Linux 6.12
     * lets the thread run as soon as it wakes. */
    setpriority(PRIO_PROCESS, 0, URGENT_NICE);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = {sizeof attr, .nice = getpriority(PRIO_PROCESS, 0), .runtime = URGENT_SLICE_NS};
    syscall(SYS_sched_setattr, 0, &attr, 0);
}
