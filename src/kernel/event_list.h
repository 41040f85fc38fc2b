/* Events as the user names them, parsed into attrs. One parser serves stat, record and top. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <linux/perf_event.h>

struct event {
    char *name;
    /* The parser sets what the text says. The command adds the rest before opening, and opening
     * leaves what the kernel accepted. */
    struct perf_event_attr attr;
    uint32_t leader;     /* index of its group's leader; its own if it is in no group */
    bool has_period;     /* The text gave a period or a frequency. */
    bool has_no_inherit; /* The text said no-inherit. */
    bool is_default;     /* Not the user's choice: cycles may become cpu-clock. */
    bool user_only_fallback, clock_fallback; /* how opening stepped down */
};

struct event_list {
    VEC_MEMBERS(struct event);
};

void event_list_deinit(struct event_list *list);

/* Appends the events of one -e argument. */
bool event_list_parse(struct event_list *list, const char *text, struct error *error);
