/* The events of a recording, and how to tell which of them a record belongs to. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

#include <linux/perf_event.h>

struct perf_event {
    struct perf_event_attr attr; /* in our byte order, cut or zero-filled to our size */
    char *name;
    struct u64s ids;
    uint32_t leader; /* index of its group's leader; its own if it is in no group */
};

/* A zeroed table is empty. */
struct perf_events {
    VEC_MEMBERS(struct perf_event);
    struct map by_id;
    bool swap; /* Records are in the other byte order. */
};

void perf_events_deinit(struct perf_events *events);

/* Gives the new event's index. With a NULL `name`, one is made from `attr`. */
uint32_t perf_events_add(struct perf_events *events, const struct perf_event_attr *attr,
                         const char *name);
void perf_events_add_id(struct perf_events *events, uint32_t event, uint64_t id);
