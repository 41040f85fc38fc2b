/*
 * The samples of the event "offcpu-time". Each stands for the time from `time - period` to `time`
 * in which its thread did not run. Hotline's own have raw data that says more; docs/file-format.md
 * has its layout.
 */
#pragma once

#include "base/out.h"

#define WAIT_EVENT_NAME "offcpu-time"

/* The function that stands for running time in which no sample could be taken. */
#define WAIT_UNSAMPLED_NAME "[unsampled]"

enum thread_state {
    THREAD_RUNNING,
    THREAD_RUNNABLE, /* It waits for a CPU. */
    THREAD_SLEEPING,
    THREAD_DISK, /* It cannot be interrupted, which mostly means that it waits for a disk. */
    THREAD_STATE_COUNT,
};

enum waker_kind {
    WAKER_UNKNOWN,   /* Wake-ups were not recorded then. */
    WAKER_NONE,      /* The thread was preempted, or the wait had not ended yet. */
    WAKER_INTERRUPT, /* a timer or a device */
    WAKER_THREAD,
    WAKER_KIND_COUNT,
};

struct waker {
    enum waker_kind kind;
    /* For WAKER_THREAD. The mixed stack with this thread and time, if any, is the waker's. */
    uint32_t pid, tid;
    uint64_t time;
    const char *name;
};

struct wait_details {
    enum thread_state state;
    struct waker waker;
};

void wait_details_encode(const struct wait_details *details, struct out *raw);

/* The name points into `raw`. False if that is damaged. */
bool wait_details_decode(struct bytes raw, struct wait_details *details);
