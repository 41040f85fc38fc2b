/* The latest pieces of a live stream, and one profile that sums them. */
#pragma once

#include "profile/profile.h"

struct window_piece {
    struct profile *profile;
    uint64_t start, end; /* when it was being collected, on any one clock */
};

/* A zeroed one is empty. It and its sums must go before the stream does. */
struct profile_window {
    VEC(struct window_piece) pieces; /* the oldest first */
};

void profile_window_deinit(struct profile_window *window);

/* Takes over the piece's profile. */
void profile_window_add(struct profile_window *window, struct window_piece piece);

/* Drops the pieces that ended by `time`, but never the last. */
void profile_window_drop_before(struct profile_window *window, uint64_t time);

/* The window must not be empty. The sum has no `samples`, and may outlive the pieces. */
struct profile *profile_window_sum(const struct profile_window *window);
