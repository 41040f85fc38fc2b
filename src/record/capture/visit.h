/*
 * One look at a thread that may be waiting. The kernel takes no sample of such a thread, but /proc
 * gives its stack pointer and instruction pointer, and its stack stays as it is while it waits.
 * Whether it did wait throughout is decided later, from the records of context switches.
 */
#pragma once

#include "record/capture/sample_clock.h"
#include "record/capture/snapshot.h"
#include "record/capture/targets.h"

enum visit_outcome {
    VISIT_BLOCKED, /* It was waiting, and has been read. */
    VISIT_RUNNING, /* It was on a CPU, or waiting for one. */
    VISIT_DENIED,
    VISIT_GONE, /* It has ended, or is a kernel thread. */
};

#define RUN_DELAY_UNKNOWN UINT64_MAX

struct visit {
    uint32_t pid, tid;
    enum visit_outcome outcome;
    uint64_t start, end; /* of reading its registers, its stack and its runtimes' frames */
    uint64_t interval;   /* between the visits to a busy thread, at this time */
    uint64_t run_delay;  /* all the time that it has ever waited for a CPU */

    /* The rest is for VISIT_BLOCKED. */
    bool is_uninterruptible;
    struct perf_sample sample; /* It points to `regs` and `stack`. */
    uint64_t regs[ARCH_SYSTEM_CALL_ARGUMENTS + 2];
    struct out stack;
    struct snapshot *snapshot; /* or NULL */
    struct out kernel_stack;   /* the text of /proc/PID/stack, or empty */
    uint64_t kernel_end;       /* of reading that */
};

struct visits {
    VEC_MEMBERS(struct visit *);
};

struct thread_id {
    uint32_t pid, tid;
};

struct thread_ids {
    VEC_MEMBERS(struct thread_id);
};

/* All pointers are borrowed. */
struct visit_options {
    struct sample_clock clock;
    const struct perf_events *events;
    uint32_t event; /* whose attr describes `sample` */
    struct capture_targets *targets;
    bool reads_kernel_stack;
};

/* What the attr of that event must have as `sample_regs_user`. */
uint64_t visit_register_mask(void);

/* A thorough visit reads as much of the stack as there can be, and not only the usual part. */
struct visit *visit_thread(const struct visit_options *options, uint32_t pid, uint32_t tid,
                           bool is_thorough);
void visit_destroy(struct visit *visit);
