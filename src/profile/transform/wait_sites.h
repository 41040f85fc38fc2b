/*
 * Tells from the stack of each wait which function of the program waits, what it has called to do
 * so, and whether this is a wait that its runtime has a name for.
 */
#pragma once

#include "profile/transform/owners.h"

/* For a stack of waits. */
struct wait_site {
    /* How many frames, from the root, lead to the function that waits. The program's view shows no
     * others. 0 if no such function is known. */
    uint32_t program_frames;
    bool keeps_leaf; /* It also shows the leaf, which is the wait's name. */
};

struct wait_sites {
    VEC_MEMBERS(struct wait_site); /* by stack; empty if there are no waits */
};

/* Adds a leaf to the stacks of waits that have a name, and completes the profile's `waits`. */
void wait_sites_find(struct wait_sites *sites, struct profile *profile, struct code_owners *owners);
