#include "record/source/sources.h"

#include "os/cpu_list.h"
#include "record/source/attrs.h"

#include <unistd.h>

/* A program that keeps starting threads never stands still; inheritance covers the rest. */
enum { ATTACH_PASSES = 4 };

static void list_threads(const struct u32s *pids, struct u32s *tids)
{
    vec_for_each (pid, pids)
        process_list_threads(*pid, tids);
}

static bool open_sampling(struct sources *sources, struct record_options *options, struct u32s tids,
                          struct error *error)
{
    struct event_target where = {.tids = tids, .cpus = sources->target.where.cpus};
    return events_open(&options->events, &where, &sources->sampling, error);
}

/* On every CPU, whatever -C says: code that is mapped on one runs on another. */
static bool open_tracking(struct sources *sources, struct u32s tids, struct error *error)
{
    AUTO_VEC struct u32s cpus = {0};
    return cpu_list_add_online(&cpus, NULL, error) &&
           events_open(&sources->tracking_list, &(struct event_target){.tids = tids, .cpus = cpus},
                       &sources->tracking, error);
}

static void describe_tracking(struct sources *sources, const struct record_options *options)
{
    struct perf_event_attr attr = attrs_for_tracking(options);
    event_list_add(&sources->tracking_list, "dummy:u", &attr)->has_privilege = true;
}

/* Keeps the threads that are not in `known`, and adds them to it. */
static void keep_new(struct u32s *tids, struct map *known)
{
    size_t kept = 0;
    vec_for_each (tid, tids) {
        bool added;
        map_insert(known, *tid, &added);
        if (added)
            tids->items[kept++] = *tid;
    }
    tids->count = kept;
}

/* A thread that was started before its parent had events inherits none, so look again. */
static bool follow_threads(struct sources *sources, struct record_options *options,
                           struct error *error)
{
    CLEANUP(map_deinit) struct map known = {0};
    vec_for_each (tid, &sources->target.where.tids)
        map_insert(&known, *tid, NULL);
    for (int pass = 0; pass < ATTACH_PASSES; pass++) {
        AUTO_VEC struct u32s tids = {0};
        list_threads(&sources->target.pids, &tids);
        keep_new(&tids, &known);
        if (!tids.count)
            break;
        if (!open_tracking(sources, tids, error))
            return false;
        if (!options->target.pids)
            continue;
        sources->may_duplicate = true;
        if (!open_sampling(sources, options, tids, error))
            return false;
    }
    return true;
}

static bool open_events(struct sources *sources, struct record_options *options, int command_pid,
                        struct error *error)
{
    struct event_target *where = &sources->target.where;
    if (!target_is_given(&options->target))
        vec_push(&where->tids, (uint32_t)command_pid);
    if (!where->cpus.count && !cpu_list_add_online(&where->cpus, NULL, error))
        return false;
    if (!open_sampling(sources, options, where->tids, error))
        return false;
    describe_tracking(sources, options);
    if (!open_tracking(sources, where->tids, error) || !follow_threads(sources, options, error))
        return false;
    return (sources->sampling.count && sources->tracking.count) ||
           error_set(error, "there is nothing to sample: the target has ended, or no event counts "
                            "on its CPUs");
}

static void describe_events(struct sources *sources, const struct event_list *list)
{
    const struct perf_event_attr *tracking = &sources->tracking_list.items[0].attr;
    vec_for_each (event, list) {
        struct perf_event_attr written =
            attrs_for_file(&event->attr, event == list->items ? tracking : NULL);
        uint32_t index = perf_events_add(&sources->as_opened, &event->attr, event->name);
        perf_events_add(&sources->as_written, &written, event->name);
        sources->as_opened.items[index].leader = event->leader;
        sources->as_written.items[index].leader = event->leader;
    }
    vec_for_each (open, &sources->sampling) {
        perf_events_add_id(&sources->as_opened, open->event, open->id);
        perf_events_add_id(&sources->as_written, open->event, open->id);
    }
}

static bool map_rings(struct sources *sources, const struct record_options *options,
                      struct error *error)
{
    size_t size = options->ring_bytes;
    vec_for_each (event, &options->events)
        if (size && size < 2 * (size_t)event->attr.sample_stack_user)
            return error_set(error,
                             "a ring of %zu KB has no room for stacks of %u KB; raise -m, or use "
                             "--call-graph fp",
                             size >> 10, event->attr.sample_stack_user >> 10);
    if (!size)
        size = rings_wanted_size(attrs_bytes_per_second(&options->events),
                                 sources->target.where.cpus.count);
    return rings_init(&sources->rings, &sources->sampling, &sources->tracking,
                      options->events.items[0].attr.clockid, size, options->ring_bytes != 0, error);
}

bool sources_init(struct sources *sources, struct record_options *options, int command_pid,
                  struct error *error)
{
    if (!target_init(&sources->target, &options->target, NULL, error) ||
        !attrs_prepare(options, error) || !open_events(sources, options, command_pid, error))
        return false;
    describe_events(sources, &options->events);
    return map_rings(sources, options, error);
}

void sources_deinit(struct sources *sources)
{
    sources_close(sources);
    target_deinit(&sources->target);
    event_list_deinit(&sources->tracking_list);
    perf_events_deinit(&sources->as_opened);
    perf_events_deinit(&sources->as_written);
}

void sources_close(struct sources *sources)
{
    events_close(&sources->sampling);
    events_close(&sources->tracking);
    rings_deinit(&sources->rings);
}

static uint64_t read_lost(int fd, const struct perf_event_attr *attr)
{
    struct {
        uint64_t count, lost;
    } values;
    bool counts_loss = attr->read_format == PERF_FORMAT_LOST;
    return counts_loss && read(fd, &values, sizeof values) == sizeof values ? values.lost : 0;
}

uint64_t sources_count_lost(const struct sources *sources)
{
    uint64_t total = 0;
    vec_for_each (open, &sources->sampling)
        total += read_lost(open->fd, &sources->as_opened.items[open->event].attr);
    return total;
}

bool sources_lost_sidebands(const struct sources *sources)
{
    vec_for_each (open, &sources->tracking)
        if (read_lost(open->fd, &sources->tracking_list.items[0].attr))
            return true;
    return false;
}
