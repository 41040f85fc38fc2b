#include "runtime/v8/process.h"

struct v8_process *v8_process_create(const struct runtime_process *process)
{
    struct v8_process *v8 = xcalloc(1, sizeof *v8);
    v8->process = process;
    v8_describer_init(&v8->describer, process);
    pthread_mutex_init(&v8->lock, NULL);
    return v8;
}

void v8_process_destroy(struct v8_process *process)
{
    struct map_slot pair;
    for (size_t at = 0; map_next(&process->isolates, &at, &pair);)
        v8_isolate_destroy((struct v8_isolate *)(uintptr_t)pair.value);
    map_deinit(&process->isolates);
    v8_describer_deinit(&process->describer);
    pthread_mutex_destroy(&process->lock);
    free(process);
}

struct v8_isolate *v8_process_isolate(struct v8_process *process, uint32_t tid)
{
    pthread_mutex_lock(&process->lock);
    struct v8_isolate *isolate = map_get_pointer(&process->isolates, tid);
    if (!isolate) {
        isolate = v8_isolate_create(v8_build_of(process->process), process->process->bias);
        map_set_pointer(&process->isolates, tid, isolate);
    }
    pthread_mutex_unlock(&process->lock);
    return isolate;
}
