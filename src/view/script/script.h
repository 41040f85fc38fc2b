/* Every sample in time order, in the text form of `perf script`. */
#pragma once

#include "profile/profile.h"
#include "view/script/fields.h"

struct script_options {
    struct script_fields fields;
    bool nanoseconds;
    bool relative_time, delta_time; /* since the first sample; since the one before */
    bool full_source_path;
    bool show_cut, demangle;
    uint64_t max_stack; /* 0 for no limit */
    bool show_tasks, show_mmaps, show_switches, show_lost;
};

/* It outlives the profiles of a stream, which it is given one after another. */
struct script;

struct script *script_create(const struct script_options *options);
void script_destroy(struct script *script);

/* `profile` is of one recording, and has `samples`. */
bool script_write(struct script *script, const struct profile *profile, struct out *out,
                  struct error *error);
