#include "profile/transform/wall_time.h"

#include "base/map.h"
#include "perfdata/attr_kind.h"

/* A thread is idle if it neither ran, nor waited at a second place, for one part in this many. */
enum { NOTABLE_PART = 100 };

struct wall {
    struct profile *profile;
    uint32_t running, waiting; /* the two events */
    /* How long each sample of `running` stands for; 0 if its periods are times. */
    uint64_t sample_ns;
};

static bool find_events(struct wall *wall)
{
    const struct profile *profile = wall->profile;
    wall->running = wall->waiting = NO_ID;
    for (uint32_t id = (uint32_t)profile->events.count; id-- > 0;) {
        const struct profile_event *event = &profile->events.items[id];
        const struct perf_event_attr *attr = &event->attr;
        bool has_steady_cycles =
            attr->freq && attr->sample_freq &&
            (attr_counts_cycles(attr) || profile_event_has_name(event, "cycles"));
        if (str_equal(event->name, WAIT_EVENT_NAME)) {
            wall->waiting = id;
        } else if (profile_event_is_clock(event) || has_steady_cycles) {
            wall->running = id;
            wall->sample_ns = has_steady_cycles ? NS_PER_SECOND / attr->sample_freq : 0;
        }
    }
    return wall->running != NO_ID && wall->waiting != NO_ID;
}

static uint64_t time_of(const struct wall *wall, uint32_t event, uint64_t samples, uint64_t period)
{
    return event == wall->running && wall->sample_ns ? samples * wall->sample_ns : period;
}

static bool is_part(const struct wall *wall, const struct profile_entry *entry)
{
    return entry->event == wall->running || entry->event == wall->waiting;
}

struct thread_use {
    uint64_t total;
    uint64_t working;               /* running the program, or waiting for a lock */
    uint64_t waiting, longest_wait; /* other waits: all, and those at the commonest place */
    bool is_shown;
};

struct thread_uses {
    VEC_MEMBERS(struct thread_use);
    uint32_t *by_thread; /* A thread that was renamed has one for all its names. */
};

static void thread_uses_deinit(struct thread_uses *uses)
{
    vec_deinit(uses);
    free(uses->by_thread);
}

static bool is_lock(const struct profile_wait *wait)
{
    return wait->call &&
           (str_ends_with(wait->call, "lock") || str_ends_with(wait->call, "monitor]"));
}

static void add_use(const struct wall *wall, const struct profile_entry *entry,
                    struct thread_uses *uses, struct map *places)
{
    const struct profile *profile = wall->profile;
    const struct profile_wait *wait = profile_entry_wait(profile, entry);
    uint32_t index = uses->by_thread[entry->thread];
    struct thread_use *use = &uses->items[index];
    uint64_t time = time_of(wall, entry->event, entry->samples, entry->period);
    uint32_t sampled = profile->stacks.items[entry->stack].sampled;
    use->total += time;
    const struct profile_symbol *symbol =
        &profile->symbols.items[profile->locations.items[sampled].symbol];
    if (!wait) {
        use->working += symbol->kind == SYMBOL_PLACEHOLDER ? 0 : time;
    } else if (is_lock(wait)) {
        use->working += time;
    } else if (!wait->is_preempted && !wait->is_idle && !profile_symbol_is_unread(symbol)) {
        uint64_t *sum = map_insert(places, (uint64_t)index << 32 | sampled, NULL);
        *sum += time;
        use->waiting += time;
        use->longest_wait = MAX(use->longest_wait, *sum);
    } else if (wait->is_idle) {
        use->total -= time;
    }
}

/* If no thread did any work, the process hangs, and every thread that waits for something counts.
 */
static void find_uses(const struct wall *wall, struct thread_uses *uses)
{
    const struct profile *profile = wall->profile;
    CLEANUP(map_deinit) struct map by_id = {0}, places = {0};
    uses->by_thread = xcalloc(profile->threads.count, sizeof *uses->by_thread);
    for (size_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        bool added;
        uint64_t *index =
            map_insert(&by_id, (uint64_t)thread->recording << 32 | thread->tid, &added);
        if (added) {
            *index = uses->count;
            vec_push(uses, (struct thread_use){0});
        }
        uses->by_thread[id] = (uint32_t)*index;
    }
    vec_for_each (entry, &profile->entries)
        if (is_part(wall, entry))
            add_use(wall, entry, uses, &places);

    bool any_works = false;
    vec_for_each (use, uses) {
        use->is_shown = use->working + use->waiting - use->longest_wait > use->total / NOTABLE_PART;
        any_works |= use->is_shown;
    }
    vec_for_each (use, uses)
        use->is_shown |= !any_works || !use->waiting;
}

/* Says for each entry whether it is left out. NULL if none is, or if nothing would remain. */
static bool *find_idle(const struct wall *wall)
{
    struct profile *profile = wall->profile;
    CLEANUP(thread_uses_deinit) struct thread_uses uses = {0};
    find_uses(wall, &uses);
    AUTO_FREE bool *is_idle = xcalloc(profile->entries.count, sizeof *is_idle);
    CLEANUP(map_deinit) struct map threads = {0};
    bool waits_remain = false;
    uint64_t time = 0;
    for (size_t id = 0; id < profile->entries.count; id++) {
        const struct profile_entry *entry = &profile->entries.items[id];
        const struct profile_wait *wait = profile_entry_wait(profile, entry);
        if (!wait)
            continue;
        uint32_t index = uses.by_thread[entry->thread];
        is_idle[id] = wait->is_idle || !uses.items[index].is_shown;
        waits_remain |= !is_idle[id];
        if (is_idle[id]) {
            time += entry->period;
            map_insert(&threads, index, NULL);
        }
    }
    vec_for_each (entry, &profile->entries)
        waits_remain |= entry->event == wall->running;
    if (!time || !waits_remain)
        return NULL;
    profile->idle.threads = threads.count;
    profile->idle.time = time;
    bool *result = is_idle;
    is_idle = NULL;
    return result;
}

static void copy_samples(const struct wall *wall, const uint32_t *copies)
{
    struct profile *profile = wall->profile;
    VEC(struct profile_sample) all = {0};
    vec_for_each (sample, &profile->samples) {
        vec_push(&all, *sample);
        if (copies[sample->entry] == NO_ID)
            continue;
        struct profile_sample copy = *sample;
        copy.period = time_of(wall, profile->entries.items[sample->entry].event, 1, sample->period);
        copy.entry = copies[sample->entry];
        vec_push(&all, copy);
    }
    vec_deinit(&profile->samples);
    vec_move(&profile->samples, &all);
}

static struct profile_event describe_wall(const struct wall *wall)
{
    struct profile_event *running = &wall->profile->events.items[wall->running];
    struct profile_event *waiting = &wall->profile->events.items[wall->waiting];
    running->is_in_wall = waiting->is_in_wall = true;
    return (struct profile_event){
        .name = WALL_EVENT_NAME,
        .attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
        .has_stacks = running->has_stacks || waiting->has_stacks,
        .is_wall = true,
        .all_samples = running->all_samples + waiting->all_samples,
        .all_period = time_of(wall, wall->running, running->all_samples, running->all_period) +
                      waiting->all_period};
}

void profile_add_wall_time(struct profile *profile)
{
    if (!profile->waits.count)
        return;
    profile_own_samples(profile);
    /* perf's sums of waits have no time of their own, and views need one within the recording. */
    for (size_t i = profile->samples.count;
         i-- > 0 && profile->samples.items[i].time >= WAIT_WITHOUT_TIME;)
        profile->samples.items[i].time = profile->last_time;

    struct wall wall = {.profile = profile};
    if (!profile->options.wall || !find_events(&wall))
        return;
    struct profile_event event = describe_wall(&wall);
    AUTO_FREE bool *is_idle = profile->options.leaves_out_idle ? find_idle(&wall) : NULL;
    size_t count = profile->entries.count;
    AUTO_FREE uint32_t *copies = xcalloc(count, sizeof *copies);
    for (size_t id = 0; id < count; id++) {
        struct profile_entry copy = profile->entries.items[id];
        copies[id] = NO_ID;
        if (!is_part(&wall, &copy))
            continue;
        copy.period = time_of(&wall, copy.event, copy.samples, copy.period);
        copy.event = (uint32_t)profile->events.count;
        if (is_idle && is_idle[id]) {
            event.all_samples -= copy.samples;
            event.all_period -= copy.period;
            continue;
        }
        event.samples += copy.samples;
        event.period += copy.period;
        copies[id] = (uint32_t)profile->entries.count;
        vec_push(&profile->entries, copy);
    }
    copy_samples(&wall, copies);
    vec_push(&profile->events, event);
}
