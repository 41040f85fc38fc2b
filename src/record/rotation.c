#include "record/rotation.h"

#include "perfdata/piece_name.h"
#include "record/output/piece_files.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* How long a piece waits for runtimes to describe the code that was sampled in it. */
#define CLOSING_NS NS_PER_SECOND
#define RETRY_NS NS_PER_SECOND

/* After a failed write, a new piece is begun only with this much room beyond its first records. */
enum { LEAST_ROOM = 128 << 10 };

/* Each piece repeats the warnings so far, and some name a process. */
enum { MAX_WARNINGS = 32 };

/* A block of this size or more is mapped by itself, and so is given back when it is freed. */
enum { OWN_MAPPING_BYTES = 128 << 10 };

struct rotation {
    const struct record_options *options;
    struct pipeline *pipeline;
    struct piece_files files;
    char *closing_path;
    _Atomic uint64_t requested_at; /* by the samples' clock, or 0 */
    uint64_t cut_at;

    struct record_summary at_start; /* of the piece that is being written */
    uint64_t opening_bytes;         /* what such a piece had before its first sample */
    uint64_t flushed_samples;

    uint64_t close_at, closing_end; /* 0 unless a piece is closing */
    uint64_t retry_at;              /* 0 unless nothing can be written */
    struct error failure;
};

struct rotation *rotation_create(const struct record_options *options, struct pipeline *pipeline,
                                 struct error *error)
{
    struct rotation *rotation = xcalloc(1, sizeof *rotation);
    heap_release_large_blocks(OWN_MAPPING_BYTES);
    rotation->options = options;
    rotation->pipeline = pipeline;
    rotation->files.options = options;
    rotation->closing_path = xasprintf("%s" PIECE_CLOSING_SUFFIX, options->output.path);
    if (piece_files_begin(&rotation->files, error))
        return rotation;
    rotation_destroy(rotation);
    return NULL;
}

void rotation_destroy(struct rotation *rotation)
{
    if (!rotation)
        return;
    piece_files_deinit(&rotation->files);
    free(rotation->closing_path);
    free(rotation);
}

void rotation_request_cut(struct rotation *rotation)
{
    uint64_t none = 0;
    atomic_compare_exchange_strong(&rotation->requested_at, &none,
                                   clock_ns(record_clock(rotation->options)));
}

/* By the wall clock, the time up to which the pipeline has the samples. */
static uint64_t find_end(const struct rotation *rotation)
{
    uint64_t now = clock_ns(record_clock(rotation->options));
    uint64_t reached = pipeline_reached(rotation->pipeline);
    return clock_ns(CLOCK_REALTIME) - (reached && reached < now ? now - reached : 0);
}

static void close_piece(struct rotation *rotation)
{
    struct error error;
    bool is_whole = pipeline_close_piece(rotation->pipeline, &error);
    if (!rotation->close_at)
        return;
    if (!is_whole && !rotation->retry_at)
        message_print("%s; the piece lacks its end", error.message);
    piece_files_publish(&rotation->files, rotation->closing_path, rotation->closing_end);
    rotation->close_at = 0;
}

/* False, with the samples going nowhere from now on, if the next piece could not be begun. */
static bool begin_piece(struct rotation *rotation, struct error *error)
{
    rotation->at_start = *pipeline_summary(rotation->pipeline);
    if (!pipeline_begin_piece(rotation->pipeline, error)) {
        unlink(rotation->options->output.path);
        return false;
    }
    rotation->opening_bytes =
        pipeline_summary(rotation->pipeline)->bytes - rotation->at_start.bytes;
    return true;
}

static void end_piece(struct rotation *rotation, uint64_t now)
{
    close_piece(rotation);
    /* If this fails, so does the renaming when it is closed, which is told. */
    rename(rotation->options->output.path, rotation->closing_path);
    rotation->closing_end = find_end(rotation);
    bool awaits_names = pipeline_end_piece(rotation->pipeline, now);
    rotation->close_at = now + CLOSING_NS;
    if (!awaits_names || rotation->retry_at)
        close_piece(rotation);
}

static void suspend(struct rotation *rotation, uint64_t now)
{
    message_print("%s; samples are dropped until there is room", rotation->failure.message);
    rotation->retry_at = now + RETRY_NS;
}

static uint64_t count_dropped(struct rotation *rotation)
{
    uint64_t dropped = pipeline_summary(rotation->pipeline)->samples - rotation->flushed_samples;
    pipeline_count_as_lost(rotation->pipeline, dropped);
    return dropped;
}

static void retry(struct rotation *rotation, uint64_t now)
{
    rotation->retry_at = now + RETRY_NS;
    /* This also lets go of what the dropped samples have used. */
    close_piece(rotation);
    pipeline_end_piece(rotation->pipeline, now);
    close_piece(rotation);
    if (piece_files_room(&rotation->files) < rotation->opening_bytes + LEAST_ROOM ||
        !begin_piece(rotation, &rotation->failure))
        return;
    rotation->retry_at = 0;
    message_print("writing to %s again; up to %" PRIu64 " samples were dropped",
                  rotation->options->output.path, count_dropped(rotation));
    rotation->at_start.samples = rotation->flushed_samples;
}

static bool is_time_to_cut(struct rotation *rotation, uint64_t now)
{
    const struct piece_options *options = &rotation->options->pieces;
    if (!rotation->cut_at)
        rotation->cut_at = now + options->interval_ns;
    bool is_due = options->interval_ns && now >= rotation->cut_at;
    if (is_due)
        rotation->cut_at += ALIGN_UP(now + 1 - rotation->cut_at, options->interval_ns);
    uint64_t requested_at = rotation->requested_at;
    if (requested_at && pipeline_reached(rotation->pipeline) >= requested_at) {
        rotation->requested_at = 0;
        is_due = true;
    }
    const struct record_summary *summary = pipeline_summary(rotation->pipeline);
    uint64_t limit = MIN(options->bytes ?: UINT64_MAX,
                         options->max_total_bytes / PIECES_IN_BUDGET ?: UINT64_MAX);
    uint64_t size = summary->bytes - rotation->at_start.bytes;
    /* A limit below the size of the first records must not make pieces of nothing else. */
    bool has_grown =
        summary->samples > rotation->at_start.samples || size > 2 * rotation->opening_bytes;
    return is_due || (size >= limit && has_grown);
}

void rotation_tend(struct rotation *rotation, uint64_t now)
{
    piece_files_poll(&rotation->files);
    if (rotation->close_at && now >= rotation->close_at)
        close_piece(rotation);
    if (rotation->retry_at) {
        if (now >= rotation->retry_at)
            retry(rotation, now);
        return;
    }
    if (!is_time_to_cut(rotation, now))
        return;
    end_piece(rotation, now);
    rotation->flushed_samples = pipeline_summary(rotation->pipeline)->samples;
    if (!begin_piece(rotation, &rotation->failure))
        suspend(rotation, now);
    if (!rotation->options->pieces.are_quiet)
        warnings_print(rotation->options->warnings);
    /* Much was freed at once, and what stays is scattered among it. */
    heap_release_free_pages();
    warnings_trim(rotation->options->warnings, MAX_WARNINGS, MAX_WARNINGS / 4);
}

void rotation_flush(struct rotation *rotation, uint64_t now)
{
    struct error error;
    if (pipeline_flush(rotation->pipeline, now, &error)) {
        rotation->flushed_samples = pipeline_summary(rotation->pipeline)->samples;
    } else if (!rotation->retry_at) {
        rotation->failure = error;
        suspend(rotation, now);
        end_piece(rotation, now);
    }
}

bool rotation_finish(struct rotation *rotation, struct error *error)
{
    bool is_whole = pipeline_finish(rotation->pipeline, error);
    close_piece(rotation);
    if (rotation->retry_at)
        return error_set(error, "%s; the last %" PRIu64 " samples were dropped",
                         rotation->failure.message, count_dropped(rotation));
    piece_files_publish(&rotation->files, rotation->options->output.path, find_end(rotation));
    return is_whole;
}
