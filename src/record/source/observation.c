#include "record/source/observation.h"

#include <unistd.h>

/* A thread that is being created while an event is enabled can inherit it as disabled. */
#define ENABLE_AGAIN_NS (50 * NS_PER_MS)

/* A later round's snapshot cannot depend on a switch that is this much older than the newest. */
#define SWITCH_MARGIN_NS (50 * NS_PER_MS)

void observation_deinit(struct observation *observation)
{
    vec_for_each (observer, &observation->observers)
        observer_destroy(*observer);
    vec_deinit(&observation->observers);
    vec_deinit(&observation->switches);
}

static void start_observers(struct observation *observation)
{
    const struct sampling_events *events = observation->events;
    struct observer_options options = {
        .events = &events->as_opened,
        .targets = observation->targets,
        .clock = sample_clock_make(events->as_opened.items[0].attr.clockid),
        .wake_fd = drain_wake_fd(observation->drain)};
    vec_for_each (cpu, &events->rings.samples) {
        options.cpu = cpu->cpu;
        options.ring = &cpu->ring;
        vec_push(&observation->observers, observer_create(&options));
    }
}

static void listen_to_events(const struct observation *observation,
                             const struct open_events *opened, bool listen)
{
    const struct sampling_events *events = observation->events;
    vec_for_each (event, opened) {
        const struct cpu_ring *ring = rings_find(&events->rings.samples, event->cpu);
        const struct observer *observer =
            observation->observers.items[ring - events->rings.samples.items];
        if (observer)
            observer_listen(observer, event->fd, listen);
    }
}

void observation_enable(struct observation *observation, bool enable)
{
    const struct open_events *switches = &observation->events->switches;
    if (observation->enable_again_at && monotonic_ns() >= observation->enable_again_at) {
        observation->enable_again_at = 0;
        events_enable(switches, observation->enabled);
    }
    if (enable == observation->enabled || !switches->count)
        return;
    observation->enabled = enable;
    if (!observation->observers.count)
        start_observers(observation);
    if (!observation->switches_stay_on) {
        observation->enable_again_at = enable ? monotonic_ns() + ENABLE_AGAIN_NS : 0;
        events_enable(switches, enable);
    }
    listen_to_events(observation, &observation->events->sampling, enable);
    listen_to_events(observation, &observation->events->wakeups.opened, enable);
    drain_set_observers(observation->drain, enable ? observation->observers.items : NULL);
}

static void drop_old_switches(struct thread_switches *switches, uint64_t newest)
{
    size_t kept = 0;
    vec_for_each (next, switches)
        if (next->time + SWITCH_MARGIN_NS >= newest)
            switches->items[kept++] = *next;
    switches->count = kept;
}

/* A snapshot whose sample went out with an earlier round stays behind. */
static void move_to_samples(struct snapshots *snapshots, struct round *round)
{
    CLEANUP(map_deinit) struct map by_sample = {0};
    vec_for_each (snapshot, snapshots)
        map_set_pointer(&by_sample, hash_mix((*snapshot)->tid, (*snapshot)->sample_time), snapshot);
    vec_for_each (item, &round->samples) {
        struct snapshot **found =
            map_get_pointer(&by_sample, hash_mix(item->sample.tid, item->sample.time));
        if (found && *found && (*found)->tid == item->sample.tid &&
            (*found)->sample_time == item->sample.time) {
            item->snapshot = *found;
            *found = NULL;
        }
    }
}

void observation_attach_snapshots(struct observation *observation, struct ring_contents *contents,
                                  struct round *round)
{
    vec_extend(&observation->switches, contents->switches.items, contents->switches.count);
    if (contents->snapshots.count) {
        /* A lost record might have told that a thread ran during its read. */
        if (!contents->lost_switches && !observation->lost_switches)
            snapshots_vouch(&contents->snapshots, &observation->switches);
        move_to_samples(&contents->snapshots, round);
    }
    observation->lost_switches = contents->lost_switches;
    drop_old_switches(&observation->switches, contents->switches_until);
}
