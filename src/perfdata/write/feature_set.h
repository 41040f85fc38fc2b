/* The feature sections of a recording that is being written. */
#pragma once

#include "perfdata/info.h"

/* A zeroed set is empty. */
struct feature_set {
    uint64_t present; /* a bit for each feature */
    struct out bodies[PERF_FEATURE_WRITTEN_LIMIT];
};

void feature_set_deinit(struct feature_set *set);

static inline bool feature_set_has(const struct feature_set *set, uint32_t feature)
{
    return set->present >> feature & 1;
}

/* Makes the feature present and gives its body, emptied. */
struct out *feature_set_start(struct feature_set *set, enum perf_feature feature);
/* For a body that is a u32 count and that many entries. An empty list is left out. */
void feature_set_add_list(struct feature_set *set, enum perf_feature feature, uint32_t count,
                          const struct out *entries);

/* This host, its CPUs and PMUs, and this program. The topology is slow to read. */
void feature_set_describe_machine(struct feature_set *set, bool with_topology);
/* Adds what only the recording machine knows about the events: clocks and tracepoint formats. */
void feature_set_describe_sources(struct feature_set *set, const struct perf_events *events);
/* Names, ids and groups. */
void feature_set_describe_events(struct feature_set *set, const struct perf_events *events);
void feature_set_describe_command(struct feature_set *set, char *const *words);

/* Copies the features that stay true in a rewritten copy of the recording. */
void feature_set_copy(struct feature_set *set, const struct perf_info *info);

void perf_attr_write(const struct perf_event_attr *attr, struct out *out);
/* An entry of the build id table, which is also a record. */
void perf_file_id_write(const struct perf_file_id *file, struct out *out);
