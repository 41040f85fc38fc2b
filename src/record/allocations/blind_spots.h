/* Tells the user which allocations a recording cannot have. */
#pragma once

#include "base/warnings.h"
#include "process/address_space.h"

/* What was heard from the agents in one process. */
struct agent_signs {
    bool has_started, is_bypassed;
};

/* Call when a launched or attached process has ended, or at the end. `name` is its command's. */
void blind_spots_explain(const struct address_space *space, const char *name,
                         struct agent_signs signs, bool was_attached, struct warnings *warnings);
