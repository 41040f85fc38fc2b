/*
 * From the drained rounds to the file. In each round the sideband records up to the watermark go
 * into the timeline, and then the samples are unwound against it, so the two never happen at once.
 */
#pragma once

#include "record/source/drain.h"
#include "record/source/sources.h"
#include "record/summary.h"

struct pipeline;

/* `options` must outlive it. */
struct pipeline *pipeline_create(const struct record_options *options);
void pipeline_destroy(struct pipeline *pipeline);

/* The environment for the command, which belongs to the pipeline. See record/launch/switches.h. */
char *const *pipeline_switch_runtimes_on(struct pipeline *pipeline, char *const *environment);

/* Creates the output. `sources` must outlive the pipeline. */
bool pipeline_open(struct pipeline *pipeline, const struct sources *sources, struct error *error);

/* Describes the kernel and the target as they are now. Call it once tracking is enabled. */
void pipeline_describe_existing(struct pipeline *pipeline, int command_pid);

void pipeline_add_round(struct pipeline *pipeline, const struct round *round);

/* Makes all that has been written complete with its names, and hands it to the kernel. */
bool pipeline_flush(struct pipeline *pipeline, struct error *error);

/* After the last round. */
bool pipeline_finish(struct pipeline *pipeline, struct error *error);

const struct record_summary *pipeline_summary(const struct pipeline *pipeline);
