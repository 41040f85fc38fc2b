/* Opens a list of events on a target, and falls back to less where the kernel refuses. */
#pragma once

#include "events/syntax/event_list.h"

/*
 * Every event is opened on every pair of thread and CPU. No threads, or no CPUs, means any. An
 * event is limited to the CPUs of its PMU, and to its cgroup.
 */
struct event_target {
    struct u32s tids;
    struct u32s cpus;
};

void event_target_deinit(struct event_target *target);

struct event_fd {
    int fd;
    int tid, cpu; /* or -1 */
    uint32_t event;
    uint64_t id;
    bool is_member; /* of a group that another descriptor leads */
};

struct open_events {
    VEC_MEMBERS(struct event_fd);
};

/*
 * Appends the descriptors to `opened`, event by event; a thread that has gone is skipped, so there
 * may be none. A refusal's message names its cause and the cure, and leaves `opened` as it was.
 *
 * The first call may change an event's attr, name and leader, and marks the event with what it
 * did, so describe the events to others only afterwards. Later calls, for new threads, change
 * nothing. A member of a group has `disabled` cleared: it follows its leader. The soft limit of
 * descriptors is raised if need be.
 */
bool events_open(struct event_list *list, const struct event_target *target,
                 struct open_events *opened, struct error *error);
void events_close(struct open_events *opened);

void events_enable(const struct open_events *opened, bool enable);

/* Returns a line about opened events that can never occur, or NULL. The caller frees it. */
char *events_describe_impossible(const struct event_list *list);

/* Returns one line that lists the fallbacks taken, or NULL if none was. The caller frees it. */
char *events_describe_fallbacks(const struct event_list *list);
