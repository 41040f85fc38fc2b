/* What `top` and the browser share. */
#pragma once

#include "base/out.h"

/* The browser's keys change `paused` and `zero`. */
struct browser_live {
    bool paused;
    bool zero;         /* Each refresh shows only what is new. */
    double seconds;    /* what the profile spans */
    struct out output; /* the end of what the command has written */
};
