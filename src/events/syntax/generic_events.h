/* The events whose names and numbers are the same on every machine. */
#pragma once

#include "events/syntax/event_list.h"

struct generic_event {
    const char *name;
    const char *alias; /* or NULL */
    uint32_t type;
    uint64_t config;
    const char *description;
    enum event_tool tool;
};

/* Hardware, software and tool events. It ends with a zeroed entry. */
extern const struct generic_event GENERIC_EVENTS[];

/* A cache event is a cache, an operation and a result. */
enum { CACHE_EVENT_COUNT = 7 * 3 * 2 };

/*
 * Gives the name and the config of cache event number `index`. The caller frees the name, which is
 * NULL if that cache has no such operation.
 */
char *cache_event_name(size_t index, uint64_t *config);

/* Appends the event, if `name` is a generic, cache or raw (rNNN) event. */
struct event *generic_event_add(struct event_list *list, const char *name);

/* Whether the counters of a CPU's cores count it. */
bool event_is_generic_hardware(const struct event *event);
