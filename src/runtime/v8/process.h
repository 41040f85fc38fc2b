/* What the reader keeps for one Node.js process. Any threads may use it at once. */
#pragma once

#include "runtime/v8/describe.h"
#include "runtime/v8/isolate.h"

struct v8_process {
    const struct runtime_process *process;
    struct v8_describer describer;
    pthread_mutex_t lock;
    struct map isolates; /* by thread id */
};

struct v8_process *v8_process_create(const struct runtime_process *process);
void v8_process_destroy(struct v8_process *process);

/* It lives as long as the process, and stays empty for a thread that runs no JavaScript. */
struct v8_isolate *v8_process_isolate(struct v8_process *process, uint32_t tid);
