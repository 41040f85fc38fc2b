#include "profile/input/jit_sources.h"

#include "base/file.h"
#include "base/interner.h"
#include "jit/dump/dump.h"
#include "jit/embed.h"
#include "jit/perf_map.h"
#include "perfdata/embedded.h"
#include "profile/input/jit_files.h"
#include "runtime/registry.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* A dump on disk. */
struct dump_feed {
    struct jit_dump *dump;
    struct address_space *space;
    size_t marker;
    int fd; /* until its first record has been checked */
    bool rejected, warned_of_clock;
};

struct map_feed {
    struct perf_map *map;
    struct address_space *space;
};

struct space_state {
    size_t markers_seen;
    bool has_map;
};

struct jit_sources {
    struct jit_file_search search;
    struct timeline *timeline;
    struct image_store *images;
    struct warnings *warnings;
    bool is_ours; /* Hotline recorded it, and has said what was missing. */
    struct jit_embedded embedded;
    VEC(struct space_state) spaces;
    VEC(struct dump_feed) dumps;
    VEC(struct map_feed) maps;
    struct interner opened; /* address space, device and inode of each dump */
};

struct jit_sources *jit_sources_create(const struct perf_info *recording, struct timeline *timeline,
                                       struct image_store *images, const char *symfs,
                                       struct warnings *warnings)
{
    struct jit_sources *sources = xmalloc(sizeof *sources);
    *sources = (struct jit_sources){
        .search = {.recording = recording, .symfs = symfs, .warnings = warnings},
        .timeline = timeline,
        .images = images,
        .warnings = warnings,
        .embedded = {.images = images, .warnings = warnings}};
    return sources;
}

void jit_sources_destroy(struct jit_sources *sources)
{
    if (!sources)
        return;
    vec_for_each (feed, &sources->dumps)
        close_indirect(&feed->fd);
    jit_embedded_deinit(&sources->embedded);
    vec_deinit(&sources->spaces);
    vec_deinit(&sources->dumps);
    vec_deinit(&sources->maps);
    interner_deinit(&sources->opened);
    free(sources);
}

static int compare_order(const void *a, const void *b)
{
    return COMPARE(((const struct jit_embedded_placement *)a)->order,
                   ((const struct jit_embedded_placement *)b)->order);
}

static void add_embedded(struct jit_sources *sources, const struct perf_batch *batch)
{
    AUTO_VEC struct jit_embedded_placements placements = {0};
    vec_for_each (sideband, &batch->sidebands) {
        if (sideband->kind != PERF_SIDEBAND_EMBEDDED)
            continue;
        sources->is_ours |= sideband->embedded.kind == EMBEDDED_RECORDER;
        if (sideband->embedded.kind == EMBEDDED_JIT &&
            !jit_embedded_add(&sources->embedded, sideband->embedded.payload, &placements))
            warnings_add(sources->warnings, "%s: some embedded JIT code is damaged, and ignored",
                         sources->search.recording->path);
    }
    vec_sort(&placements, compare_order);
    vec_for_each (entry, &placements) {
        struct address_space *space =
            timeline_find_space(sources->timeline, entry->pid, entry->space_time, NULL);
        if (space)
            jit_index_place(&space->jit, entry->layer, &entry->placement);
    }
}

/* A file that may still grow is followed and not mapped. */
static bool open_input(int fd, const char *path, bool final, struct jit_input *input,
                       struct error *error)
{
    if (final)
        return jit_input_map(fd, path, input, error);
    *input = jit_input_follow(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    return true;
}

static bool is_new_file(struct jit_sources *sources, const struct address_space *space, int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    uint64_t key[] = {space->id, status.st_dev, status.st_ino};
    uint32_t known = interner_count(&sources->opened);
    return interner_add(&sources->opened, key, sizeof key) == known;
}

/* Whether the pid's last program announced the same file, and so has probably rewritten it. */
static bool was_reused(const struct jit_sources *sources, const struct address_space *space,
                       const char *path)
{
    const struct address_space *last =
        timeline_find_space(sources->timeline, space->pid, UINT64_MAX, NULL);
    for (size_t i = 0; last && last != space && i < last->markers.count; i++)
        if (str_equal(last->markers.items[i].path, path))
            return true;
    return false;
}

static void check_first_record(struct jit_sources *sources, struct dump_feed *feed)
{
    const struct jit_marker *marker = &feed->space->markers.items[feed->marker];
    feed->rejected =
        !jit_dump_fits(&sources->search, feed->fd, feed->space, marker) ||
        (!sources->search.recording->monotonic && was_reused(sources, feed->space, marker->path));
    close(feed->fd);
    feed->fd = -1;
    if (feed->rejected && !sources->is_ours)
        warnings_add(sources->warnings,
                     "the jitdump %s is from another run than process %u, and is ignored",
                     jit_dump_image(feed->dump)->path, feed->space->pid);
}

/* A forked child may write on after its parent's end, but not for ever. */
static uint64_t latest_load_time(const struct address_space *space,
                                 const struct jit_placement *placement)
{
    return space->ended && !placement->pid ? space->end_time : UINT64_MAX;
}

static void place(struct jit_sources *sources, struct dump_feed *feed,
                  struct jit_placement *placement)
{
    bool counts_cycles = jit_dump_header(feed->dump)->flags & JIT_FLAG_TSC;
    const char *advice = NULL;
    if (!jit_time_convert(sources->search.recording, counts_cycles, &placement->time)) {
        if (sources->is_ours)
            return; /* Only the recorder could convert these times. */
        placement->time = 0;
        advice =
            counts_cycles ? "record with hotline, or with perf and no -k" : "record with -k mono";
    }
    if (!timeline_place_jit(sources->timeline, feed->space, placement,
                            latest_load_time(feed->space, placement)) &&
        !feed->warned_of_clock) {
        feed->warned_of_clock = true;
        jit_dump_warn_of_clock(feed->dump, advice);
    }
}

static void read_dump(struct jit_sources *sources, struct dump_feed *feed, bool final)
{
    struct jit_placement placement;
    while (!feed->rejected && jit_dump_next(feed->dump, final, &placement)) {
        if (feed->fd >= 0)
            check_first_record(sources, feed);
        if (!feed->rejected)
            place(sources, feed, &placement);
    }
    if (final && !feed->rejected && !sources->is_ours)
        jit_dump_warn(feed->dump);
    if (final && feed->fd >= 0) {
        close(feed->fd);
        feed->fd = -1;
    }
}

static void open_dump(struct jit_sources *sources, struct address_space *space, size_t marker,
                      bool final)
{
    struct error error;
    struct jit_input input;
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd =
        jit_file_open_dump(&sources->search, space, &space->markers.items[marker], &path, &error);
    if (fd >= 0 && !is_new_file(sources, space, fd))
        return;
    if (fd < 0 || !open_input(fd, path, final, &input, &error)) {
        if (!sources->is_ours)
            warnings_add(sources->warnings,
                         "a jitdump is missing, so its code has no names: %s; put it beside the "
                         "recording",
                         error.message);
        return;
    }
    struct jit_dump *dump = jit_dump_create(path, input, sources->warnings);
    image_store_adopt(sources->images, jit_dump_image(dump));
    vec_push(&sources->dumps, (struct dump_feed){dump, space, marker, fd});
    fd = -1;
    read_dump(sources, vec_last(&sources->dumps), final);
}

static bool may_run_generated_code(const struct address_space *space)
{
    for (; space; space = space->parent)
        if (space->anonymous || space->markers.count)
            return true;
    return false;
}

/* An exec starts the map anew, so it is that of the pid's last address space. */
static bool open_map(struct jit_sources *sources, struct address_space *space, bool final)
{
    if (!may_run_generated_code(space) ||
        timeline_find_space(sources->timeline, space->pid, UINT64_MAX, NULL) != space)
        return false;
    struct error error;
    struct jit_input input;
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd = jit_file_open_map(&sources->search, space, &path);
    if (fd < 0 || !open_input(fd, path, final, &input, &error))
        return false;
    struct perf_map *map = perf_map_create(path, input, sources->warnings);
    image_store_adopt(sources->images, perf_map_image(map));
    vec_push(&sources->maps, (struct map_feed){map, space});
    return true;
}

/* Our own recordings lack only what was flushed after the recorder had stopped or been killed. */
static void open_files(struct jit_sources *sources, struct address_space *space, bool final)
{
    struct space_state *state = &sources->spaces.items[space->id];
    if (sources->is_ours && (!final || (space->ended && !sources->search.recording->recovered)))
        return;
    while (state->markers_seen < space->markers.count)
        open_dump(sources, space, state->markers_seen++, final);
    if (!sources->is_ours && !state->has_map)
        state->has_map = open_map(sources, space, final);
}

void jit_sources_update(struct jit_sources *sources, const struct perf_batch *batch)
{
    size_t count = timeline_space_count(sources->timeline);
    while (sources->spaces.count < count)
        vec_push(&sources->spaces, (struct space_state){0});
    add_embedded(sources, batch);
    vec_for_each (feed, &sources->dumps)
        read_dump(sources, feed, batch->last);
    for (uint32_t id = 0; id < count; id++)
        if (timeline_space(sources->timeline, id))
            open_files(sources, timeline_space(sources->timeline, id), batch->last);
    vec_for_each (feed, &sources->maps) {
        perf_map_read(feed->map, batch->last, &feed->space->jit);
        if (batch->last)
            perf_map_warn(feed->map);
    }
}

void jit_sources_explain(struct jit_sources *sources, const struct address_space *space,
                         uint64_t samples)
{
    if (space->markers.count)
        warnings_add(sources->warnings,
                     "%" PRIu64 " samples of process %u are in JIT code that the jitdump %s does "
                     "not name",
                     samples, space->pid, space->markers.items[0].path);
    else
        warnings_add(sources->warnings,
                     "%" PRIu64 " samples of process %u are in JIT code that nothing names; %s",
                     samples, space->pid, runtime_advice(space->runtime));
}
