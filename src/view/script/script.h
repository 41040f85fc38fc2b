/* Every sample in time order, in the text form of `perf script`. */
#pragma once

#include "profile/profile.h"
#include "view/script/options.h"

/* It outlives the profiles of a stream, which it is given one after another. */
struct script;

struct script *script_create(const struct script_options *options);
void script_destroy(struct script *script);

/* `profile` is of one recording, and has `samples`. */
bool script_write(struct script *script, const struct profile *profile, struct out *out,
                  struct error *error);
