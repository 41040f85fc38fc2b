#include "base/pool.h"

#include "base/file.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct run {
    pool_task *task;
    void *context;
    size_t count;
    atomic_size_t next_index;
    atomic_uint next_worker;
};

unsigned pool_default_jobs(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return errno == EINVAL ? POOL_MAX_JOBS : 1;
    return (unsigned)MIN(CPU_COUNT(&allowed), POOL_MAX_JOBS);
}

static void *work(void *argument)
{
    struct run *run = argument;
    unsigned worker = atomic_fetch_add(&run->next_worker, 1);
    for (size_t index; (index = atomic_fetch_add(&run->next_index, 1)) < run->count;)
        run->task(run->context, index, worker);
    return NULL;
}

void pool_run(unsigned jobs, size_t count, pool_task *task, void *context)
{
    struct run run = {.task = task, .context = context, .count = count};
    pthread_t threads[POOL_MAX_JOBS];
    size_t wanted = MIN(MIN((size_t)jobs, count), (size_t)POOL_MAX_JOBS);
    size_t started = 0;
    /* If a thread cannot start, the others do its share. */
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, &run) == 0)
        started++;
    work(&run);
    while (started)
        pthread_join(threads[--started], NULL);
}

struct ordered_run {
    pool_format_task *task;
    void *context;
    struct out *out;
    struct out *pieces; /* one per worker */
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    size_t turn;
    atomic_bool write_failed;
};

static void format_in_turn(void *context, size_t index, unsigned worker)
{
    struct ordered_run *run = context;
    struct out *piece = &run->pieces[worker];
    struct out *out = run->out;
    piece->size = 0;
    if (!run->write_failed)
        run->task(run->context, index, worker, piece);

    pthread_mutex_lock(&run->lock);
    while (run->turn != index)
        pthread_cond_wait(&run->turn_changed, &run->lock);
    if (!out->name) {
        out_bytes(out, piece->data, piece->size);
    } else if (!out->write_errno && !file_write_all(out->fd, piece->data, piece->size)) {
        out->write_errno = errno;
        run->write_failed = true;
    }
    run->turn++;
    pthread_cond_broadcast(&run->turn_changed);
    pthread_mutex_unlock(&run->lock);
}

void pool_format(unsigned jobs, size_t count, pool_format_task *task, void *context,
                 struct out *out)
{
    struct ordered_run run = {
        .task = task,
        .context = context,
        .out = out,
        .pieces = xcalloc(jobs, sizeof *run.pieces),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
    };
    out_flush(out);
    pool_run(jobs, count, format_in_turn, &run);
    for (unsigned i = 0; i < jobs; i++)
        out_deinit(&run.pieces[i]);
    free(run.pieces);
}
