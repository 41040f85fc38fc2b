#include "record/capture/vouch.h"

#include "base/search.h"

static int compare_switches(const void *a, const void *b)
{
    const struct thread_switch *x = a, *y = b;
    return x->tid != y->tid ? COMPARE(x->tid, y->tid) : COMPARE(x->time, y->time);
}

static bool is_before_end(const struct thread_switch *at, const struct snapshot *snapshot)
{
    return at->tid != snapshot->tid ? at->tid < snapshot->tid : at->time <= snapshot->read_end;
}

/* Only the thread's last switch before the end of the read matters. */
static bool is_vouched_for(const struct snapshot *snapshot, const struct thread_switches *sorted)
{
    size_t count = COUNT_LEADING(i, sorted->count, is_before_end(&sorted->items[i], snapshot));
    if (!count)
        return false;
    const struct thread_switch *last = &sorted->items[count - 1];
    if (last->tid != snapshot->tid || !last->is_out || last->time < snapshot->sample_time ||
        last->time > snapshot->read_start)
        return false;
    return last->time - snapshot->sample_time <= SNAPSHOT_PROMPT_NS || snapshot->in_same_call;
}

void snapshots_vouch(const struct snapshots *snapshots, const struct thread_switches *switches)
{
    CLEANUP(map_deinit) struct map threads = {0};
    vec_for_each (snapshot, snapshots)
        map_insert(&threads, (*snapshot)->tid, NULL);
    AUTO_VEC struct thread_switches sorted = {0};
    vec_for_each (next, switches)
        if (map_find(&threads, next->tid))
            vec_push(&sorted, *next);
    vec_sort(&sorted, compare_switches);
    vec_for_each (snapshot, snapshots)
        (*snapshot)->vouched = is_vouched_for(*snapshot, &sorted);
}
