/* Says in a view's heading which frames it shows, and how to get the others. */
#pragma once

#include "profile/profile.h"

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
