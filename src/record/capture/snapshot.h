/* What is read of a target at the moment of one sample. */
#pragma once

#include "perfdata/records.h"
#include "record/capture/target.h"

/* A thread that was stopped this soon after its sample counts as not having moved. */
#define SNAPSHOT_PROMPT_NS UINT64_C(100000)
/* Nothing is read for a sample that is older than this. */
#define SNAPSHOT_TOO_LATE_NS (20 * NS_PER_MS)

struct stack_piece {
    uint64_t address;
    struct out bytes; /* empty if it was not read */
};

struct snapshot {
    struct capture_target *target; /* a reference */
    uint32_t tid;
    uint64_t sample_time, read_start, read_end; /* all by the samples' clock */
    int failure;                                /* see `struct process_memory` */
    /* It was sampled in a system call, and its stack is still byte for byte as it was copied. */
    bool in_same_call;
    bool vouched; /* See record/capture/vouch.h. */

    struct stack_piece stack;        /* the kernel's copy, and what lies beyond it */
    struct stack_piece under_signal; /* the ordinary stack of a thread that is on a signal stack */
    bool captured[TARGET_MAX_RUNTIMES];
    struct out frames[TARGET_MAX_RUNTIMES]; /* from the `capture` of each runtime */
};

/* False if the sample has no 64-bit user registers. `memory` is left NULL. */
bool sampled_thread_init(struct sampled_thread *thread, const struct perf_event_attr *attr,
                         const struct perf_sample *sample);
bool sampled_thread_is_in_system_call(const struct sampled_thread *thread);

/*
 * NULL if the sample needs none. `is_late` is whether more than SNAPSHOT_PROMPT_NS have passed
 * since it was taken. The caller sets the times of the read.
 */
struct snapshot *snapshot_take(struct capture_target *target, const struct perf_event_attr *attr,
                               const struct perf_sample *sample, bool is_late);
void snapshot_destroy(struct snapshot *snapshot);

/* The memory that it takes, roughly. */
size_t snapshot_size(const struct snapshot *snapshot);

static inline struct bytes stack_piece_bytes(const struct stack_piece *piece)
{
    return (struct bytes){.data = (const uint8_t *)piece->bytes.data, .size = piece->bytes.size};
}
