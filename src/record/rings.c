#include "record/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    STALL_MS = 120,
    SMALLEST_RING = 128 << 10, /* three samples with their stacks */
    USUAL_RING = 512 << 10,
    LARGEST_RING = 32 << 20,
    ALL_RINGS_LIMIT = 128 << 20,
    SMALLEST_SIDE_RING = 32 << 10,
    LARGEST_SIDE_RING = 256 << 10,
};

size_t rings_wanted_size(uint64_t bytes_per_second, size_t cpu_count)
{
    size_t size = USUAL_RING;
    while (size < MIN(bytes_per_second / 1000 * STALL_MS, (uint64_t)LARGEST_RING) &&
           2 * size * cpu_count <= ALL_RINGS_LIMIT)
        size *= 2;
    return size;
}

static struct cpu_ring *find_ring(const struct cpu_rings *rings, int cpu)
{
    vec_for_each (ring, rings)
        if (ring->cpu == cpu)
            return ring;
    return NULL;
}

static bool open_owners(struct cpu_rings *rings, const struct open_events *events, int clock,
                        bool prompt, struct error *error)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = clock,
        .watermark = prompt,
        .wakeup_watermark = prompt,
    };
    vec_for_each (event, events) {
        if (find_ring(rings, event->cpu))
            continue;
        struct open_request request = {&attr, 0, event->cpu, -1, PERF_FLAG_FD_CLOEXEC};
        int fd = machine_open_event(NULL, &request, NULL);
        if (fd == -EMFILE)
            return error_set(error, "cannot open a ring for each CPU: the descriptor limit is too "
                                    "low; raise it with 'ulimit -n'");
        if (fd < 0)
            return error_set_errno(error, -fd, "cannot open a ring for CPU %d", event->cpu);
        vec_push(rings, (struct cpu_ring){.fd = fd, .cpu = event->cpu});
    }
    return true;
}

static bool map_all(struct cpu_rings *rings, size_t size)
{
    vec_for_each (ring, rings)
        if (!ring_map(&ring->ring, ring->fd, size))
            return false;
    return true;
}

static void unmap_all(struct cpu_rings *rings)
{
    vec_for_each (ring, rings)
        ring_unmap(&ring->ring);
}

static void raise_locked_memory_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_MEMLOCK, &limit);
    }
}

static bool map_within_limit(struct rings *rings, size_t size, bool exact, struct error *error)
{
    raise_locked_memory_limit();
    for (;; size /= 2) {
        size_t side_size = MAX(MIN(size / 4, (size_t)LARGEST_SIDE_RING), SMALLEST_SIDE_RING);
        if (map_all(&rings->sides, side_size) && map_all(&rings->samples, size))
            return true;
        int code = errno;
        unmap_all(&rings->samples);
        unmap_all(&rings->sides);
        if (exact || size <= SMALLEST_RING || (code != EPERM && code != ENOMEM)) {
            events_explain_ring_failure(code, size, error);
            return false;
        }
    }
}

static bool redirect(const struct cpu_rings *rings, const struct open_events *events,
                     struct error *error)
{
    vec_for_each (event, events)
        if (ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, find_ring(rings, event->cpu)->fd) != 0)
            return error_set_errno(error, errno, "cannot give an event the ring of CPU %d",
                                   event->cpu);
    return true;
}

bool rings_init(struct rings *rings, const struct open_events *sampling,
                const struct open_events *tracking, int clock, size_t size, bool exact,
                struct error *error)
{
    return open_owners(&rings->samples, sampling, clock, false, error) &&
           open_owners(&rings->sides, tracking, clock, true, error) &&
           map_within_limit(rings, size, exact, error) &&
           redirect(&rings->samples, sampling, error) && redirect(&rings->sides, tracking, error);
}

static void close_all(struct cpu_rings *rings)
{
    unmap_all(rings);
    vec_for_each (ring, rings)
        close(ring->fd);
    vec_deinit(rings);
}

void rings_deinit(struct rings *rings)
{
    close_all(&rings->samples);
    close_all(&rings->sides);
}

bool rings_were_crowded(const struct rings *rings)
{
    vec_for_each (cpu, &rings->samples)
        if (cpu->ring.was_crowded)
            return true;
    return false;
}
