/*
 * Builds a profile. Every profile, of files or of a live stream, goes through these passes:
 *
 *   collect    turns samples into distinct locations, stacks and entries, in parallel
 *              (import does that for folded stacks, pprof and jsonl)
 *   order      renumbers locations and threads, so that no id depends on the workers' timing
 *   symbols    finds the symbol and the function of each distinct location
 *   stacks     makes the profile's stacks, and marks those that are cut or unread
 *   frames     finds the inlined functions and the line of each location
 *   summarize  runs the stack transform, sums the totals, and warns of what has no name
 *
 * Each pass has a file of its own, and load.c runs them in this order.
 */
#pragma once

#include "profile/build/entry_set.h"
#include "profile/build/function_set.h"
#include "profile/build/location_table.h"
#include "profile/build/source_cache.h"
#include "profile/build/wait_table.h"
#include "profile/input/recording.h"
#include "profile/transform/filter.h"
#include "profile/transform/owners.h"

#include <pthread.h>

struct thread_key {
    const char *comm, *process_comm; /* or NULL */
    const char *class_name, *cgroup; /* or NULL */
    uint32_t pid, tid;
    uint64_t recording;
};

/* The transform adds a few placeholders, for which no large array should have to be copied. */
enum { SPARE_ITEMS = 64 };

/* A run of the profile's locations in one image, which is looked up in one call. */
struct location_slice {
    struct image *image; /* NULL if nothing is mapped */
    size_t first, count;
};

/* JIT code is cut into slices of about this many. Any other image is best asked only once. */
enum { SLICE_LOCATIONS = 4096 };

/* Free them. */
uint64_t *location_slice_offsets(const struct location_slice *slice, const struct profile *profile);

struct builder {
    struct profile *profile;
    struct filter filter;
    struct number_ranges times; /* what its filters of time come to in the current recording */
    VEC(struct recording *) recordings;
    bool has_waits;
    bool is_whole_input;               /* False for a part of a live stream. */
    struct source_cache *source_cache; /* or NULL */

    VEC(struct image *) images; /* indexed by location_key.image */
    struct map image_indices;   /* from an image to its index there */

    /* The workers fill these three, so their ids depend on timing. */
    struct wait_table waits;
    struct location_table *locations;
    struct interner threads;
    pthread_mutex_t threads_lock;

    /* These two are filled in the order of the input. */
    struct entry_set entries;
    struct interner details; /* of the entries, if the options ask for any */

    uint32_t *location_ids; /* maps an id of `locations` to the profile's id */
    VEC(struct location_slice) slices;
    struct function_set functions;
    struct code_owners owners;
};

/* Adds the recording's events and images, and gives the profile's id for each of its events. */
uint32_t *builder_add_recording(struct builder *builder, struct recording *recording);

/* Adds the recording, and the samples of its current batch. */
void builder_collect(struct builder *builder, struct recording *recording);
/* In its place, for a file of sums. */
void builder_import(struct builder *builder, struct recording *recording);
void builder_order(struct builder *builder);
void builder_find_symbols(struct builder *builder);
void builder_make_stacks(struct builder *builder);
/* With `skips_native`, only JIT code is asked. A second call replaces the frames. */
void builder_find_frames(struct builder *builder, bool skips_native);
void builder_summarize(struct builder *builder);
