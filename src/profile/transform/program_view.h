/*
 * --frames program. In a process in which functions of a runtime were sampled:
 *
 *   - the runtime's own frames are hidden;
 *   - the system's libraries and the kernel are hidden too, unless native code that is shown calls
 *     them;
 *   - a stack that is left with no frame becomes [runtime], and one that collects garbage or
 *     compiles outside any function of the program becomes [garbage collector] or [JIT compiler].
 *
 * In every process, the frames that start a thread are hidden, and inlined functions stand alone.
 */
#pragma once

#include "profile/transform/wait_sites.h"

/* Whether the view will be applied, and will leave no frame but those of JIT code. */
bool program_view_hides_native_code(struct profile *profile, struct code_owners *owners);

/* False, with no change, if the options leave the choice open and there is nothing to hide. */
bool program_view_apply(struct profile *profile, struct code_owners *owners,
                        const struct wait_sites *sites);
