/* The flags of the stack transform, which all commands that show stacks share. */
#pragma once

#include "base/arena.h"
#include "cli/options.h"
#include "profile/options.h"

struct transform_args {
    enum frame_view frames;
    bool has_frames;
    struct strings focus, ignore, hide;
};

void transform_args_deinit(struct transform_args *args);

option_handler transform_take_frames;

/* clang-format off */
#define TRANSFORM_OPTIONS(args)                                                                    \
    VALUE_OPTION(0, "frames", "VIEW",                                                              \
                 "program: count a runtime's own frames for the functions that it runs, and give " \
                 "inlined functions rows; all: show every frame",                                  \
                 .handler = transform_take_frames, .target = &(args)->frames,                      \
                 .given = &(args)->has_frames),                                                    \
    VALUE_OPTION(0, "focus", "REGEX", "Only samples with a matching function in the stack",        \
                 .strings = &(args)->focus),                                                       \
    VALUE_OPTION(0, "ignore", "REGEX", "Only samples without a matching function in the stack",    \
                 .strings = &(args)->ignore),                                                      \
    VALUE_OPTION(0, "hide", "REGEX", "Leave out matching frames; their cost goes to the caller",   \
                 .strings = &(args)->hide)
/* clang-format on */

/* Fills in the transform's part of `options`, with texts in `arena`. */
void transform_args_resolve(const struct transform_args *args, enum frame_view default_frames,
                            struct profile_options *options, struct arena *arena);
