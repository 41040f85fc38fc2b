/*
 * A thread that starts while we attach may inherit an event and then get the same one again. No
 * order of system calls rules that out, so of the two, only the first to be heard from counts.
 */
#pragma once

#include "base/map.h"
#include "events/open/event_open.h"

/* A zeroed one lets every sample pass. */
struct duplicates {
    struct map slot_by_id; /* A slot is an event on a CPU. */
    uint32_t slot_count;
    struct map id_by_thread_and_slot;
};

void duplicates_init(struct duplicates *duplicates, const struct open_events *events);
void duplicates_deinit(struct duplicates *duplicates);

bool duplicates_should_drop(struct duplicates *duplicates, uint32_t tid, uint64_t id);

/* Call when the thread has ended, and when a new one takes its number. */
void duplicates_remove_thread(struct duplicates *duplicates, uint32_t tid);
