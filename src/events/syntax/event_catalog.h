/* Every event name that a machine has. */
#pragma once

#include "base/arena.h"
#include "events/syntax/event_list.h"

enum event_kind {
    EVENT_HARDWARE,
    EVENT_SOFTWARE,
    EVENT_TOOL,
    EVENT_CACHE,
    EVENT_PMU,
    EVENT_VENDOR,
    EVENT_TRACEPOINT,
    EVENT_KIND_COUNT,
};

struct catalog_entry {
    enum event_kind kind;
    const char *name;
    const char *alias, *pmu, *description, *encoding, *unit; /* each may be NULL */
    double scale;
};

struct event_catalog {
    VEC_MEMBERS(struct catalog_entry);
    struct arena strings;
    const struct machine *machine;
    bool with_unsupported;           /* Keep generic events without asking the kernel. */
    const char *missing_tracepoints; /* why they could not be listed, or NULL */
};

void event_catalog_deinit(struct event_catalog *catalog);
void event_catalog_add(struct event_catalog *catalog, enum event_kind kind);

/* Whether the kernel knows the event, whether or not this user may open it. */
bool machine_has_event(const struct machine *machine, uint32_t type, uint64_t config);
