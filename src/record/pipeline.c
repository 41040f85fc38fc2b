#include "record/pipeline.h"

#include "base/interner.h"
#include "record/launch/switches.h"
#include "record/output/sample_edit.h"
#include "record/source/attrs.h"
#include "record/source/duplicates.h"
#include "record/source/existing.h"
#include "record/stacks/sample_stage.h"

#include <endian.h>
#include <inttypes.h>

struct pipeline {
    const struct record_options *options;
    const struct sources *sources;
    struct image_store *images;
    struct timeline *timeline;
    struct runtime_switches *switches;
    struct jit_capture *jit;
    struct sampled_code *code;
    struct sample_stage *stage;
    struct perf_writer *writer;
    struct duplicates duplicates;

    struct out early_sidebands; /* records beyond the last watermark */
    VEC(struct perf_sideband) sidebands;
    VEC(struct perf_sample) samples;
    uint64_t watermark;
    uint64_t watermark_at_marker; /* when the last round marker was written */
    bool awaits_round;            /* None has come since then. */

    struct record_summary summary;
    uint64_t lost_in_rings; /* the part of the loss that the kernel has reported */
    struct interner embedded_warnings;
};

struct pipeline *pipeline_create(const struct record_options *options)
{
    struct pipeline *pipeline = xcalloc(1, sizeof *pipeline);
    pipeline->options = options;
    pipeline->images =
        image_store_create(&(struct image_store_options){.warnings = options->warnings});
    pipeline->timeline = timeline_create(pipeline->images);
    pipeline->switches = runtime_switches_create(options->jit_switches, options->warnings);
    pipeline->jit = jit_capture_create(pipeline->timeline, pipeline->images, pipeline->switches,
                                       options->has_clock ? options->clock : CLOCK_MONOTONIC,
                                       options->warnings);
    pipeline->code = sampled_code_create(pipeline->timeline, pipeline->images, pipeline->jit,
                                         !options->no_build_id_table);
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    sample_stage_destroy(pipeline->stage);
    perf_writer_destroy(pipeline->writer);
    sampled_code_destroy(pipeline->code);
    jit_capture_destroy(pipeline->jit);
    runtime_switches_destroy(pipeline->switches);
    timeline_destroy(pipeline->timeline);
    image_store_destroy(pipeline->images);
    duplicates_deinit(&pipeline->duplicates);
    out_deinit(&pipeline->early_sidebands);
    vec_deinit(&pipeline->sidebands);
    vec_deinit(&pipeline->samples);
    interner_deinit(&pipeline->embedded_warnings);
    free(pipeline);
}

char *const *pipeline_switch_runtimes_on(struct pipeline *pipeline, char *const *environment)
{
    return runtime_switches_environment(pipeline->switches, environment,
                                        pipeline->options->command);
}

const struct record_summary *pipeline_summary(const struct pipeline *pipeline)
{
    return &pipeline->summary;
}

static uint32_t recorder_flags(const struct perf_events *events)
{
    uint32_t flags = 0;
    vec_for_each (event, events) {
        if (attr_is_unwound(&event->attr))
            flags = RECORDER_UNWOUND;
        else if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
            return 0;
    }
    return flags;
}

bool pipeline_open(struct pipeline *pipeline, const struct sources *sources, struct error *error)
{
    pipeline->sources = sources;
    pipeline->writer = perf_writer_create(&pipeline->options->output, &sources->as_written, error);
    if (!pipeline->writer)
        return false;
    uint32_t flags = htole32(recorder_flags(&sources->as_opened));
    perf_writer_add_embedded(pipeline->writer, EMBEDDED_RECORDER,
                             (struct bytes){.data = (const uint8_t *)&flags, .size = sizeof flags});
    if (sources->may_duplicate)
        duplicates_init(&pipeline->duplicates, &sources->sampling);
    pipeline->stage = sample_stage_create(&(struct sample_stage_parts){
        .events = &sources->as_opened,
        .timeline = pipeline->timeline,
        .jit = pipeline->jit,
        .code = pipeline->code,
        .writer = pipeline->writer,
        .warnings = pipeline->options->warnings,
        .summary = &pipeline->summary,
        /* Not for strangers: a process can arrange for a read of its memory to block. */
        .close_stack_holes = !record_samples_cpus(pipeline->options),
    });
    return true;
}

static void apply_sideband(void *context, const struct perf_sideband *sideband)
{
    struct pipeline *pipeline = context;
    timeline_apply(pipeline->timeline, sideband);
    runtime_switches_observe(pipeline->switches, sideband);
    jit_capture_observe(pipeline->jit, sideband);
    if (sideband->record)
        perf_writer_add(pipeline->writer, sideband->record, record_size(sideband->record));
    else
        perf_writer_add_sideband(pipeline->writer, sideband);

    if (sideband->kind == PERF_SIDEBAND_FORK)
        duplicates_remove_thread(&pipeline->duplicates, sideband->tid);
    bool maps_code = sideband->kind == PERF_SIDEBAND_MMAP && sideband->mmap.executable;
    if (sideband->kind == PERF_SIDEBAND_KSYMBOL ||
        (maps_code && sideband->cpumode == PERF_RECORD_MISC_KERNEL)) {
        sampled_code_invalidate_kernel(pipeline->code);
    } else if (maps_code) {
        sample_stage_invalidate(pipeline->stage);
        sampled_code_invalidate_user(pipeline->code);
    }
}

static void describe_processes(struct pipeline *pipeline, const struct existing_sink *sink)
{
    const struct record_options *options = pipeline->options;
    if (!record_attaches(options)) {
        size_t unreadable = existing_describe_machine(sink);
        if (unreadable)
            warnings_add(options->warnings,
                         "/proc/PID/maps may not be read for %zu of the running processes, so "
                         "their code has no names; that takes root with CAP_SYS_PTRACE",
                         unreadable);
        return;
    }
    vec_for_each (pid, &pipeline->sources->target.pids) {
        if (!existing_describe_process(sink, *pid))
            warnings_add(options->warnings,
                         "/proc/%u/maps may not be read, so that process's code has no names",
                         *pid);
        else if (!options->no_jit)
            jit_capture_attach(pipeline->jit, *pid);
    }
}

void pipeline_describe_existing(struct pipeline *pipeline, int command_pid)
{
    const struct record_options *options = pipeline->options;
    struct existing_sink sink = {.take = apply_sideband,
                                 .context = pipeline,
                                 .data_mappings =
                                     pipeline->sources->tracking_list.items[0].attr.mmap_data};
    if (attrs_sample_kernel(&options->events) && !existing_describe_kernel(&sink))
        warnings_add(options->warnings,
                     "the kernel hides its addresses, so its functions have no names; record as "
                     "root, or set kernel.kptr_restrict to 0");
    if (target_is_given(&options->target))
        describe_processes(pipeline, &sink);
    else /* Sampling begins a moment before exec reports this name. */
        existing_describe_thread(&sink, (uint32_t)command_pid, (uint32_t)command_pid,
                                 path_base_name(options->command[0]));
    perf_writer_end_init(pipeline->writer);
}

static void warn_of_lost_sidebands(struct pipeline *pipeline)
{
    warnings_add(pipeline->options->warnings,
                 "some records of mappings and processes were lost, so names and stacks after "
                 "that may be missing or wrong; the recorder needs more CPU time");
}

static int compare_sidebands(const void *a, const void *b)
{
    const struct perf_sideband *x = a, *y = b;
    return x->time != y->time ? COMPARE(x->time, y->time) : COMPARE(x->record, y->record);
}

static void apply_sidebands(struct pipeline *pipeline, const struct out *fresh)
{
    CLEANUP(out_deinit) struct out records = pipeline->early_sidebands;
    pipeline->early_sidebands = (struct out){0};
    out_bytes(&records, fresh->data, fresh->size);

    pipeline->sidebands.count = 0;
    for (size_t at = 0; at < records.size;) {
        const uint8_t *record = (const uint8_t *)records.data + at;
        at += record_size(record);
        struct perf_sideband sideband;
        if (!perf_sideband_decode(&pipeline->sources->as_opened, record, &sideband) ||
            sideband.kind == PERF_SIDEBAND_LOST)
            warn_of_lost_sidebands(pipeline);
        else if (sideband.time > pipeline->watermark)
            out_bytes(&pipeline->early_sidebands, record, record_size(record));
        else
            vec_push(&pipeline->sidebands, sideband);
    }
    vec_sort(&pipeline->sidebands, compare_sidebands);
    vec_for_each (sideband, &pipeline->sidebands)
        apply_sideband(pipeline, sideband);
}

static void write_lost(struct pipeline *pipeline, uint64_t count)
{
    if (!count)
        return;
    pipeline->summary.lost += count;
    perf_writer_add_sideband(pipeline->writer, &(struct perf_sideband){.kind = PERF_SIDEBAND_LOST,
                                                                       .time = pipeline->watermark,
                                                                       .pid = PERF_NO_TASK,
                                                                       .tid = PERF_NO_TASK,
                                                                       .lost.count = count});
}

/* What shares the rings with the samples: losses, throttling and context switches. */
static void pass_on(struct pipeline *pipeline, const uint8_t *record)
{
    uint32_t type = ((const struct perf_event_header *)record)->type;
    struct perf_sideband sideband;
    if (perf_sideband_decode(&pipeline->sources->as_opened, record, &sideband) &&
        sideband.kind == PERF_SIDEBAND_LOST) {
        pipeline->summary.lost += sideband.lost.count;
        if (type == PERF_RECORD_LOST)
            pipeline->lost_in_rings += sideband.lost.count;
    }
    if (type == PERF_RECORD_THROTTLE)
        warnings_add(pipeline->options->warnings,
                     "the kernel throttled sampling, so some time is missing; lower -F, or raise "
                     "kernel.perf_event_max_sample_rate");
    perf_writer_add(pipeline->writer, record, record_size(record));
}

static void collect_samples(struct pipeline *pipeline, const struct out *records)
{
    pipeline->samples.count = 0;
    for (size_t at = 0; at < records->size;) {
        const uint8_t *record = (const uint8_t *)records->data + at;
        at += record_size(record);
        if (((const struct perf_event_header *)record)->type != PERF_RECORD_SAMPLE) {
            pass_on(pipeline, record);
            continue;
        }
        uint64_t identifier = ((const unaligned_u64 *)record)[1];
        struct perf_sample sample;
        if (perf_sample_decode(&pipeline->sources->as_opened, record, &sample) &&
            !duplicates_should_drop(&pipeline->duplicates, sample.tid, identifier))
            vec_push(&pipeline->samples, sample);
    }
}

static void poll_jit(struct pipeline *pipeline)
{
    if (jit_capture_poll(pipeline->jit))
        sample_stage_invalidate(pipeline->stage);
}

void pipeline_add_round(struct pipeline *pipeline, const struct round *round)
{
    pipeline->watermark = round->watermark;
    pipeline->awaits_round = false;
    apply_sidebands(pipeline, &round->sidebands);
    if (round->dropped_sidebands)
        warn_of_lost_sidebands(pipeline);
    write_lost(pipeline, round->dropped_samples);

    collect_samples(pipeline, &round->samples);
    if (pipeline->samples.count) {
        poll_jit(pipeline);
        sample_stage_add(pipeline->stage, pipeline->samples.items, pipeline->samples.count);
    }
    vec_for_each (sideband, &pipeline->sidebands)
        if (sideband->kind == PERF_SIDEBAND_EXIT)
            duplicates_remove_thread(&pipeline->duplicates, sideband->tid);
}

static void embed_warnings(struct pipeline *pipeline)
{
    size_t count;
    const char *const *texts = warnings_list(pipeline->options->warnings, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t known = interner_count(&pipeline->embedded_warnings);
        if (interner_add_string(&pipeline->embedded_warnings, texts[i]) == known)
            perf_writer_add_embedded(
                pipeline->writer, EMBEDDED_WARNING,
                (struct bytes){.data = (const uint8_t *)texts[i], .size = strlen(texts[i]) + 1});
    }
}

static void complete_output(struct pipeline *pipeline, bool last)
{
    poll_jit(pipeline);
    sample_stage_release(pipeline->stage, last);
    sampled_code_embed(pipeline->code, pipeline->writer);
    jit_capture_embed(pipeline->jit, pipeline->writer, last);
    embed_warnings(pipeline);
}

static void free_ended_processes(struct pipeline *pipeline)
{
    uint64_t settled = MIN(pipeline->watermark, sample_stage_oldest_held(pipeline->stage));
    if (!timeline_free_ended(pipeline->timeline, settled))
        return;
    sample_stage_invalidate(pipeline->stage);
    sampled_code_invalidate_user(pipeline->code);
    runtime_switches_tidy(pipeline->switches, pipeline->timeline);
}

bool pipeline_flush(struct pipeline *pipeline, struct error *error)
{
    complete_output(pipeline, false);
    free_ended_processes(pipeline);
    /* A marker promises that nothing after it is older than what came before the previous one. The
     * rings are read one after another, so such a sample may be in the round after that marker. */
    if (!pipeline->awaits_round &&
        sample_stage_oldest_held(pipeline->stage) >= pipeline->watermark_at_marker) {
        perf_writer_end_round(pipeline->writer);
        pipeline->watermark_at_marker = pipeline->watermark;
        pipeline->awaits_round = true;
    }
    return perf_writer_flush(pipeline->writer, error);
}

/* A full ring's loss is reported along with its next record, which may never have come. */
static void settle_losses(struct pipeline *pipeline)
{
    enum { NOTABLE_PART = 10, NOTABLE_COUNT = 100 };
    if (sources_lost_sidebands(pipeline->sources))
        warn_of_lost_sidebands(pipeline);
    uint64_t lost = sources_count_lost(pipeline->sources);
    uint64_t unreported = lost - MIN(lost, pipeline->lost_in_rings);
    if (rings_were_crowded(&pipeline->sources->rings))
        write_lost(pipeline, unreported);
    else if (unreported > NOTABLE_COUNT && unreported > pipeline->summary.samples / NOTABLE_PART)
        warnings_add(pipeline->options->warnings,
                     "the kernel skipped %" PRIu64 " samples, as when its timer cannot keep up; "
                     "lower -F",
                     unreported);
}

bool pipeline_finish(struct pipeline *pipeline, struct error *error)
{
    settle_losses(pipeline);
    complete_output(pipeline, true);
    perf_writer_end_round(pipeline->writer);

    struct record_summary *summary = &pipeline->summary;
    bool written =
        perf_writer_finish(pipeline->writer, summary->first_time, summary->last_time, error);
    summary->bytes = perf_writer_size(pipeline->writer);
    return written;
}
