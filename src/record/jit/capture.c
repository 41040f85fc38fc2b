#include "record/jit/capture.h"

#include "jit/dump/dump.h"
#include "jit/perf_map.h"
#include "record/jit/clock.h"
#include "record/jit/files.h"
#include "record/jit/notes.h"
#include "record/launch/switches.h"
#include "runtime/registry.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long after its end a process's last samples may still be noted. */
#define LINGER_NS NS_PER_SECOND

/* What was read of sampled functions is dropped after this many, and read again where needed. */
enum { CACHED_FUNCTIONS = 256 };

struct followed_dump {
    struct jit_dump *dump;
    uint64_t device, inode;
    bool warned_of_clock;
};

/* An address space that runs generated code. */
struct watched {
    struct address_space *space;
    struct watched *parent;
    unsigned children;
    struct jit_file_owner owner;
    size_t markers_seen;
    VEC(struct followed_dump) dumps;
    struct perf_map *map;
    struct jit_notes notes;
    size_t entries_seen[JIT_LAYER_COUNT];
    size_t functions_dropped; /* of those that were embedded */
};

struct attachment {
    const struct runtime_attach *ops;
    void *state;
};

struct jit_capture {
    struct timeline *timeline;
    struct image_store *images;
    struct warnings *warnings;
    struct runtime_switches *switches;
    VEC(struct attachment) attachments;
    struct jit_clock clock;
    struct map parents;            /* from a pid to its parent's */
    VEC(struct watched *) watched; /* A parent precedes its children. */
    struct map watched_by_space;
    bool changed; /* since the last poll */
};

struct jit_capture *jit_capture_create(struct timeline *timeline, struct image_store *images,
                                       struct runtime_switches *switches, clockid_t clock,
                                       struct warnings *warnings)
{
    struct jit_capture *capture = xmalloc(sizeof *capture);
    *capture = (struct jit_capture){timeline, images, warnings, switches};
    jit_clock_init(&capture->clock, clock);
    return capture;
}

static void watched_destroy(struct watched *watched)
{
    jit_file_owner_deinit(&watched->owner);
    vec_deinit(&watched->dumps);
    jit_notes_deinit(&watched->notes);
    free(watched);
}

void jit_capture_destroy(struct jit_capture *capture)
{
    if (!capture)
        return;
    vec_for_each (attachment, &capture->attachments)
        attachment->ops->stop(attachment->state);
    vec_for_each (watched, &capture->watched)
        watched_destroy(*watched);
    vec_deinit(&capture->attachments);
    vec_deinit(&capture->watched);
    map_deinit(&capture->parents);
    map_deinit(&capture->watched_by_space);
    free(capture);
}

static struct watched *find_watched(const struct jit_capture *capture,
                                    const struct address_space *space)
{
    return space ? map_get_pointer(&capture->watched_by_space, space->id) : NULL;
}

static struct watched *watch(struct jit_capture *capture, struct address_space *space)
{
    struct watched *watched = find_watched(capture, space);
    if (watched)
        return watched;
    watched = xmalloc(sizeof *watched);
    *watched = (struct watched){space, find_watched(capture, space->parent)};
    if (watched->parent)
        watched->parent->children++;
    space->holders++;
    jit_file_owner_init(&watched->owner, space->pid, &capture->parents);
    vec_push(&capture->watched, watched);
    map_set_pointer(&capture->watched_by_space, space->id, watched);
    return watched;
}

static void open_dump(struct jit_capture *capture, struct watched *watched,
                      const struct jit_marker *marker)
{
    struct error error;
    int fd = jit_file_owner_open_dump(&watched->owner, marker, &error);
    if (fd < 0) {
        warnings_add(capture->warnings,
                     "a jitdump of process %u is missing, so its code has no names: %s",
                     watched->space->pid, error.message);
        return;
    }
    struct stat status = {0};
    fstat(fd, &status);
    vec_for_each (known, &watched->dumps) {
        if (known->device == status.st_dev && known->inode == status.st_ino) {
            close(fd);
            return;
        }
    }
    runtime_switches_saw_dump(capture->switches, watched->space->pid,
                              jit_file_owner_root(&watched->owner), marker->path);
    struct jit_dump *dump = jit_dump_create(marker->path, jit_input_follow(fd), capture->warnings);
    image_store_adopt(capture->images, jit_dump_image(dump));
    vec_push(&watched->dumps, (struct followed_dump){dump, status.st_dev, status.st_ino});
}

static void open_new_dumps(struct jit_capture *capture, struct watched *watched)
{
    while (watched->markers_seen < watched->space->markers.count)
        open_dump(capture, watched, &watched->space->markers.items[watched->markers_seen++]);
}

static uint64_t sample_clock_now(const struct jit_capture *capture)
{
    return jit_clock_convert(&capture->clock, monotonic_ns(), false);
}

static bool was_replaced(const struct jit_capture *capture, const struct address_space *space)
{
    return timeline_find_space(capture->timeline, space->pid, UINT64_MAX, NULL) != space;
}

static void open_map(struct jit_capture *capture, struct watched *watched)
{
    const struct address_space *space = watched->space;
    if (watched->map || was_replaced(capture, space))
        return;
    uint64_t started = clock_ns(CLOCK_REALTIME) - (sample_clock_now(capture) - space->start_time);
    AUTO_FREE char *path = NULL;
    int fd = jit_file_owner_open_map(
        &watched->owner, space->start_time ? started : watched->owner.birth_time, &path);
    if (fd < 0)
        return;
    watched->map = perf_map_create(path, jit_input_follow(fd), capture->warnings);
    image_store_adopt(capture->images, perf_map_image(watched->map));
}

void jit_capture_attach(struct jit_capture *capture, uint32_t pid)
{
    struct address_space *space = timeline_find_space(capture->timeline, pid, UINT64_MAX, NULL);
    if (!space)
        return;
    /* Each is asked, since a process that is just starting may not have mapped its runtime yet. */
    runtime_for_each (runtime) {
        const struct runtime_attach *ops = runtime->attach;
        void *state = ops ? ops->start(pid, runtime_switches_are_requested(capture->switches),
                                       capture->warnings)
                          : NULL;
        if (!state)
            continue;
        vec_push(&capture->attachments, (struct attachment){ops, state});
        vec_push(&space->markers, (struct jit_marker){.path = xstrdup(ops->dump_path(state))});
        open_new_dumps(capture, watch(capture, space));
    }
}

void jit_capture_observe(struct jit_capture *capture, const struct perf_sideband *sideband)
{
    bool is_fork =
        sideband->kind == PERF_SIDEBAND_FORK && sideband->pid != sideband->task.parent_pid;
    if (is_fork)
        *map_insert(&capture->parents, sideband->pid, NULL) = sideband->task.parent_pid;
    if (sideband->kind == PERF_SIDEBAND_EXIT && sideband->pid == sideband->tid)
        map_remove(&capture->parents, sideband->pid);
    if (!is_fork && sideband->kind != PERF_SIDEBAND_MMAP)
        return;
    struct address_space *space =
        timeline_find_space(capture->timeline, sideband->pid, UINT64_MAX, NULL);
    if (!space ||
        !(space->anonymous || space->markers.count || find_watched(capture, space->parent)))
        return;
    struct watched *watched = watch(capture, space);
    /* A process may change its root between its first generated code and its dump. */
    if (watched->markers_seen < space->markers.count)
        jit_file_owner_update(&watched->owner);
    open_new_dumps(capture, watched);
}

static void read_dumps(struct jit_capture *capture, struct watched *watched, bool final)
{
    uint64_t now = 0;
    vec_for_each (followed, &watched->dumps) {
        struct jit_placement placement;
        while (jit_dump_next(followed->dump, final, &placement)) {
            bool from_counter = jit_dump_header(followed->dump)->flags & JIT_FLAG_TSC;
            if (!from_counter && placement.time)
                placement.time -= watched->owner.clock_offset;
            placement.time = jit_clock_convert(&capture->clock, placement.time, from_counter);
            if (placement.time > now)
                now = sample_clock_now(capture);
            if (!timeline_place_jit(capture->timeline, watched->space, &placement, now) &&
                !followed->warned_of_clock) {
                followed->warned_of_clock = true;
                jit_dump_warn_of_clock(followed->dump, NULL);
            }
            capture->changed = true;
        }
    }
}

/* A map only fills in what a dump lacks, and that is known once the dump has been flushed. */
static void read_map(struct jit_capture *capture, struct watched *watched, bool last)
{
    if (watched->map && (last || !watched->dumps.count))
        capture->changed |=
            perf_map_read(watched->map, last && watched->space->ended, &watched->space->jit);
}

bool jit_capture_poll(struct jit_capture *capture)
{
    if (capture->watched.count)
        jit_clock_update(&capture->clock);
    vec_for_each (watched, &capture->watched) {
        read_dumps(capture, *watched, false);
        read_map(capture, *watched, false);
    }
    bool changed = capture->changed;
    capture->changed = false;
    return changed;
}

void jit_capture_note(struct jit_capture *capture, struct address_space *space, uint64_t address,
                      uint64_t time)
{
    /* A forked child may be running code that an ancestor had at the time of the fork. */
    for (struct watched *watched = watch(capture, space);
         watched && jit_notes_add(&watched->notes, address, time); watched = watched->parent)
        time = watched->space->start_time;
}

static void embed_space(struct watched *watched, struct perf_writer *writer)
{
    for (enum jit_layer layer = 0; layer < JIT_LAYER_COUNT; layer++) {
        const struct range_history *history = &watched->space->jit.layers[layer];
        for (size_t *seen = &watched->entries_seen[layer]; *seen < history->entries.count; ++*seen)
            jit_notes_revisit(&watched->notes, &history->entries.items[*seen], layer == JIT_TIMED);
    }
    jit_notes_embed(&watched->notes, watched->space, writer);
}

/* With only some threads followed, a process may outlive what we know of it. */
static bool is_over(const struct jit_capture *capture, const struct watched *watched)
{
    const struct address_space *space = watched->space;
    return space->ended && !watched->children &&
           sample_clock_now(capture) > space->end_time + LINGER_NS &&
           (was_replaced(capture, space) || (kill((pid_t)space->pid, 0) != 0 && errno == ESRCH));
}

/* A running process's dump normally ends inside a record, so that is no fault. */
static void conclude(const struct watched *watched, struct perf_writer *writer)
{
    vec_for_each (followed, &watched->dumps) {
        if (watched->space->ended)
            jit_dump_warn(followed->dump);
        if (watched->notes.embedded_entries.count)
            jit_embed_line_bias(jit_dump_image(followed->dump), writer);
    }
    if (watched->map && watched->space->ended)
        perf_map_warn(watched->map);
}

static void trim_caches(struct jit_capture *capture, struct watched *watched)
{
    size_t embedded = watched->notes.embedded_functions.count;
    if (embedded < watched->functions_dropped + CACHED_FUNCTIONS)
        return;
    watched->functions_dropped = embedded;
    vec_for_each (followed, &watched->dumps)
        jit_image_drop_cache(jit_dump_image(followed->dump));
    capture->changed = true;
}

static void release(struct jit_capture *capture, struct watched *watched)
{
    vec_for_each (followed, &watched->dumps)
        jit_image_release(jit_dump_image(followed->dump));
    if (watched->map)
        jit_image_release(perf_map_image(watched->map));
    jit_index_deinit(&watched->space->jit);
    if (watched->parent)
        watched->parent->children--;
    watched->space->holders--;
    map_remove(&capture->watched_by_space, watched->space->id);
    watched_destroy(watched);
    capture->changed = true;
}

void jit_capture_embed(struct jit_capture *capture, struct perf_writer *writer, bool last)
{
    size_t kept = 0;
    for (size_t i = 0; i < capture->watched.count; i++) {
        struct watched *watched = capture->watched.items[i];
        bool over = is_over(capture, watched);
        bool final = last || over;
        if (final || watched->notes.waiting.count)
            open_map(capture, watched);
        read_dumps(capture, watched, final && watched->space->ended);
        read_map(capture, watched, final);
        embed_space(watched, writer);
        trim_caches(capture, watched);
        if (final)
            conclude(watched, writer);
        if (over)
            release(capture, watched);
        else
            capture->watched.items[kept++] = watched;
    }
    capture->watched.count = kept;
}
