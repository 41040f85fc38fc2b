/* Writes perf.data that perf 6.1 and later read. One thread at a time. */
#pragma once

#include "base/error.h"
#include "perfdata/embedded.h"
#include "perfdata/info.h"

struct perf_writer_options {
    const char *path; /* Gets mode 0600; an earlier file is kept as PATH.old. "-" is standard
                         output, in pipe format. NULL means `fd`, which stays the caller's, in pipe
                         format. A FIFO or a device is written to as it is, in pipe format. */
    int fd;
    int zstd_level;            /* 0 for no compression */
    char *const *command_line; /* ends with NULL */
    bool is_stat;
    /* If set, the features, but for the build ids, are this recording's, and not this machine's. It
     * must be in our byte order and outlive the writer. */
    const struct perf_info *copy_of;
};

struct perf_writer;

/*
 * Writes the header. `events` must outlive the writer. It also describes this machine (host, CPUs,
 * clocks, PMUs, formats of the tracepoints among the events), in a way that survives a kill.
 * Ids that are added to `events` later go among the records, and into a finished file's header.
 */
struct perf_writer *perf_writer_create(const struct perf_writer_options *options,
                                       const struct perf_events *events, struct error *error);
void perf_writer_destroy(struct perf_writer *writer);

/* These buffer. After a failed write they do nothing, and perf_writer_flush reports it. */
void perf_writer_add(struct perf_writer *writer, const void *records, size_t size);
void perf_writer_add_embedded(struct perf_writer *writer, enum embedded_kind kind,
                              struct bytes payload);
/* As perf_sideband_encode, with the trailer of the first event. */
void perf_writer_add_sideband(struct perf_writer *writer, const struct perf_sideband *sideband);
/* Marks the end of the synthesized records that a recording starts with. */
void perf_writer_end_init(struct perf_writer *writer);
void perf_writer_end_round(struct perf_writer *writer);

/* For the build id table. */
void perf_writer_add_file_id(struct perf_writer *writer, const char *path,
                             const struct build_id *build_id, bool kernel);

/* Hands the buffer to the kernel. After a failure the file still ends with a whole record. */
bool perf_writer_flush(struct perf_writer *writer, struct error *error);
/* With times of 0, the span of the samples is left out, or copied from `copy_of`. */
bool perf_writer_finish(struct perf_writer *writer, uint64_t first_sample_time,
                        uint64_t last_sample_time, struct error *error);
uint64_t perf_writer_size(const struct perf_writer *writer);
