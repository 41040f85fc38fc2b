/* Opens the dump and the map of a live process without leaving its root, also once it has gone. */
#pragma once

#include "process/timeline.h"

/* How a process sees the file system. */
struct process_view {
    uint32_t pid;
    uint32_t inner_pid; /* in its own PID namespace */
    uint32_t uid;
    int root;      /* AT_FDCWD if unknown, and then ours is tried */
    int tmp;       /* Held, since a container's mounts come apart when it ends. -1 if unknown. */
    uint64_t born; /* by the wall clock, or 0 */
    uint64_t clock_offset; /* of its time namespace */
    bool is_own;           /* Otherwise the process had gone, and this is an ancestor's view. */
};

/* `parents` maps a pid to its parent's. */
void process_view_init(struct process_view *view, uint32_t pid, const struct map *parents);
void process_view_deinit(struct process_view *view);

/* These give a descriptor, or -1. */
int process_view_open_dump(const struct process_view *view, const struct jit_marker *marker,
                           struct error *error);
/* A map last written before `not_before`, by the wall clock, is an earlier process's. */
int process_view_open_map(struct process_view *view, const char *path, uint64_t not_before);
