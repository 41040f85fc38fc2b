/* What this machine and this user can do, found by trying. Nothing is changed. */
#pragma once

#include "base/arena.h"
#include "os/machine.h"

enum finding_state {
    FINDING_OK,
    FINDING_GAP,  /* Something does not work, or works less well; there is a cure. */
    FINDING_NOTE, /* neither good nor bad */
};

struct finding {
    const char *topic;
    enum finding_state state;
    const char *text;
    const char *cure; /* for a gap; else NULL */
};

/* Set `machine`, and zero the rest. */
struct diagnosis {
    VEC_MEMBERS(struct finding);
    struct arena strings;
    const struct machine *machine;
};

void diagnosis_deinit(struct diagnosis *diagnosis);
void diagnosis_run(struct diagnosis *diagnosis);
