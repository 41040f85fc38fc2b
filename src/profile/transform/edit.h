/* The changes to a profile that the steps of the transform have in common. */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/* Adds a location that stands for no code, and gives its id. The names must be constants. */
uint32_t profile_add_placeholder(struct profile *profile, const char *name, const char *dso);

/*
 * A symbol for `function` where it is inlined into the code of symbol `outer`. `known` remembers
 * those that earlier calls added.
 */
uint32_t profile_get_inlined_symbol(struct profile *profile, struct map *known, uint32_t outer,
                                    uint32_t function);

/*
 * Appends the locations of new stack number `id` to `locations`, at least one, the innermost first.
 * Gives whether that stack is cut. Any threads call this at once.
 */
typedef bool stack_maker(const void *context, uint32_t id, struct u32s *locations);

/* Replaces all stacks by `count` new ones. The old ones can be read until it returns. */
void profile_replace_stacks(struct profile *profile, size_t count, stack_maker *make,
                            const void *context);
