/* Spreading independent pieces of work over the cores. */
#pragma once

#include "base/out.h"

enum { POOL_MAX_JOBS = 256 };

/* The number of CPUs that this process may run on. */
unsigned pool_default_jobs(void);

/*
 * Calls `task` for each index below `count` on up to `jobs` threads, the caller's included, and
 * returns when all are done. Indexes are handed out in rising order. `worker` is below `jobs`, and
 * is for per-thread state.
 */
typedef void pool_task(void *context, size_t index, unsigned worker);
void pool_run(unsigned jobs, size_t count, pool_task *task, void *context);

/*
 * As pool_run, where the results are taken one at a time and in index order, while later ones are
 * being made. A result lies in the caller's buffer number `slot`, which is below `slots`.
 */
struct pool_order {
    void (*make)(void *context, size_t index, unsigned worker, unsigned slot);
    void (*take)(void *context, unsigned slot);
    void *context;
    unsigned slots;
};
void pool_run_ordered(unsigned jobs, size_t count, const struct pool_order *order);

/* As pool_run, where each call formats one piece; the pieces reach `out` in index order. */
typedef void pool_format_task(void *context, size_t index, unsigned worker, struct out *piece);
void pool_format(unsigned jobs, size_t count, pool_format_task *task, void *context,
                 struct out *out);
