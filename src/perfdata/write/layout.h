/*
 * What surrounds the records in the two forms of perf.data.
 *
 * A file is valid after every append, for perf too: the feature bodies lie before the data, and
 * each append ends with a new table that points at them.
 */
#pragma once

#include "perfdata/write/feature_set.h"

struct file_layout {
    int fd;
    struct perf_section attrs, data;
    struct out table; /* of the features before the data */
    uint64_t size;    /* of the file */
};

void file_layout_deinit(struct file_layout *file);

/* These give false, with errno set, if a write fails. The file stays readable. */
bool file_layout_start(struct file_layout *file, int fd, const struct perf_events *events,
                       const struct feature_set *features);
/* `records` may be changed. */
bool file_layout_append(struct file_layout *file, struct out *records);
bool file_layout_finish(struct file_layout *file, const struct perf_events *events,
                        const struct feature_set *features);

/* The most ids of one event that the start of a pipe can hold. */
enum {
    PIPE_MAX_IDS = (PERF_RECORD_MAX_SIZE - PERF_RECORD_HEADER_SIZE - PERF_WRITTEN_ATTR_SIZE) / 8
};

void pipe_layout_start(const struct perf_events *events, const struct feature_set *features,
                       struct out *out);
