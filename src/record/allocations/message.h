/* Finds an agent's message in a sample. See record/source/alloc_message.h. */
#pragma once

#include "perfdata/records.h"
#include "record/source/alloc_message.h"

/* False if it has no sound message with this key, as when something else has read the bell. */
bool alloc_message_decode(const struct perf_event_attr *attr, const struct perf_sample *sample,
                          uint64_t key, struct alloc_message *message);
