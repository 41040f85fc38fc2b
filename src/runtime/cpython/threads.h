/*
 * Finds the frames of a sampled thread. CPython lists a PyThreadState for each thread and
 * interpreter. Searching those lists is slow, so what was found is kept, and checked at each use.
 */
#pragma once

#include "runtime/cpython/build.h"
#include "runtime/cpython/code.h"

/* Zeroed, but for `process` and `mirror`. */
struct cpython_threads {
    const struct runtime_process *process;
    struct mirror *mirror;
    struct map known;             /* by tid */
    struct mirror_forecast lists; /* for a search */
    enum { NAMESPACE_UNKNOWN, NAMESPACE_OURS, NAMESPACE_INNER } pid_namespace;
};

void cpython_threads_deinit(struct cpython_threads *threads);

/*
 * Begins the mirror anew and replaces `frames`. There are none for a thread that runs no Python.
 * False if they cannot be read.
 */
bool cpython_threads_read_frames(struct cpython_threads *threads,
                                 const struct sampled_thread *thread,
                                 struct cpython_frames *frames);
