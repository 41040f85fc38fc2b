/* A source of made-up rounds, with a clock that the test sets, in front of a real pipeline. */
#pragma once

#include "record/pipeline.h"

/* No process can have this id, so nothing real is ever read for it. */
enum { FAKE_PID = (1 << 22) + 1 };

struct fake_source {
    struct record_options options;
    struct perf_events events, written_events;
    struct pipeline *pipeline;
    uint64_t now;
    struct out sidebands, samples; /* the records of the next round */
};

/* The output is a file in memory, in perf's pipe format. */
void fake_source_init(struct fake_source *source);
void fake_source_deinit(struct fake_source *source);

void fake_source_add_sideband(struct fake_source *source, struct perf_sideband sideband);
void fake_source_add_mapping(struct fake_source *source, uint32_t pid, uint64_t time,
                             uint64_t start, uint64_t size, const char *path);
/* A sample of the main thread, with a stack of zeros. */
void fake_source_add_sample(struct fake_source *source, uint32_t pid, uint64_t time, uint64_t ip);

/* Hands over all that was added. */
void fake_source_end_round(struct fake_source *source, uint64_t watermark);
void fake_source_flush(struct fake_source *source);
void fake_source_finish(struct fake_source *source);

/*
 * The output so far, as one word for each record that matters: "s5" is a sample at time 5, and "m",
 * "c", "l" likewise a mapping, a thread's name and a loss. "|" is a round marker, "#4" embedded
 * data of kind 4. The caller frees it.
 */
char *fake_source_output(const struct fake_source *source);

/* How often the text occurs in the output. */
size_t fake_source_count_text(const struct fake_source *source, const char *text);
