/* The events of a recording, and how to tell which of them a record belongs to. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "perfdata/format.h"

/* Where an event's fixed fields lie. 0 stands for a field that is absent. */
struct perf_layout {
    uint8_t id, ip, tid, time, addr, cpu, period; /* from the start of a sample */
    uint8_t fixed_size;                           /* where a sample's variable fields begin */
    /* back from the end of any other record */
    uint8_t trailer_id, trailer_tid, trailer_time, trailer_cpu;
    uint8_t trailer_size;
};

struct perf_event {
    struct perf_event_attr attr; /* in our byte order, cut or zero-filled to our size */
    char *name;
    struct u64s ids;
    uint32_t leader; /* index of its group's leader; its own if it is in no group */
    struct perf_layout layout;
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
void perf_events_rename(struct perf_events *events, uint32_t event, const char *name);

/* The event of a whole kernel record. NULL if there is none, or for a sample with an unknown id. */
const struct perf_event *perf_events_find(const struct perf_events *events, const uint8_t *record,
                                          struct perf_event_header header);

/* An attr of any size and either byte order. */
struct perf_event_attr perf_attr_decode(struct bytes stored, bool swap);

/* perf's name for the event, such as "cycles:u". The caller frees it. */
char *perf_attr_name(const struct perf_event_attr *attr);
