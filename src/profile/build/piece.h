/*
 * The samples of one batch of a live stream, collected but not yet named. What a function is called
 * depends on which others are in the profile, so pieces are added up first and named afterwards.
 */
#pragma once

#include "profile/build/builder.h"

struct profile_piece;

/* Takes what `builder` has collected from its one recording. */
struct profile_piece *profile_piece_create(struct builder *builder);
void profile_piece_destroy(struct profile_piece *piece);

/* Adds the piece's samples to a builder whose one recording is that of the piece. */
void profile_piece_add_to(const struct profile_piece *piece, struct builder *builder);
