/*
 * The passes that make a profile, and what they hand each other:
 *
 *   collect   in parallel: samples to interned locations, stacks and entries
 *   order     renumbers locations and threads, so that nothing depends on the threads' timing
 *   name      each distinct location to its symbol, inline frames and line
 *   stack     in parallel: the interned stacks to the profile's, marked if they are cut
 *   conclude  filters by name, sums, and says what could not be known
 */
#pragma once

#include "profile/build/entry_set.h"
#include "profile/build/filter.h"
#include "profile/build/location_table.h"
#include "profile/input/recording.h"

#include <pthread.h>

struct thread_key {
    const char *comm, *process_comm; /* or NULL */
    uint32_t pid, tid;
    uint64_t recording;
};

/* A stack's key is this word and then its locations. */
enum stack_status {
    STACK_WHOLE,
    STACK_CUT,
    STACK_UNVERIFIED, /* The kernel followed frame pointers, and does not say why it stopped. */
    STACK_AT_LIMIT,   /* Likewise, and it is as long as the kernel allows. */
};

struct builder {
    struct profile *profile;
    struct filter filter;
    VEC(struct recording *) recordings;
    bool is_whole_input;

    VEC(struct image *) images; /* by location_key.image */

    /* The workers fill these two, so their ids depend on timing. */
    struct location_table *locations;
    struct interner threads;
    pthread_mutex_t threads_lock;

    /* These two are filled in the input's order. Without stacks there are none here, and an
     * entry's stack is its location's id. */
    struct interner stacks;
    struct entry_set entries; /* which become the profile's */

    uint32_t *location_ids; /* from those in `locations` to the profile's */
};

/* Adds the samples of the recording's current batch. */
void builder_collect(struct builder *builder, struct recording *recording);
void builder_order(struct builder *builder);
void builder_name(struct builder *builder);
void builder_stack(struct builder *builder);
void builder_summarize(struct builder *builder);
