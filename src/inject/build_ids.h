/* Copies a recording's table of build ids, and finds those that it lacks. */
#pragma once

#include "perfdata/write/writer.h"
#include "profile/input/recording.h"

struct build_id_options {
    bool sampled;  /* of the files that samples or their call chains lie in */
    bool all;      /* of all mapped files */
    bool replaces; /* With either, the recording's own list is dropped, except for the vDSO. */
    struct file_ids {
        VEC_MEMBERS(struct perf_file_id);
    } known;            /* These are taken in place of the files' own. */
    struct arena paths; /* of those */
    bool verbose;
};

void build_id_options_deinit(struct build_id_options *options);

/* Takes "ID PATH[,ID PATH...]". */
bool build_id_options_add_known(struct build_id_options *options, const char *text,
                                struct error *error);

/* Fills the writer's table. A file that has changed since the recording gets a warning. */
void build_ids_add(struct recording *recording, const struct build_id_options *options,
                   struct perf_writer *writer);
