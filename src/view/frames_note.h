/* Says in a view's heading which frames and threads it shows, and how to get the others. */
#pragma once

#include "profile/query/cost.h"

#include <inttypes.h>

/* A sentence; or NULL if every frame is shown and no runtime was sampled. */
static inline const char *view_frames_note(const struct profile *profile)
{
    if (profile->shows_program)
        return "Frames: the program's own functions. '--frames all' shows every frame.";
    if (profile->has_runtime)
        return "Frames: all. '--frames program' shows the program's own functions.";
    return NULL;
}

/* The same as a comment line, or nothing. */
static inline void view_write_frames_note(const struct profile *profile, struct out *out)
{
    const char *note = view_frames_note(profile);
    if (note)
        out_printf(out, "# %s\n", note);
}

/* A comment line if idle time is left out of the event, or nothing. */
static inline void view_write_idle_note(const struct profile *profile, uint32_t event,
                                        struct out *out)
{
    if (!profile->idle.time || !profile->events.items[event].is_wall)
        return;
    out_str(out, "# Left out: ");
    cost_write_amount(COST_NANOSECONDS, profile->idle.time, out);
    out_printf(out, " in which %" PRIu64 " %s idle. '--idle' shows that too.\n",
               profile->idle.threads, profile->idle.threads == 1 ? "thread was" : "threads were");
}
