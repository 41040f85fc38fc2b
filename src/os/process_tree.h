/* The descendants of running processes, and the CPU time that they have used. */
#pragma once

#include "base/vec.h"

/* In steps of a clock tick. */
struct cpu_time {
    uint64_t user_ns, kernel_ns;
};

struct process_usage {
    uint32_t pid, parent_pid;
    uint64_t start_ticks; /* With the pid, this tells it from a later process. */
    struct cpu_time cpu;  /* of its own threads */
};

struct process_usages {
    VEC_MEMBERS(struct process_usage);
};

/* False if there is no such process, or only its zombie. */
bool process_usage_read(uint32_t pid, struct process_usage *usage);

/* The CPU time that these have used since they were read. False if some have ended, and so are
 * left out. */
bool process_usages_time_since(const struct process_usages *earlier, struct cpu_time *used);

/* Appends the descendants of `pids`, parents first. We and our own descendants are left out. */
void process_tree_list_descendants(const struct u32s *pids, struct process_usages *descendants);
