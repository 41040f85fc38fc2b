/*
 * Reads a recording of any form (file, pipe, directory, compressed, damaged) as batches. A batch
 * has the records that are not samples, in time order, and chunks of samples, which any threads
 * may decode in any order. Every sideband record that is not later than a batch's samples has been
 * delivered with that batch or before it. The sidebands of kind OTHER are those of `stat record`
 * (types 73 to 78); perf_reader_each_record gives the rest.
 */
#pragma once

#include "base/error.h"
#include "base/warnings.h"
#include "perfdata/records.h"

/* An entry of the build id table. */
struct perf_file_id {
    const char *path;
    struct build_id build_id;
    bool kernel;
};

/* UINT32_MAX if unknown. */
struct perf_cpu_place {
    uint32_t core, die, socket, node;
};

/* How to turn the CPU's time stamp counter into sample time. */
struct perf_time_conv {
    uint64_t shift, mult, zero;
    uint64_t cycles, mask; /* for a counter of fewer than 64 bits; else `mask` is 0 */
};

/* What a recording says about itself. A string is NULL if absent. It grows as a pipe is read. */
struct perf_info {
    const char *path; /* for messages */
    struct perf_events events;
    const char *hostname, *os_release, *arch, *tool_version;
    struct strings command_line;
    VEC(struct perf_file_id) file_ids;
    const char *kallsyms_path;             /* of a --kcore directory */
    bool monotonic;                        /* Every event uses CLOCK_MONOTONIC. */
    bool has_time_conv;                    /* perf_tsc_to_time works. */
    uint64_t wall_clock_ns, wall_clock_at; /* the wall clock at that sample time, or both 0 */
    bool recovered;                        /* It is damaged, and a warning says how. */
    uint64_t lost_samples;                 /* so far, each counted once */
    /* No event has times. The `time` of samples and sidebands is then their place in the file. */
    bool untimed;
    bool is_pipe, is_directory;
    bool is_stat;                    /* It has counts from `stat record`. */
    VEC(struct perf_cpu_place) cpus; /* by CPU number; empty if not recorded */
    struct perf_section data;        /* as the header gives it */
    struct perf_time_conv time_conv;
    struct bytes features[PERF_FEATURE_LIMIT]; /* `data` is NULL if absent */
    uint64_t record_counts[PERF_TYPE_LIMIT];   /* so far, by type */
    uint64_t unknown_records;                  /* of types without a name */
    uint64_t embedded_records, unknown_embedded;
};

struct perf_batch {
    VEC(struct perf_sideband)
    sidebands;          /* Those without a time come first; ties keep file order. */
    size_t chunk_count; /* The cuts do not depend on the number of jobs. */
    bool last;
};

struct perf_reader;

/* `path` "-" is standard input. */
struct perf_reader *perf_reader_open(const char *path, struct warnings *warnings,
                                     struct error *error);
/* Takes over `fd`. */
struct perf_reader *perf_reader_open_fd(int fd, const char *name, struct warnings *warnings,
                                        struct error *error);
void perf_reader_close(struct perf_reader *reader);

const struct perf_info *perf_reader_info(const struct perf_reader *reader);
uint64_t perf_tsc_to_time(const struct perf_info *info, uint64_t tsc);

enum { PERF_READ_ALL = -1 };

/*
 * Gives the next batch, which with its records lives until the next call. With PERF_READ_ALL, or
 * from a file, there is only one. From a pipe it comes at the end of input or after `wait_ms`, and
 * may be empty; memory then stays bounded however long the stream runs.
 */
const struct perf_batch *perf_reader_next(struct perf_reader *reader, int wait_ms,
                                          struct error *error);
/* Gives back a share of the memory of a mapped input. Its records stay readable, at a cost. */
void perf_reader_release_pages(const struct perf_reader *reader, unsigned part, unsigned parts);
/* The batch that perf_reader_next gave last. */
const struct perf_batch *perf_reader_batch(const struct perf_reader *reader);

/*
 * Visits the records of the current batch in file order, decompressed, each with any payload that
 * follows it. Those that stand for the header in a pipe are left out: `perf_info` has their news.
 */
typedef void perf_record_visitor(void *context, struct bytes record);
void perf_reader_each_record(const struct perf_reader *reader, perf_record_visitor *visit,
                             void *context);

/*
 * Decodes samples for one thread. Chains and registers come in our byte order, a deferred chain
 * is joined on, and a group read gives one sample for each counter that rose. A damaged sample is
 * skipped with a warning. A sample lives until the next call.
 */
struct perf_sample_reader;

struct perf_sample_reader *perf_sample_reader_create(const struct perf_reader *reader);
void perf_sample_reader_destroy(struct perf_sample_reader *samples);
void perf_sample_reader_start(struct perf_sample_reader *samples, size_t chunk);
bool perf_sample_reader_next(struct perf_sample_reader *samples, struct perf_sample *sample);

/* Decodes again the sample of the current batch that had this `record` and `event`. */
bool perf_sample_reader_fetch(struct perf_sample_reader *samples, const uint8_t *record,
                              uint32_t event, struct perf_sample *sample);
