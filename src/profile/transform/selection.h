/*
 * Chooses samples by the names in their stacks.
 *
 * --focus and --ignore test every frame, also one that the transform hides. --dsos and --symbols
 * test the sampled function, both as it was recorded and as it is shown. --symbols also tests the
 * interpreted function on whose behalf the sampled code runs.
 */
#pragma once

#include "profile/transform/function_pattern.h"

struct selection {
    struct function_matches focused, ignored;
    uint8_t *entry_marks; /* NULL if there is no filter */
};

/* Looks at the stacks before they are rewritten. */
void selection_init(struct selection *selection, const struct profile *profile);
void selection_deinit(struct selection *selection);

/* Looks at the functions that are now shown as sampled, and drops the entries that fail. */
void selection_apply(struct selection *selection, struct profile *profile);
