#include "record/stacks/sample_stage.h"

#include "base/pool.h"
#include "perfdata/chain.h"
#include "process/pending_stack.h"
#include "record/output/sample_edit.h"
#include "record/source/attrs.h"
#include "record/stacks/chain.h"
#include "record/stacks/stack_holes.h"

enum {
    MAX_WORKERS = 16,
    SAMPLES_PER_TASK = 32,
    SAMPLES_PER_WORKER = 256, /* Fewer do not pay for starting a thread. */
    /* A function that its dump lists without a rule seldom gets one, so it has less to spend. */
    KNOWN_CODE_BUDGET = PENDING_BUDGET / 16,
};

struct worker {
    struct unwinder *unwinder;
    struct u64s chains;
};

struct job {
    const struct perf_sample *sample;
    struct address_space *space;
    struct chain_outcome outcome;
    const struct worker *worker; /* that has its chain; NULL if it has no stack to unwind */
    size_t chain_start, chain_size;
};

struct held_sample {
    uint8_t *record;
    uint64_t time;
    uint64_t release_at;
};

struct sample_stage {
    struct sample_stage_parts parts;
    struct worker workers[MAX_WORKERS];
    unsigned worker_limit;
    VEC(struct job) jobs;
    VEC(struct held_sample) held; /* in order of arrival */
    size_t held_bytes;
    uint64_t pending_bytes;
    struct stack_holes holes;
    struct out scratch;
};

struct sample_stage *sample_stage_create(const struct sample_stage_parts *parts)
{
    struct sample_stage *stage = xcalloc(1, sizeof *stage);
    stage->parts = *parts;
    stage->worker_limit = pool_default_jobs();
    stage->worker_limit = MIN(stage->worker_limit, MAX_WORKERS);
    return stage;
}

void sample_stage_destroy(struct sample_stage *stage)
{
    if (!stage)
        return;
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        unwinder_destroy(stage->workers[i].unwinder);
        vec_deinit(&stage->workers[i].chains);
    }
    vec_deinit(&stage->jobs);
    vec_for_each (held, &stage->held)
        free(held->record);
    vec_deinit(&stage->held);
    out_deinit(&stage->scratch);
    free(stage);
}

void sample_stage_invalidate(struct sample_stage *stage)
{
    for (size_t i = 0; i < stage->worker_limit; i++)
        if (stage->workers[i].unwinder)
            unwinder_invalidate(stage->workers[i].unwinder);
}

static const struct perf_event_attr *attr_of(const struct sample_stage *stage,
                                             const struct perf_sample *sample)
{
    return &stage->parts.events->items[sample->event].attr;
}

/* Raw stacks are unwound too, to learn which names the recording must carry. */
static struct job unwind_sample(struct sample_stage *stage, struct worker *worker,
                                const struct perf_sample *sample)
{
    struct job job = {
        .sample = sample,
        .space = timeline_find_space(stage->parts.timeline, sample->pid, sample->time, NULL)};
    if (!(attr_of(stage, sample)->sample_type & PERF_SAMPLE_STACK_USER))
        return job;
    if (!worker->unwinder)
        worker->unwinder = unwinder_create(arch_host(), jit_capture_guess_rule, stage->parts.jit);
    job.worker = worker;
    job.chain_start = worker->chains.count;
    job.outcome = chain_build(worker->unwinder, job.space, sample, &worker->chains);
    job.chain_size = worker->chains.count - job.chain_start;
    return job;
}

static void unwind_task(void *context, size_t index, unsigned worker)
{
    struct sample_stage *stage = context;
    size_t end = MIN((index + 1) * SAMPLES_PER_TASK, stage->jobs.count);
    for (struct job *job = stage->jobs.items + index * SAMPLES_PER_TASK;
         job < stage->jobs.items + end; job++)
        *job = unwind_sample(stage, &stage->workers[worker], job->sample);
}

static void write_with_chain(struct sample_stage *stage, const struct job *job, uint64_t *chain)
{
    const struct perf_event_attr *attr = attr_of(stage, job->sample);
    size_t size = job->chain_size;
    size_t room = sample_chain_room(attr, job->sample);
    bool cut = job->outcome.state == CHAIN_CUT || size > room;
    if (size > room) {
        struct u64s shortened = {.items = chain, .count = room - 1, .capacity = size};
        chain_append_cut_mark(&shortened);
        size = room;
    }
    stage->scratch.size = 0;
    sample_append_with_chain(&stage->scratch, attr, job->sample, chain, size);
    perf_writer_add(stage->parts.writer, stage->scratch.data, stage->scratch.size);

    struct record_summary *summary = stage->parts.summary;
    summary->unwound++;
    summary->cut += cut;
    summary->pending += !cut && job->outcome.state == CHAIN_STALLED;
    if (job->outcome.is_32_bit)
        warnings_add(stage->parts.warnings,
                     "32-bit code is unwound by its frame pointers only; its stacks count as cut");
}

static void write_sample(struct sample_stage *stage, const struct job *job)
{
    const struct sample_stage_parts *parts = &stage->parts;
    const struct perf_sample *sample = job->sample;
    uint64_t *chain = job->chain_size ? job->worker->chains.items + job->chain_start : NULL;
    if (job->worker)
        sampled_code_note_chain(parts->code, job->space, sample, chain, job->chain_size);
    else
        sampled_code_note_chain(parts->code, job->space, sample, sample->chain, sample->chain_size);

    if (attr_is_unwound(attr_of(stage, sample)))
        write_with_chain(stage, job, chain);
    else
        perf_writer_add(parts->writer, sample->record, record_size(sample->record));

    struct record_summary *summary = parts->summary;
    if (!summary->samples++ || sample->time < summary->first_time)
        summary->first_time = sample->time;
    summary->last_time = MAX(summary->last_time, sample->time);
}

static bool take_from_budget(struct sample_stage *stage, const struct job *job, size_t bytes)
{
    struct place place = chain_last_place(job->outcome.walk, job->space, job->sample->time);
    uint64_t budget = place.image->kind == IMAGE_JIT ? KNOWN_CODE_BUDGET : PENDING_BUDGET;
    budget += stage->parts.summary->samples * PENDING_BUDGET_PER_SAMPLE;
    if (stage->pending_bytes + bytes > budget) {
        warnings_add(stage->parts.warnings,
                     "too many stacks run through JIT code whose unwind data is late or missing; "
                     "some are cut there (--call-graph dwarf keeps them all)");
        return false;
    }
    stage->pending_bytes += bytes;
    return true;
}

/* Lets a reader go on where a walk stalled. False if the stack stays cut. */
static bool leave_to_reader(struct sample_stage *stage, const struct job *job)
{
    const struct perf_sample *sample = job->sample;
    const struct unwind_result *walk = job->outcome.walk;
    struct arch_regs sampled;
    arch_regs_from_sample(&sampled, walk->regs.arch, walk->regs.arch->regs.sample_mask,
                          sample->regs);
    uint64_t used = arch_regs_sp(&walk->regs) - arch_regs_sp(&sampled);
    if (used >= sample->stack.size)
        return false;
    struct pending_stack pending = {
        .tid = sample->tid,
        .time = sample->time,
        .input = {.regs = walk->regs,
                  .resumed = walk->stack.frames[walk->stack.depth - 1].kind == FRAME_RETURN,
                  .stack = {.data = sample->stack.data + used, .size = sample->stack.size - used}}};

    if (attr_is_unwound(attr_of(stage, sample))) {
        if (!take_from_budget(stage, job, pending.input.stack.size))
            return false;
        struct out *payload = &stage->scratch;
        payload->size = 0;
        pending_stack_encode(&pending, payload);
        perf_writer_add_embedded(
            stage->parts.writer, EMBEDDED_STACK,
            (struct bytes){.data = (const uint8_t *)payload->data, .size = payload->size});
    }
    sampled_code_note_stack(stage->parts.code, job->space, sample->time, pending.input.stack);
    return true;
}

static void write_after_last_try(struct sample_stage *stage, const struct perf_sample *sample)
{
    struct worker *worker = &stage->workers[0];
    struct job job = unwind_sample(stage, worker, sample);
    if (job.outcome.state == CHAIN_STALLED && !leave_to_reader(stage, &job))
        job.outcome.state = CHAIN_CUT;
    write_sample(stage, &job);
    worker->chains.count = job.chain_start;
}

static void hold(struct sample_stage *stage, const struct perf_sample *sample)
{
    size_t size = record_size(sample->record);
    if (stage->held_bytes + size > HOLD_LIMIT) {
        write_after_last_try(stage, sample);
        return;
    }
    stage->held_bytes += size;
    vec_push(&stage->held,
             (struct held_sample){.record = memcpy(xmalloc(size), sample->record, size),
                                  .time = sample->time,
                                  .release_at = monotonic_ns() + HOLD_MS * NS_PER_MS});
}

/* Only a jitdump brings rules. */
static bool has_jitdump(const struct address_space *space)
{
    while (space && !space->markers.count)
        space = space->parent;
    return space != NULL;
}

void sample_stage_add(struct sample_stage *stage, const struct perf_sample *samples, size_t count)
{
    stage->jobs.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&stage->jobs, (struct job){.sample = &samples[i]});
    for (size_t i = 0; i < stage->worker_limit; i++)
        stage->workers[i].chains.count = 0;
    pool_run((unsigned)MIN(1 + count / SAMPLES_PER_WORKER, stage->worker_limit),
             ALIGN_UP(count, SAMPLES_PER_TASK) / SAMPLES_PER_TASK, unwind_task, stage);

    vec_for_each (job, &stage->jobs) {
        if (job->outcome.ran_out_of_stack && stage->parts.close_stack_holes && !job->space->ended)
            stack_holes_close(&stage->holes, job->sample,
                              attr_of(stage, job->sample)->sample_stack_user);
        if (job->outcome.state == CHAIN_STALLED && !has_jitdump(job->space))
            job->outcome.state = CHAIN_CUT;
        if (job->outcome.state == CHAIN_STALLED)
            hold(stage, job->sample);
        else
            write_sample(stage, job);
    }
}

void sample_stage_release(struct sample_stage *stage, bool all)
{
    uint64_t now = monotonic_ns();
    size_t kept = 0;
    vec_for_each (held, &stage->held) {
        if (!all && held->release_at > now) {
            stage->held.items[kept++] = *held;
            continue;
        }
        struct perf_sample sample;
        if (perf_sample_decode(stage->parts.events, held->record, &sample))
            write_after_last_try(stage, &sample);
        stage->held_bytes -= record_size(held->record);
        free(held->record);
    }
    stage->held.count = kept;
}

uint64_t sample_stage_oldest_held(const struct sample_stage *stage)
{
    uint64_t oldest = UINT64_MAX;
    vec_for_each (held, &stage->held)
        oldest = MIN(oldest, held->time);
    return oldest;
}
