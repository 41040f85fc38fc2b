/*
 * Processes over time: which name a thread had, and what was mapped where. Sideband records are
 * applied in time order. Any threads may query while none changes it; answers hold for times up to
 * the last record applied.
 */
#pragma once

#include "image/store.h"
#include "jit/index.h"

/* A jitdump's marker mapping. */
struct jit_marker {
    char *path; /* as the process saw it, without " (deleted)" */
    uint64_t start, size;
    uint64_t time;
    uint32_t major, minor;
    uint64_t inode; /* 0 if unknown */
};

/* A process's memory from a fork or exec to the next exec or its end. */
struct address_space {
    uint32_t id; /* dense; in order of creation, but that of a freed one is used again */
    uint32_t pid;
    uint64_t start_time;
    uint64_t end_time;             /* once it has ended */
    bool ended;                    /* by exec or the exit of its last known thread */
    struct address_space *parent;  /* It inherits what this had mapped at `start_time`. */
    struct range_history mappings; /* owner: the image; value: its offset at `start` */
    struct jit_index jit;          /* filled by whoever reads the dumps */
    VEC(struct jit_marker) markers;
    /* Stands for all its executable memory that is no real file; NULL if it mapped none. */
    struct image *anonymous;
    uint32_t holders;              /* It is not freed while its children or others count here. */
    const struct runtime *runtime; /* NULL if it has mapped no file of one */
};

struct timeline;

struct timeline *timeline_create(struct image_store *images);
void timeline_destroy(struct timeline *timeline);

/* Copies what it keeps. Ignores kinds that say nothing about processes. */
void timeline_apply(struct timeline *timeline, const struct perf_sideband *sideband);

/*
 * For a recording without end: frees the processes, threads and names that were gone well before
 * `now`. True if it freed an address space; whatever is cached under their ids must then go.
 */
bool timeline_free_ended(struct timeline *timeline, uint64_t now);

/* NULL if nothing is known of the process. `span` may be NULL; else it is narrowed. */
struct address_space *timeline_find_space(const struct timeline *timeline, uint32_t pid,
                                          uint64_t time, struct time_span *span);
/* NULL if unknown. Equal names are the same pointer. */
const char *timeline_find_comm(const struct timeline *timeline, uint32_t tid, uint64_t time,
                               struct time_span *span);

size_t timeline_space_count(const struct timeline *timeline);
/* NULL if it has been freed. */
struct address_space *timeline_space(const struct timeline *timeline, uint32_t id);

/* Whether a mapping with this path is of memory, and not of a real file. */
bool mapping_is_anonymous(const char *path);

/*
 * Adds a placement from a dump of `space` to the index of the process that wrote it, which may be a
 * forked child. False if its time is impossible: 0, before the process, or well after `now`. It
 * then goes to the layer JIT_UNCLOCKED.
 */
bool timeline_place_jit(const struct timeline *timeline, struct address_space *space,
                        const struct jit_placement *placement, uint64_t now);

/* A place in code. With a NULL image nothing is mapped, and the offset is the address. */
struct place {
    struct image *image;
    uint64_t offset;
};

/* `space` may be NULL. `span` is narrowed to the times that give the same place. */
struct place address_space_locate(const struct address_space *space, uint64_t address,
                                  uint64_t time, struct time_span *span);
struct place timeline_locate_kernel(const struct timeline *timeline, uint64_t address,
                                    uint64_t time, struct time_span *span);
