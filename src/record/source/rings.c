#include "record/source/rings.h"

#include "events/open/refusal.h"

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
    SMALLEST_SIDEBAND_RING = 32 << 10,
    LARGEST_SIDEBAND_RING = 256 << 10,
    SWITCH_RING = 64 << 10,
};

size_t rings_wanted_size(uint64_t bytes_per_second, size_t cpu_count)
{
    size_t size = USUAL_RING;
    while (size < MIN(bytes_per_second / 1000 * STALL_MS, (uint64_t)LARGEST_RING) &&
           2 * size * cpu_count <= ALL_RINGS_LIMIT)
        size *= 2;
    return size;
}

struct cpu_ring *rings_find(const struct cpu_rings *rings, int cpu)
{
    vec_for_each (ring, rings)
        if (ring->cpu == cpu)
            return ring;
    return NULL;
}

struct ring_shape {
    int clock;
    size_t size;
    uint32_t wake_at; /* bytes */
};

/* False with errno set. */
static bool add_rings(struct cpu_rings *rings, const struct open_events *events,
                      struct ring_shape shape)
{
    struct perf_event_attr owner = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof owner,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = shape.clock,
        .watermark = 1,
        .wakeup_watermark = shape.wake_at,
    };
    vec_for_each (event, events) {
        if (rings_find(rings, event->cpu))
            continue;
        struct open_request request = {.attr = &owner,
                                       .pid = 0,
                                       .cpu = event->cpu,
                                       .group_fd = -1,
                                       .flags = PERF_FLAG_FD_CLOEXEC};
        int fd = machine_open_event(NULL, &request, NULL);
        if (fd < 0) {
            errno = -fd;
            return false;
        }
        vec_push(rings, (struct cpu_ring){.fd = fd, .cpu = event->cpu});
        if (!ring_map(&vec_last(rings)->ring, fd, shape.size))
            return false;
    }
    return true;
}

static void raise_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

static bool redirect(const struct cpu_rings *rings, const struct open_events *events,
                     struct error *error)
{
    vec_for_each (event, events)
        if (ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, rings_find(rings, event->cpu)->fd) != 0)
            return error_set_errno(error, errno, "cannot give an event the ring of CPU %d",
                                   event->cpu);
    return true;
}

static bool explain_failure(int code, size_t size, struct error *error)
{
    if (code == EMFILE)
        return error_set(error,
                         "too many open files: each CPU's rings take three descriptors; raise "
                         "the limit with 'ulimit -Hn' as root");
    refusal_explain_ring(code, size, error);
    return false;
}

bool rings_init(struct rings *rings, const struct ring_events *events, int clock, size_t size,
                bool exact, struct error *error)
{
    raise_limit(RLIMIT_MEMLOCK);
    raise_limit(RLIMIT_NOFILE);
    /* A ring that is smaller than it should be pays for more headroom with more wake-ups. */
    for (size_t wake_part = exact ? 4 : 2;; size /= 2, wake_part = 4) {
        size_t sideband_size =
            MAX(MIN(size / 4, (size_t)LARGEST_SIDEBAND_RING), SMALLEST_SIDEBAND_RING);
        if (add_rings(&rings->sidebands, events->tracking,
                      (struct ring_shape){clock, sideband_size, 1}) &&
            add_rings(&rings->switches, events->switches,
                      (struct ring_shape){clock, SWITCH_RING, SWITCH_RING / 4}) &&
            add_rings(&rings->samples, events->sampling,
                      (struct ring_shape){clock, size, size / wake_part}))
            return redirect(&rings->switches, events->switches, error) &&
                   redirect(&rings->samples, events->sampling, error) &&
                   redirect(&rings->sidebands, events->tracking, error);
        int code = errno;
        rings_deinit(rings);
        if (exact || size <= SMALLEST_RING || (code != EPERM && code != ENOMEM))
            return explain_failure(code, size, error);
    }
}

static void close_all(struct cpu_rings *rings)
{
    vec_for_each (cpu, rings) {
        ring_unmap(&cpu->ring);
        close(cpu->fd);
    }
    vec_deinit(rings);
}

void rings_deinit(struct rings *rings)
{
    close_all(&rings->samples);
    close_all(&rings->switches);
    close_all(&rings->sidebands);
}

bool rings_were_crowded(const struct rings *rings)
{
    vec_for_each (cpu, &rings->samples)
        if (cpu->ring.was_crowded)
            return true;
    return false;
}
