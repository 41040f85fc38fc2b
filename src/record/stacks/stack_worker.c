#include "record/stacks/stack_worker.h"

#include "os/process.h"
#include "record/jit/guess.h"
#include "runtime/reader/live_code.h"

#include <errno.h>

enum { CODE_CACHE_SIZE = 1024 };

/* Addresses that lie in files. Generated code may be described at any moment, so it is not kept. */
struct file_address {
    uint64_t address;
    const struct address_space *space;
    uint32_t epoch;
};

struct stack_worker {
    struct unwinder *unwinder;
    bool has_readers_rules; /* in the unwinder's cache */
    struct live_code_rules live_code;
    bool knows_clock_offset;
    uint64_t clock_offset;
    uint32_t epoch;
    struct file_address in_files[CODE_CACHE_SIZE];

    /* For the job at hand. */
    const struct stack_job *job;
    struct process_memory memory;
    struct unwind_result walk;
    struct stack spliced[2];
    enum frame_code code[STACK_MAX_DEPTH];

    /* The results of this round. */
    struct u64s chains;
    VEC(struct stack_frame) mixed_frames;
};

static size_t runtime_count(const struct stack_job *job)
{
    return job->target ? job->target->runtime_count : 0;
}

static bool find_generated_rule(void *context, const struct address_space *space, uint64_t address,
                                bool interrupted, struct unwind_rule *rule)
{
    struct stack_worker *worker = context;
    bool has_undescribed_code = false;
    for (size_t i = 0; i < runtime_count(worker->job); i++) {
        struct runtime_process *process = worker->job->target->runtimes[i];
        has_undescribed_code |= process->build->has_undescribed_code;
        if (!process->reader->find_rule || process->build->refusal)
            continue;
        worker->has_readers_rules = true;
        if (process->reader->find_rule(process, &worker->memory, address, interrupted, rule))
            return true;
    }
    if (jit_guess_rule(space, address, interrupted, rule))
        return true;
    worker->has_readers_rules |= has_undescribed_code;
    return has_undescribed_code && live_code_find_rule(&worker->live_code, &worker->memory,
                                                       space->pid, address, interrupted, rule);
}

struct stack_worker *stack_worker_create(void)
{
    struct stack_worker *worker = xcalloc(1, sizeof *worker);
    worker->unwinder = unwinder_create(arch_host(), find_generated_rule, worker);
    worker->epoch = 1;
    return worker;
}

void stack_worker_destroy(struct stack_worker *worker)
{
    if (!worker)
        return;
    unwinder_destroy(worker->unwinder);
    live_code_rules_deinit(&worker->live_code);
    vec_deinit(&worker->chains);
    vec_deinit(&worker->mixed_frames);
    free(worker);
}

void stack_worker_invalidate(struct stack_worker *worker)
{
    unwinder_invalidate(worker->unwinder);
    worker->epoch++;
}

void stack_worker_begin_round(struct stack_worker *worker)
{
    worker->chains.count = worker->mixed_frames.count = 0;
    /* A runtime may have put other code at the same address since. */
    if (worker->has_readers_rules)
        unwinder_invalidate(worker->unwinder);
    worker->has_readers_rules = false;
}

bool stack_job_has_work(const struct stack_job *job)
{
    uint64_t fields = job->input.attr->sample_type;
    return (fields & PERF_SAMPLE_STACK_USER) ||
           ((fields & PERF_SAMPLE_REGS_USER) && runtime_count(job));
}

static enum frame_code classify_code(struct stack_worker *worker, const struct stack_frame *frame)
{
    const struct user_stack_input *input = &worker->job->input;
    if (frame->kind == FRAME_RUNTIME || frame->kind == FRAME_UNREAD)
        return CODE_IN_FILE;
    uint64_t address = frame_code_address(frame);
    struct file_address *known = &worker->in_files[hash_u64(address) % CODE_CACHE_SIZE];
    if (known->address == address && known->space == input->space && known->epoch == worker->epoch)
        return CODE_IN_FILE;
    struct place place = address_space_locate(input->space, address, input->sample->time, NULL);
    if (place_is_generated(place))
        return place.image->kind == IMAGE_JIT ? CODE_DESCRIBED : CODE_ANONYMOUS;
    *known = (struct file_address){address, input->space, worker->epoch};
    return CODE_IN_FILE;
}

static size_t count_frames(const struct stack *stack, enum frame_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->depth; i++)
        count += stack->frames[i].kind == kind;
    return count;
}

/* The cause that applies to native frames and to those of a runtime alike, if any. */
static enum shortfall_cause find_failed_read(const struct stack_worker *worker, bool needs_snapshot)
{
    const struct snapshot *snapshot = worker->job->input.snapshot;
    int failure =
        snapshot && snapshot->failure ? snapshot->failure : memory_access_error(&worker->memory);
    if (failure)
        return failure == ESRCH ? SHORTFALL_GONE : SHORTFALL_DENIED;
    return needs_snapshot && !(snapshot && snapshot->vouched) ? SHORTFALL_LATE : SHORTFALL_NONE;
}

static struct shortfall explain_unread(const struct stack_worker *worker,
                                       const struct runtime_process *process)
{
    enum shortfall_cause cause = process->build->refusal
                                     ? SHORTFALL_UNSUPPORTED
                                     : find_failed_read(worker, runtime_process_captures(process));
    return (struct shortfall){.cause = cause ? cause : SHORTFALL_INCONSISTENT,
                              .build = process->build};
}

/* The next runtime takes these frames for native ones, which need a place on the stack. */
static void give_stack_pointers(struct stack *stack)
{
    for (size_t i = stack->depth; i-- > 1;) {
        struct stack_frame *frame = &stack->frames[i - 1];
        if (!frame->sp && (frame->kind == FRAME_RUNTIME || frame->kind == FRAME_UNREAD))
            frame->sp = stack->frames[i].sp;
    }
}

static struct stack *splice_runtime(struct stack_worker *worker, struct stack_job *job,
                                    size_t index, const struct sampled_thread *thread,
                                    const struct stack *native)
{
    const struct snapshot *snapshot = job->input.snapshot;
    struct splice_input input = {.thread = thread,
                                 .native = native,
                                 .code = worker->code,
                                 .has_jitdump = address_space_has_jitdump(job->input.space),
                                 .vouched = snapshot && snapshot->vouched};
    if (snapshot && snapshot->captured[index]) {
        static const uint64_t nothing;
        input.snapshot = out_contents(&snapshot->frames[index]);
        input.snapshot.data = input.snapshot.data ?: (const uint8_t *)&nothing;
    }
    for (size_t i = 0; i < native->depth; i++)
        worker->code[i] = classify_code(worker, &native->frames[i]);

    struct runtime_process *process = job->target->runtimes[index];
    struct stack *mixed = &worker->spliced[index % 2];
    mixed->depth = 0;
    mixed->end = native->end;
    process->reader->splice(process, &input, mixed);
    if (count_frames(mixed, FRAME_UNREAD) > count_frames(native, FRAME_UNREAD))
        job->shortfall = explain_unread(worker, process);
    return mixed;
}

/* Errs towards the past. */
static uint64_t to_monotonic(struct stack_worker *worker, const struct user_stack_input *input)
{
    clockid_t clock = input->attr->clockid;
    if (!worker->knows_clock_offset)
        worker->clock_offset = own_clock_offset(clock);
    worker->knows_clock_offset = true;
    uint64_t time = input->sample->time + worker->clock_offset;
    uint64_t now = monotonic_ns();
    if (clock != CLOCK_MONOTONIC)
        time += now - clock_ns(clock);
    return MIN(time, now);
}

static void splice_runtimes(struct stack_worker *worker, struct stack_job *job)
{
    const struct stack *stack = &worker->walk.stack;
    const struct snapshot *snapshot = job->input.snapshot;
    struct sampled_thread thread;
    if (!stack->depth || !sampled_thread_init(&thread, job->input.attr, job->input.sample))
        return;
    thread.memory = &worker->memory;
    thread.monotonic_time = to_monotonic(worker, &job->input);
    if (snapshot && snapshot->vouched && snapshot->stack.bytes.size)
        thread.stack = stack_piece_bytes(&snapshot->stack);
    for (size_t i = 0, count = runtime_count(job); i < count && stack->depth; i++) {
        struct stack *mixed = splice_runtime(worker, job, i, &thread, stack);
        if (i + 1 < count)
            give_stack_pointers(mixed);
        stack = mixed;
    }
    if (!count_frames(stack, FRAME_RUNTIME) && !count_frames(stack, FRAME_UNREAD))
        return;

    /* Without call chains, only what stands for the sampled instruction is of use. */
    bool has_chains = job->input.attr->sample_type & PERF_SAMPLE_CALLCHAIN;
    bool replaces_first = stack->frames[0].kind != FRAME_INTERRUPTED && !thread.in_kernel;
    if (!has_chains && !(replaces_first && stack->frames[0].kind == FRAME_UNREAD))
        job->shortfall = (struct shortfall){0};
    job->mixed_start = worker->mixed_frames.count;
    job->mixed_depth = has_chains ? stack->depth : replaces_first;
    /* A runtime may know a root that the unwind data does not mark, such as that of a fiber. */
    if (has_chains && stack->end == STACK_REACHED_ROOT)
        job->end = stack->end;
    else if (has_chains)
        job->mixed_flags = job->native.is_unverified ? MIXED_UNVERIFIED : MIXED_CUT;
    vec_extend(&worker->mixed_frames, stack->frames, job->mixed_depth);
}

static bool is_stalled(const struct stack_job *job, const struct stack *stack)
{
    if (stack->end != STACK_NO_RULE || job->native.is_unverified ||
        !address_space_has_jitdump(job->input.space))
        return false;
    uint64_t address = frame_code_address(&stack->frames[stack->depth - 1]);
    return place_is_generated(
        address_space_locate(job->input.space, address, job->input.sample->time, NULL));
}

void stack_worker_run(struct stack_worker *worker, struct stack_job *job)
{
    const struct perf_sample *sample = job->input.sample;
    worker->job = job;
    worker->memory = memory_for_reader(sample->tid, sample->pid);
    job->worker = worker;
    job->native = user_stack_find(worker->unwinder, &job->input, &worker->walk);
    const struct stack *stack = &worker->walk.stack;
    job->end = stack->end;
    job->is_stalled = is_stalled(job, stack);

    job->chain_start = worker->chains.count;
    user_stack_append_chain(stack, sample, &worker->chains);
    job->chain_size = worker->chains.count - job->chain_start;

    if (stack->end == STACK_TOO_DEEP)
        job->shortfall.cause = SHORTFALL_TOO_DEEP;
    else if (job->native.extent.needs_more)
        job->shortfall.cause = find_failed_read(worker, true);
    if (job->native.extent.needs_more && !job->shortfall.cause &&
        job->input.snapshot->stack.bytes.size >= TARGET_MAX_STACK)
        job->shortfall.cause = SHORTFALL_TOO_DEEP;
    if (runtime_count(job))
        splice_runtimes(worker, job);
}

struct chain stack_worker_add_leaf_caller(struct stack_worker *worker, const struct stack_job *job)
{
    const struct perf_sample *sample = job->input.sample;
    worker->job = job;
    worker->memory = memory_for_reader(sample->tid, sample->pid);
    return unwinder_add_leaf_caller(worker->unwinder, job->input.space, sample,
                                    job->input.attr->sample_regs_user);
}

struct chain stack_job_chain(const struct stack_job *job)
{
    if (!job->chain_size)
        return (struct chain){0};
    return (struct chain){.words = job->worker->chains.items + job->chain_start,
                          .size = job->chain_size};
}

struct mixed_stack stack_job_mixed(const struct stack_job *job)
{
    if (!job->mixed_depth)
        return (struct mixed_stack){0};
    return (struct mixed_stack){.frames = job->worker->mixed_frames.items + job->mixed_start,
                                .depth = job->mixed_depth,
                                .flags = job->mixed_flags};
}
