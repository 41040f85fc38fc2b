/*
 * Accounts for all the time of each thread. Context switches say exactly how long it ran, slept and
 * waited for a CPU, and samples and visits say where. The calls below come in order of time, and
 * turn into charges.
 *
 * A wait that is longer than the interval between visits is sure to be visited, and is charged to
 * its own stack. Shorter ones are sampled: a visit hits each with a chance in proportion to its
 * length, and is charged with all the short waits since the previous such hit. In the same way, a
 * sample of the running thread is charged with the time for which it was preempted since the last.
 */
#pragma once

#include "perfdata/wait.h"
#include "record/capture/kept_stack.h"
#include "record/capture/visit.h"
#include "record/capture/vouch.h"

/* The thread spent `amount` nanoseconds in this state, up to `time`. */
struct charge {
    uint32_t pid, tid;
    uint64_t time, amount;
    struct wait_details details; /* without the waker's name */
    /* These are references, or NULL where the stack is unknown. */
    struct kept_stack *stack, *waker_stack;
    bool is_unsampled;      /* It has no stack because nothing tried to read one. */
    bool has_kernel_frames; /* Those of `stack` apply. */
};

struct ledger_options {
    uint64_t tick_ns;  /* between two visits, unless they say otherwise */
    uint64_t piece_ns; /* A wait that goes on is charged whenever it has grown by this much. */
    bool follows_all;  /* Otherwise only threads that are visited or sampled are accounted for, */
    bool follows_children; /* and perhaps those that they start. */
    bool has_timer;        /* The samples' periods are running time, which is to be made exact. */
    bool timer_sees_kernel;
    bool sees_all_wakers; /* A wait that no thread is seen to end was ended by an interrupt. */
};

/* With its options set, a zeroed one is ready, and stopped. */
struct ledger {
    struct ledger_options options;
    /* The results, which the caller takes away. */
    VEC(struct charge) charges;
    struct thread_ids requests; /* the threads to visit */

    struct map accounts; /* by thread id */
    bool is_started;
    uint64_t started_at;
    uint64_t wakers_since; /* 0 while wake-ups are not recorded */
};

void ledger_deinit(struct ledger *ledger);

/* Releases the stacks of the charges, and removes those. */
void ledger_clear_charges(struct ledger *ledger);

/* Only the time between these two is charged. */
void ledger_start(struct ledger *ledger, uint64_t time);
void ledger_stop(struct ledger *ledger, uint64_t time);

void ledger_record_wakers(struct ledger *ledger, uint64_t time, bool are_recorded);

/* For the records of forks, execs and exits. Others are ignored. */
void ledger_add_sideband(struct ledger *ledger, const struct perf_sideband *sideband);
void ledger_add_switch(struct ledger *ledger, const struct thread_switch *next);

/* These give a stack that the caller is to fill, or NULL if it is not needed. */
struct kept_stack *ledger_add_visit(struct ledger *ledger, const struct visit *visit);
struct kept_stack *ledger_add_wakeup(struct ledger *ledger, const struct perf_sample *waker,
                                     uint32_t woken_tid);
/* With `is_timer`, the sample's period may change. */
struct kept_stack *ledger_add_sample(struct ledger *ledger, struct perf_sample *sample,
                                     bool is_timer);

/*
 * Call a few times a second, once all stacks are filled. Charges what has become due by `time`, and
 * gives the earliest time that a later charge may have.
 */
uint64_t ledger_review(struct ledger *ledger, uint64_t time);
