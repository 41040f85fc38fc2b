/* Opens a list of events on a target, stepping down where the kernel refuses. */
#pragma once

#include "kernel/event_list.h"

/* Every event is opened on every pair of thread and CPU. No threads, or no CPUs, means any. */
struct event_target {
    struct u32s tids;
    struct u32s cpus;
};

struct event_fd {
    int fd;
    int tid, cpu; /* or -1 */
    uint32_t event;
    uint64_t id;
};

struct open_events {
    VEC_MEMBERS(struct event_fd);
};

/*
 * Appends the descriptors to `opened`; a thread that has gone is skipped. A refusal's message
 * names its cause and the cure, and leaves `opened` as it was.
 */
bool events_open(struct event_list *list, const struct event_target *target,
                 struct open_events *opened, struct error *error);
void events_close(struct open_events *opened);

void events_enable(const struct open_events *opened, bool enable);
