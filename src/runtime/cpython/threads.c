#include "runtime/cpython/threads.h"

#include "os/process.h"
#include "runtime/cpython/frames.h"

enum { MAX_LIST_ENTRIES = 8192, MAX_KNOWN_THREADS = 4096 };

/* Thread ids are reused, but not this soon. */
#define INNER_TID_LIFE NS_PER_SECOND

struct known_thread {
    uint32_t inner_tid; /* in the PID namespace of its process */
    uint64_t inner_tid_time;

    /* The state that last had frames, or 0, and what then told that it was this thread's. */
    uint64_t state, pthread, native_thread_id;
    uint64_t interpreter; /* the only one that there was */
    struct mirror_forecast forecast;
};

/* One call of cpython_threads_read_frames. */
struct lookup {
    struct cpython_threads *threads;
    struct cpython_frame_source source;
    struct known_thread *known;
    struct cpython_frames *frames;
    size_t entries_left;
    size_t states_with_frames;
};

static void evict_threads(struct cpython_threads *threads)
{
    struct map_slot pair;
    for (size_t at = 0; map_next(&threads->known, &at, &pair);) {
        struct known_thread *known = (struct known_thread *)(uintptr_t)pair.value;
        mirror_forecast_deinit(&known->forecast);
        free(known);
    }
    map_deinit(&threads->known);
    threads->known = (struct map){0};
}

void cpython_threads_deinit(struct cpython_threads *threads)
{
    evict_threads(threads);
    mirror_forecast_deinit(&threads->lists);
}

static struct known_thread *find_known(struct cpython_threads *threads, uint32_t tid)
{
    struct known_thread *known = map_get_pointer(&threads->known, tid);
    if (known)
        return known;
    if (threads->known.count >= MAX_KNOWN_THREADS)
        evict_threads(threads);
    known = xcalloc(1, sizeof *known);
    map_set_pointer(&threads->known, tid, known);
    return known;
}

/* 0 if the thread is gone. */
static uint32_t read_inner_tid(uint32_t pid, uint32_t tid)
{
    CLEANUP(live_process_deinit) struct live_process process = LIVE_PROCESS_NONE;
    return live_process_init(&process, pid) ? live_process_inner_tid(&process, tid) : 0;
}

static void update_inner_tid(struct lookup *lookup)
{
    struct cpython_threads *threads = lookup->threads;
    const struct sampled_thread *thread = lookup->source.thread;
    struct known_thread *known = lookup->known;
    uint32_t pid = threads->process->pid;
    if (threads->pid_namespace == NAMESPACE_UNKNOWN) {
        uint32_t inner_pid = read_inner_tid(pid, pid);
        threads->pid_namespace = !inner_pid || inner_pid == pid ? NAMESPACE_OURS : NAMESPACE_INNER;
    }
    if (threads->pid_namespace == NAMESPACE_OURS) {
        known->inner_tid = thread->tid;
    } else if (!known->inner_tid || thread->time - known->inner_tid_time > INNER_TID_LIFE) {
        known->inner_tid = read_inner_tid(pid, thread->tid);
        known->inner_tid_time = thread->time;
    }
}

static uint64_t read_word(const struct lookup *lookup, uint64_t address)
{
    return mirror_read_u64(lookup->source.mirror, address);
}

static uint64_t read_first_interpreter(const struct lookup *lookup)
{
    const struct runtime_process *process = lookup->threads->process;
    return read_word(lookup, process->bias + cpython_build_of(process)->runtime +
                                 lookup->source.layout->first_interpreter);
}

static uint64_t read_native_thread_id(const struct lookup *lookup, uint64_t state)
{
    uint32_t offset = lookup->source.layout->native_thread_id;
    return offset ? read_word(lookup, state + offset) : 0;
}

/* A pthread_t points to the C library's record of the thread, which holds its id. */
static bool is_own_pthread(const struct lookup *lookup, uint64_t pthread)
{
    /* for glibc, musl 1.2 and musl 1.1 on x86-64, and glibc on arm64 */
    static const uint32_t TID_OFFSETS[] = {720, 48, 56, 208};
    for (size_t i = 0; pthread && i < ARRAY_SIZE(TID_OFFSETS); i++)
        if ((uint32_t)read_word(lookup, pthread + TID_OFFSETS[i]) == lookup->known->inner_tid)
            return true;
    return false;
}

/* States have a native id from 3.11. After a fork it is the parent's, at least for a while. */
static bool is_own_state(const struct lookup *lookup, uint64_t state)
{
    uint64_t native_id = read_native_thread_id(lookup, state);
    if (native_id && native_id == lookup->known->inner_tid)
        return true;
    return (!native_id || lookup->source.thread->tid == lookup->threads->process->pid) &&
           is_own_pthread(lookup, read_word(lookup, state + lookup->source.layout->pthread));
}

/* A state that has been freed, or that its thread has left, has no frames or other ids. */
static bool read_known_state(struct lookup *lookup)
{
    const struct known_thread *known = lookup->known;
    mirror_want_forecast(lookup->source.mirror, &known->forecast);
    mirror_fetch(lookup->source.mirror);
    return read_first_interpreter(lookup) == known->interpreter &&
           read_word(lookup, known->state + lookup->source.layout->pthread) == known->pthread &&
           read_native_thread_id(lookup, known->state) == known->native_thread_id &&
           cpython_read_frames(&lookup->source, known->state, lookup->frames) &&
           lookup->frames->count;
}

/* A thread has frames in at most one state of each interpreter. */
static bool search_interpreter(struct lookup *lookup, uint64_t interpreter)
{
    const struct cpython_layout *layout = lookup->source.layout;
    size_t start = lookup->frames->count;
    for (uint64_t state = read_word(lookup, interpreter + layout->first_thread); state;
         state = read_word(lookup, state + layout->next_thread)) {
        if (!lookup->entries_left--)
            return false;
        if (!is_own_state(lookup, state))
            continue;
        if (!cpython_read_frames(&lookup->source, state, lookup->frames))
            return false;
        if (lookup->frames->count > start) {
            lookup->known->state = state;
            lookup->known->pthread = read_word(lookup, state + layout->pthread);
            lookup->known->native_thread_id = read_native_thread_id(lookup, state);
            lookup->states_with_frames++;
            break;
        }
    }
    return true;
}

/* With several interpreters a thread can enter another at any time, so no state is kept. */
static bool search(struct lookup *lookup)
{
    const struct cpython_layout *layout = lookup->source.layout;
    update_inner_tid(lookup);
    if (!lookup->known->inner_tid)
        return false;
    mirror_want_forecast(lookup->source.mirror, &lookup->threads->lists);
    mirror_fetch(lookup->source.mirror);

    uint64_t first = read_first_interpreter(lookup);
    bool succeeded = first, is_only = true;
    for (uint64_t interpreter = first; succeeded && interpreter;) {
        succeeded = lookup->entries_left-- && search_interpreter(lookup, interpreter);
        interpreter = read_word(lookup, interpreter + layout->next_interpreter);
        is_only &= !interpreter;
    }
    mirror_update_forecast(lookup->source.mirror, &lookup->threads->lists);
    lookup->known->interpreter = first;
    if (!succeeded || !is_only)
        lookup->known->state = 0;
    if (!succeeded || lookup->states_with_frames < 2)
        return succeeded;
    cpython_merge_frames(lookup->frames);
    return layout->minor >= 11; /* Before that, nothing tells how their frames interleave. */
}

/*
 * Threads of native libraries never get a state, and should not pay for a search at each sample.
 * The copy of such a thread's stack holds no address in the interpreter's loop. It is the whole
 * stack if the kernel stopped early, at the unmapped page above it.
 */
static bool is_surely_native(const struct lookup *lookup)
{
    const struct runtime_process *process = lookup->threads->process;
    const struct sampled_thread *thread = lookup->source.thread;
    uint64_t sp = arch_regs_sp(&thread->regs);
    uint8_t byte;
    if (!process->build->loop.count || !thread->stack.size)
        return false;
    struct stack_frame frame = {.address = arch_regs_ip(&thread->regs), .kind = FRAME_INTERRUPTED};
    for (size_t at = 0; !runtime_process_is_loop(process, &frame); at += sizeof frame.address) {
        if (!sampled_thread_read_stack(thread, sp + at, &frame.address, sizeof frame.address))
            return !memory_read(thread->memory, sp + thread->stack.size, &byte, 1);
    }
    return false;
}

bool cpython_threads_read_frames(struct cpython_threads *threads,
                                 const struct sampled_thread *thread, struct cpython_frames *frames)
{
    struct lookup lookup = {.threads = threads,
                            .source = {.layout = &cpython_build_of(threads->process)->layout,
                                       .thread = thread,
                                       .mirror = threads->mirror},
                            .known = find_known(threads, thread->tid),
                            .frames = frames,
                            .entries_left = MAX_LIST_ENTRIES};
    frames->count = 0;
    mirror_begin(threads->mirror, thread->memory);
    if (lookup.known->state && read_known_state(&lookup)) {
        mirror_update_forecast(threads->mirror, &lookup.known->forecast);
        return true;
    }
    frames->count = 0;
    lookup.known->state = 0;
    return is_surely_native(&lookup) || search(&lookup);
}
