/*
 * The samples of `record --alloc`. Their periods are bytes, and their raw data is the name of a
 * Java class, or else empty, and a NUL.
 */
#pragma once

#include "perfdata/records.h"

#define ALLOC_EVENT_NAME "alloc-bytes"
#define LIVE_EVENT_NAME "live-bytes"

/* It points into the sample. NULL unless that is of a Java object, and its raw data is sound. */
static inline const char *allocation_class_name(const struct perf_event *event,
                                                const struct perf_sample *sample)
{
    struct bytes raw = sample->raw;
    bool has_name = raw.size && raw.data[0] && memchr(raw.data, '\0', raw.size);
    return has_name && (str_equal(event->name, ALLOC_EVENT_NAME) ||
                        str_equal(event->name, LIVE_EVENT_NAME))
               ? (const char *)raw.data
               : NULL;
}
