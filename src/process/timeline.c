#include "process/timeline.h"

#include "base/interner.h"
#include "process/address_space.h"

/* A look-up visits every ancestor, so a longer chain of forks without exec shares the top. */
enum { MAX_FORK_DEPTH = 1024 };

/* A value that changes over time. */
struct version {
    uint64_t time;
    const void *value;
};

struct versions {
    VEC_MEMBERS(struct version);
};

/* All that has gone under one number, as a thread and as a process. */
struct task {
    struct versions comms;
    struct versions spaces;
    struct address_space *running_in; /* NULL unless the thread is known to be alive */
};

struct space_state {
    struct address_space *space;
    uint32_t threads;
    uint32_t fork_depth;
};

struct timeline {
    struct image_store *images;
    struct map tasks;
    struct interner comms;
    VEC(struct space_state) spaces;
    /* Old versions of perf give the kernel a range that covers its modules too. */
    struct range_history kernel, kernel_additions;
};

static struct task *get_task(struct timeline *timeline, uint32_t id)
{
    struct task *task = map_get_pointer(&timeline->tasks, id);
    if (!task) {
        task = xcalloc(1, sizeof *task);
        map_set_pointer(&timeline->tasks, id, task);
    }
    return task;
}

static void add_version(struct versions *versions, uint64_t time, const void *value)
{
    /* A record that comes late takes effect after those before it. */
    if (versions->count)
        time = MAX(time, vec_last(versions)->time);
    vec_push(versions, (struct version){time, value});
}

static const void *find_version(const struct versions *versions, uint64_t time,
                                struct time_span *span)
{
    size_t low = 0;
    for (size_t high = versions->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (versions->items[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    if (span && low < versions->count)
        span->last = MIN(span->last, versions->items[low].time - 1);
    if (span && low > 0)
        span->from = MAX(span->from, versions->items[low - 1].time);
    return low > 0 ? versions->items[low - 1].value : NULL;
}

static void set_comm(struct timeline *timeline, uint32_t tid, uint64_t time, const char *comm)
{
    add_version(&get_task(timeline, tid)->comms, time,
                comm ? interner_share(&timeline->comms, comm) : NULL);
}

struct timeline *timeline_create(struct image_store *images)
{
    struct timeline *timeline = xcalloc(1, sizeof *timeline);
    timeline->images = images;
    set_comm(timeline, 0, 0, "swapper");
    return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
    if (!timeline)
        return;
    struct map_slot pair;
    for (size_t at = 0; map_next(&timeline->tasks, &at, &pair);) {
        struct task *task = (struct task *)(uintptr_t)pair.value;
        vec_deinit(&task->comms);
        vec_deinit(&task->spaces);
        free(task);
    }
    map_deinit(&timeline->tasks);
    interner_deinit(&timeline->comms);
    vec_for_each (state, &timeline->spaces)
        address_space_destroy(state->space);
    vec_deinit(&timeline->spaces);
    range_history_deinit(&timeline->kernel);
    range_history_deinit(&timeline->kernel_additions);
    free(timeline);
}

static struct address_space *latest_space(const struct timeline *timeline, uint32_t pid)
{
    return timeline_find_space(timeline, pid, UINT64_MAX, NULL);
}

static void end_space(struct address_space *space, uint64_t time)
{
    if (space && !space->ended) {
        space->ended = true;
        space->end_time = time;
    }
}

static struct address_space *start_space(struct timeline *timeline, uint32_t pid, uint64_t time,
                                         struct address_space *parent)
{
    end_space(latest_space(timeline, pid), time);
    if (parent && timeline->spaces.items[parent->id].fork_depth == MAX_FORK_DEPTH)
        parent = parent->parent;

    struct address_space *space = xmalloc(sizeof *space);
    *space = (struct address_space){.id = (uint32_t)timeline->spaces.count,
                                    .pid = pid,
                                    .start_time = time,
                                    .parent = parent,
                                    .runtime = parent ? parent->runtime : NULL};
    uint32_t depth = parent ? timeline->spaces.items[parent->id].fork_depth + 1 : 0;
    vec_push(&timeline->spaces, (struct space_state){.space = space, .fork_depth = depth});
    add_version(&get_task(timeline, pid)->spaces, time, space);
    return space;
}

/* A process that we did not see start has been there all along. */
static struct address_space *get_space(struct timeline *timeline, uint32_t pid)
{
    struct address_space *space = latest_space(timeline, pid);
    return space ? space : start_space(timeline, pid, 0, NULL);
}

/* A NULL `space` ends the thread. */
static void move_thread(struct timeline *timeline, uint32_t tid, uint64_t time,
                        struct address_space *space)
{
    struct task *task = get_task(timeline, tid);
    if (task->running_in == space)
        return;
    if (task->running_in && --timeline->spaces.items[task->running_in->id].threads == 0)
        end_space(task->running_in, time);
    task->running_in = space;
    if (space)
        timeline->spaces.items[space->id].threads++;
}

static void apply_fork(struct timeline *timeline, const struct perf_side *side)
{
    /* For what already ran, the recorder describes names and mappings in full. */
    if (!side->synthesized) {
        if (side->pid != side->task.parent_pid && side->pid == side->tid)
            start_space(timeline, side->pid, side->time,
                        latest_space(timeline, side->task.parent_pid));
        set_comm(timeline, side->tid, side->time,
                 timeline_find_comm(timeline, side->task.parent_tid, UINT64_MAX, NULL));
    }
    move_thread(timeline, side->tid, side->time, get_space(timeline, side->pid));
}

static void apply_comm(struct timeline *timeline, const struct perf_side *side)
{
    if (side->comm.exec && !side->synthesized)
        start_space(timeline, side->pid, side->time, NULL);
    set_comm(timeline, side->tid, side->time, side->comm.name);
    move_thread(timeline, side->tid, side->time, get_space(timeline, side->pid));
}

static void apply_kernel_mapping(struct timeline *timeline, const struct perf_side *side)
{
    struct image *image = image_store_for_mapping(timeline->images, side);
    struct range_entry entry = {
        .start = side->mmap.start, .size = side->mmap.size, .time = side->time, .owner = image};
    bool is_kernel = image && image->kind == IMAGE_KERNEL;
    /* Where the kernel hides its addresses, perf writes zeros. */
    if (is_kernel && !entry.size)
        entry.size = UINT64_MAX - entry.start;
    range_history_add(is_kernel ? &timeline->kernel : &timeline->kernel_additions, &entry);
}

static void apply_ksymbol(struct timeline *timeline, const struct perf_side *side)
{
    struct range_entry entry = {
        .start = side->ksymbol.start, .size = side->ksymbol.size, .time = side->time};
    if (!side->ksymbol.removed)
        entry.owner = image_store_for_ksymbol(timeline->images, side);
    range_history_add(&timeline->kernel_additions, &entry);
}

void timeline_apply(struct timeline *timeline, const struct perf_side *side)
{
    switch (side->kind) {
    case PERF_SIDE_MMAP:
        if (side->cpumode == PERF_RECORD_MISC_KERNEL)
            apply_kernel_mapping(timeline, side);
        else if (side->cpumode != PERF_RECORD_MISC_GUEST_KERNEL)
            address_space_map(get_space(timeline, side->pid), side, timeline->images);
        break;
    case PERF_SIDE_COMM:
        apply_comm(timeline, side);
        break;
    case PERF_SIDE_FORK:
        apply_fork(timeline, side);
        break;
    case PERF_SIDE_EXIT:
        move_thread(timeline, side->tid, side->time, NULL);
        break;
    case PERF_SIDE_KSYMBOL:
        apply_ksymbol(timeline, side);
        break;
    default:
        break;
    }
}

struct address_space *timeline_find_space(const struct timeline *timeline, uint32_t pid,
                                          uint64_t time, struct time_span *span)
{
    const struct task *task = map_get_pointer(&timeline->tasks, pid);
    return task ? (struct address_space *)find_version(&task->spaces, time, span) : NULL;
}

static struct address_space *find_writer(const struct timeline *timeline,
                                         struct address_space *space, uint32_t pid, uint64_t time)
{
    struct address_space *writer = pid ? timeline_find_space(timeline, pid, time, NULL) : NULL;
    for (const struct address_space *up = writer; up; up = up->parent)
        if (up == space)
            return writer;
    return space;
}

bool timeline_place_jit(const struct timeline *timeline, struct address_space *space,
                        const struct jit_placement *placement, uint64_t now)
{
    /* Some producers backdate their records, and a child's dump may repeat its parent's. */
    const uint64_t slack = 2 * NS_PER_SECOND;
    const struct address_space *first = space;
    while (first->parent)
        first = first->parent;
    uint64_t time = placement->time;
    bool timed = time && time - MIN(time, slack) <= now && time + slack >= first->start_time;
    space = find_writer(timeline, space, placement->pid, timed ? time : UINT64_MAX);
    struct jit_placement placed = *placement;
    placed.time = timed ? time : 0;
    jit_index_place(&space->jit, timed ? JIT_TIMED : JIT_UNCLOCKED, &placed);
    return timed;
}

const char *timeline_find_comm(const struct timeline *timeline, uint32_t tid, uint64_t time,
                               struct time_span *span)
{
    const struct task *task = map_get_pointer(&timeline->tasks, tid);
    return task ? find_version(&task->comms, time, span) : NULL;
}

size_t timeline_space_count(const struct timeline *timeline)
{
    return timeline->spaces.count;
}

struct address_space *timeline_space(const struct timeline *timeline, uint32_t id)
{
    return timeline->spaces.items[id].space;
}

struct place timeline_locate_kernel(const struct timeline *timeline, uint64_t address,
                                    uint64_t time, struct time_span *span)
{
    const struct range_history *histories[] = {&timeline->kernel_additions, &timeline->kernel};
    for (size_t i = 0; i < ARRAY_SIZE(histories); i++) {
        struct range_match match = range_history_find(histories[i], address, time);
        if (span)
            range_match_narrow(match, span);
        if (match.current && match.current->owner)
            return (struct place){match.current->owner, address};
    }
    return (struct place){NULL, address};
}
