/* Writes a function's unwind rules as .eh_frame_hdr and .eh_frame. */
#pragma once

#include "inject/sampled.h"

/*
 * Replaces function->unwind_data, to lie at function->unwind_distance; its size does not depend on
 * that. The producer's own entries are kept. Where there is none, the rule that our unwinder would
 * follow is written for each sampled place, so that other tools need not guess.
 */
void eh_frame_build(struct sampled_function *function);

/* Where in `unwind_data` the header ends and the frames begin. */
size_t eh_frame_header_size(const struct sampled_function *function);
