#include "record/capture/snapshot.h"

/* This much of the outer end of the kernel's copy is read again, to see that the two still join. */
enum { OVERLAP = 1024 };

/* Room for a runtime's frames is made at once, going by its last capture, up to this size. */
enum { MOST_RESERVED = 8192 };

bool sampled_thread_init(struct sampled_thread *thread, const struct perf_event_attr *attr,
                         const struct perf_sample *sample)
{
    const struct arch *arch = arch_host();
    *thread = (struct sampled_thread){.tid = sample->tid,
                                      .time = sample->time,
                                      .in_kernel = sample->cpumode != PERF_RECORD_MISC_USER,
                                      .stack = sample->stack};
    return sample->regs_abi == PERF_SAMPLE_REGS_ABI_64 &&
           arch_regs_from_sample(&thread->regs, arch, attr->sample_regs_user, sample->regs);
}

bool sampled_thread_is_in_system_call(const struct sampled_thread *thread)
{
    const struct arch_system_calls *calls = &thread->regs.arch->system_calls;
    if (!thread->in_kernel || calls->is_running)
        return thread->in_kernel && calls->is_running(&thread->regs);
    uint8_t code[sizeof(uint32_t)];
    struct process_memory memory = {.tid = thread->tid};
    return memory_read(&memory, arch_regs_ip(&thread->regs) - calls->instruction_size, code,
                       sizeof code) &&
           calls->is_instruction((struct bytes){.data = code, .size = sizeof code});
}

static size_t stack_size_above(const struct capture_target *target, struct stack_hint hint,
                               uint64_t sp)
{
    return sp < hint.top && hint.top - sp <= TARGET_MAX_STACK ? hint.top - sp : target->stack_reach;
}

static void append_memory(struct out *bytes, struct process_memory *memory, uint64_t address,
                          size_t size)
{
    bytes->size += memory_read_some(memory, address, out_reserve(bytes, size), size);
}

/*
 * The kernel's copy also ends at a page that has never been touched, such as one in a large array.
 * Reading that page maps the shared page of zeros there, which changes nothing for the program.
 */
static void read_beyond_copy(struct stack_piece *piece, const struct sampled_thread *thread,
                             size_t wanted)
{
    struct bytes copy = thread->stack;
    if (wanted <= copy.size)
        return;
    size_t kept = copy.size - MIN(copy.size, (size_t)OVERLAP);
    piece->address = arch_regs_sp(&thread->regs);
    out_reserve(&piece->bytes, wanted);
    out_bytes(&piece->bytes, copy.data, kept);
    append_memory(&piece->bytes, thread->memory, piece->address + kept, wanted - kept);
    if (piece->bytes.size <= copy.size ||
        (copy.size && memcmp(piece->bytes.data + kept, copy.data + kept, copy.size - kept) != 0))
        piece->bytes.size = 0;
}

static void read_stacks(struct snapshot *snapshot, const struct sampled_thread *thread)
{
    struct capture_target *target = snapshot->target;
    struct stack_hint hint = capture_target_hint(target, thread->tid);
    uint64_t interrupted_sp;
    if (hint.signal_slot && sampled_thread_read_stack(thread, hint.signal_slot, &interrupted_sp,
                                                      sizeof interrupted_sp)) {
        snapshot->under_signal.address = interrupted_sp;
        append_memory(&snapshot->under_signal.bytes, thread->memory, interrupted_sp,
                      stack_size_above(target, hint, interrupted_sp));
    } else {
        read_beyond_copy(&snapshot->stack, thread,
                         stack_size_above(target, hint, arch_regs_sp(&thread->regs)));
    }
}

/* True if some runtime has anything to capture. */
static bool capture_frames(struct snapshot *snapshot, const struct sampled_thread *thread)
{
    bool any = false;
    for (size_t i = 0, count = snapshot->target->runtime_count; i < count; i++) {
        struct runtime_process *process = snapshot->target->runtimes[i];
        if (!runtime_process_captures(process))
            continue;
        void *cache = runtime_process_borrow_cache(process);
        struct out *frames = &snapshot->frames[i];
        atomic_size_t *last_size = &snapshot->target->frames_size[i];
        size_t expected = atomic_load_explicit(last_size, memory_order_relaxed);
        out_reserve(frames, MIN(expected + expected / 4, (size_t)MOST_RESERVED));
        snapshot->captured[i] = process->reader->capture(cache, thread, frames);
        atomic_store_explicit(last_size, frames->size, memory_order_relaxed);
        runtime_process_return_cache(process, cache);
        any = true;
    }
    return any;
}

static bool is_in_same_call(const struct sampled_thread *thread)
{
    if (!thread->stack.size || !sampled_thread_is_in_system_call(thread))
        return false;
    AUTO_FREE uint8_t *now = xmalloc(thread->stack.size);
    return memory_read(thread->memory, arch_regs_sp(&thread->regs), now, thread->stack.size) &&
           memcmp(now, thread->stack.data, thread->stack.size) == 0;
}

/* Whether earlier samples have shown that the thread's stack goes on beyond the kernel's copy. */
static bool outgrows_copy(struct capture_target *target, const struct sampled_thread *thread)
{
    uint64_t size = capture_target_hint(target, thread->tid).top - arch_regs_sp(&thread->regs);
    return size > thread->stack.size && size <= TARGET_MAX_STACK;
}

/* Splicing needs the native stack, also where the user has asked the kernel for no copy of it. */
static bool needs_stack(struct capture_target *target, const struct perf_event_attr *attr,
                        const struct sampled_thread *thread)
{
    if (!(attr->sample_type & PERF_SAMPLE_STACK_USER))
        return target->runtime_count > 0;
    return target->has_deep_stacks || outgrows_copy(target, thread);
}

struct snapshot *snapshot_take(struct capture_target *target, const struct perf_event_attr *attr,
                               const struct perf_sample *sample, bool is_late)
{
    struct sampled_thread thread;
    if (!sampled_thread_init(&thread, attr, sample))
        return NULL;
    struct process_memory memory = memory_for_reader(sample->tid, 0);
    thread.memory = &memory;
    struct snapshot *snapshot = xmalloc(sizeof *snapshot);
    *snapshot = (struct snapshot){
        .target = capture_target_retain(target), .tid = sample->tid, .sample_time = sample->time};

    if (needs_stack(target, attr, &thread))
        read_stacks(snapshot, &thread);
    if (snapshot->stack.bytes.size)
        thread.stack = stack_piece_bytes(&snapshot->stack);
    bool has_frames = capture_frames(snapshot, &thread);
    thread.stack = sample->stack;
    snapshot->failure = memory_access_error(&memory);
    if (!has_frames && !snapshot->stack.bytes.size && !snapshot->under_signal.bytes.size &&
        !snapshot->failure) {
        snapshot_destroy(snapshot);
        return NULL;
    }
    snapshot->in_same_call = is_late && is_in_same_call(&thread);
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    out_deinit(&snapshot->stack.bytes);
    out_deinit(&snapshot->under_signal.bytes);
    for (size_t i = 0; i < TARGET_MAX_RUNTIMES; i++)
        out_deinit(&snapshot->frames[i]);
    capture_target_release(snapshot->target);
    free(snapshot);
}

size_t snapshot_size(const struct snapshot *snapshot)
{
    if (!snapshot)
        return 0;
    size_t size = sizeof *snapshot + snapshot->stack.bytes.size + snapshot->under_signal.bytes.size;
    for (size_t i = 0; i < TARGET_MAX_RUNTIMES; i++)
        size += snapshot->frames[i].size;
    return size;
}
