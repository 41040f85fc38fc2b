#include "record/stacks/thread_names.h"

#include "os/process.h"

/* A name can change without a word from the kernel, so it is read again, ever more seldom. */
#define FIRST_INTERVAL_NS NS_PER_MS
#define LONGEST_INTERVAL_NS (250 * NS_PER_MS)

struct named_thread {
    uint32_t pid, tid, inner_tid;
    char *name; /* the last one that was written, or NULL */
    uint64_t named_at;
    uint64_t due_at, interval;
    bool was_renamed; /* by the kernel, since the last reading */

    /* Only while a round is looked at. */
    struct runtime_process *process;
    uint64_t first_sample;
};

static void thread_destroy(struct named_thread *thread)
{
    if (thread)
        free(thread->name);
    free(thread);
}

void thread_names_deinit(struct thread_names *names)
{
    struct map_slot pair;
    for (size_t at = 0; map_next(&names->by_tid, &at, &pair);)
        thread_destroy((struct named_thread *)(uintptr_t)pair.value);
    map_deinit(&names->by_tid);
}

static struct named_thread *get_thread(struct thread_names *names, uint32_t pid, uint32_t tid)
{
    struct named_thread *thread = map_get_pointer(&names->by_tid, tid);
    if (!thread) {
        thread = xcalloc(1, sizeof *thread);
        map_set_pointer(&names->by_tid, tid, thread);
    }
    thread->pid = pid;
    thread->tid = tid;
    return thread;
}

void thread_names_observe(struct thread_names *names, const struct perf_sideband *sideband)
{
    bool is_renamed = sideband->kind == PERF_SIDEBAND_COMM && !sideband->synthesized;
    if (!is_renamed && sideband->kind != PERF_SIDEBAND_EXIT && sideband->kind != PERF_SIDEBAND_FORK)
        return;
    thread_destroy(map_get_pointer(&names->by_tid, sideband->tid));
    map_remove(&names->by_tid, sideband->tid);
    if (is_renamed && sideband->tid != sideband->pid) {
        struct named_thread *thread = get_thread(names, sideband->pid, sideband->tid);
        thread->due_at = sideband->time;
        thread->was_renamed = true;
    }
}

/* A process's first thread keeps the kernel's name, which is that of the process. */
static struct runtime_process *find_namer(const struct timeline *timeline,
                                          const struct capture_targets *targets,
                                          const struct perf_sample *sample)
{
    if (sample->tid == sample->pid)
        return NULL;
    const struct capture_target *target = capture_targets_find(
        targets, timeline_find_space(timeline, sample->pid, sample->time, NULL));
    for (size_t i = 0; target && i < target->runtime_count; i++)
        if (target->runtimes[i]->reader->name_thread && !target->runtimes[i]->build->refusal)
            return target->runtimes[i];
    return NULL;
}

static bool read_name(struct named_thread *thread, struct out *name)
{
    if (!thread->inner_tid) {
        CLEANUP(live_process_deinit) struct live_process process = LIVE_PROCESS_NONE;
        if (live_process_init(&process, thread->pid))
            thread->inner_tid = live_process_inner_tid(&process, thread->tid);
    }
    struct process_memory memory = memory_for_reader(thread->tid, 0);
    return thread->inner_tid &&
           thread->process->reader->name_thread(thread->process, &memory, thread->inner_tid, name);
}

static void write_name(const struct named_thread *thread, struct segment *segment)
{
    segment_add_sideband(segment, &(struct perf_sideband){.kind = PERF_SIDEBAND_COMM,
                                                          .time = thread->named_at,
                                                          .pid = thread->pid,
                                                          .tid = thread->tid,
                                                          .comm.name = thread->name});
}

void thread_names_restate(const struct thread_names *names, struct segment *segment)
{
    struct map_slot pair;
    for (size_t at = 0; map_next(&names->by_tid, &at, &pair);) {
        const struct named_thread *thread = (const struct named_thread *)(uintptr_t)pair.value;
        if (thread->name)
            write_name(thread, segment);
    }
}

static void update_thread(struct named_thread *thread, const char *kernel_name,
                          struct segment *segment)
{
    thread->interval = MIN(2 * thread->interval ?: FIRST_INTERVAL_NS, LONGEST_INTERVAL_NS);
    thread->due_at = thread->first_sample + thread->interval;
    bool was_renamed = thread->was_renamed;
    thread->was_renamed = false;
    CLEANUP(out_deinit) struct out text = {0};
    if (!read_name(thread, &text))
        return;
    /* A thread that keeps renaming itself may have gone on to a later name than the samples'. */
    const char *name = out_string(&text);
    if (str_equal(name, thread->name ?: kernel_name) ||
        (was_renamed && !str_starts_with(name, kernel_name)))
        return;
    free(thread->name);
    thread->name = xstrdup(name);
    thread->named_at = thread->first_sample;
    write_name(thread, segment);
}

void thread_names_update(struct thread_names *names, const struct round *round,
                         const struct timeline *timeline, const struct capture_targets *targets,
                         struct segment *segment)
{
    AUTO_VEC VEC(struct named_thread *) due = {0};
    vec_for_each (item, &round->samples) {
        const struct perf_sample *sample = &item->sample;
        struct runtime_process *process = find_namer(timeline, targets, sample);
        struct named_thread *thread = process ? get_thread(names, sample->pid, sample->tid) : NULL;
        if (!thread || sample->time <= thread->due_at)
            continue;
        if (!thread->process)
            vec_push(&due, thread);
        thread->first_sample =
            thread->process ? MIN(thread->first_sample, sample->time) : sample->time;
        thread->process = process;
    }
    vec_for_each (thread, &due) {
        update_thread(*thread, timeline_find_comm(timeline, (*thread)->tid, UINT64_MAX, NULL) ?: "",
                      segment);
        (*thread)->process = NULL;
    }
}
