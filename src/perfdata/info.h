/* What a recording says about itself: its events, its machine, its clocks and its build ids. */
#pragma once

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
    /* No event has timestamps. The `time` of each record is then its position in the file. */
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
