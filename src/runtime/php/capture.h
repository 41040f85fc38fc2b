/* What is read of PHP at the moment of a sample. */
#pragma once

#include "runtime/php/functions.h"

/* A snapshot is an array of `struct interpreted_frame`, followed by one of these. */
struct php_snapshot_end {
    /* How many of the frames run on the sampled native stack. The others resumed its fiber. */
    uint32_t own_count;
    bool is_in_fiber;
    bool is_calling_internal;      /* The innermost frame is that of an internal function. */
    struct php_function innermost; /* of the user's functions */
};

void *php_capture_create(struct runtime_process *process);
void php_capture_destroy(void *opaque);

bool php_capture(void *cache, const struct sampled_thread *thread, struct out *snapshot);
