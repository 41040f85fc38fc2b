/* A line on standard error for work that takes long, if that is a terminal. */
#pragma once

#include "base/util.h"

#include <pthread.h>
#include <stdatomic.h>

struct progress {
    const char *label; /* NULL if nothing is shown */
    size_t total;
    atomic_size_t done;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool has_ended;
};

/* With a NULL `label` it shows nothing. */
void progress_init(struct progress *progress, const char *label, size_t total);
/* Erases the line. */
void progress_deinit(struct progress *progress);

/* Any thread may call it. */
static inline void progress_step(struct progress *progress)
{
    progress->done++;
}
