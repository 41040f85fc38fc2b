/* The latest pieces of a live recording, which `top` shows as one profile. */
#pragma once

#include "base/vec.h"

struct profile_piece;

/* A zeroed window is empty, and starts at time 0. Times may be on any one clock. */
struct profile_window {
    VEC(struct profile_piece *) pieces; /* the oldest first */
    struct u64s ends;                   /* when each piece ended, and so the next began */
    uint64_t start;                     /* when the oldest began */
};

void profile_window_deinit(struct profile_window *window);

/* Takes ownership of `piece`. */
void profile_window_add(struct profile_window *window, struct profile_piece *piece, uint64_t end);

/* Drops the pieces that ended by `time`, but never the newest. */
void profile_window_drop_before(struct profile_window *window, uint64_t time);
