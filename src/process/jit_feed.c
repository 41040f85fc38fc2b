#include "process/jit_feed.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_unchecked(struct fed_dump *fed)
{
    close_indirect(&fed->unchecked_fd);
    fed->unchecked_fd = -1;
}

void jit_feed_deinit(struct jit_feed *feed)
{
    vec_for_each (fed, &feed->dumps)
        close_unchecked(fed);
    vec_deinit(&feed->dumps);
}

/* A file that may still grow may also be truncated, so it is read and not mapped. */
static bool open_input(int fd, const char *path, bool complete, struct jit_input *input,
                       struct error *error)
{
    if (complete)
        return jit_input_map(fd, path, input, error);
    *input = jit_input_follow(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    return true;
}

static bool is_already_fed(const struct jit_feed *feed, const struct stat *file)
{
    vec_for_each (fed, &feed->dumps)
        if (fed->device == file->st_dev && fed->inode == file->st_ino)
            return true;
    return false;
}

static void open_dump(struct jit_feed *feed, size_t marker, bool complete)
{
    const struct jit_feed_context *context = feed->context;
    struct error error;
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd =
        context->ops->open_dump(feed, &feed->space->markers.items[marker], &path, &error);
    struct stat file = {0};
    if (fd >= 0 && fstat(fd, &file) == 0 && is_already_fed(feed, &file))
        return;
    struct jit_input input;
    if (fd < 0 || !open_input(fd, path, complete, &input, &error)) {
        context->ops->report_missing_dump(feed, &error);
        return;
    }
    struct jit_dump *dump = jit_dump_create(path, input, context->warnings);
    image_store_adopt(context->images, jit_dump_image(dump));
    vec_push(&feed->dumps,
             (struct fed_dump){
                 .dump = dump,
                 .marker = marker,
                 .device = file.st_dev,
                 .inode = file.st_ino,
                 .unchecked_fd = context->ops->accept_dump ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1,
             });
}

void jit_feed_open_dumps(struct jit_feed *feed, bool complete)
{
    while (feed->markers_seen < feed->space->markers.count)
        open_dump(feed, feed->markers_seen++, complete);
}

void jit_feed_set_map(struct jit_feed *feed, int fd, const char *path, bool complete)
{
    struct jit_input input;
    if (open_input(fd, path, complete, &input, &(struct error){0})) {
        feed->map = perf_map_create(path, input, feed->context->warnings);
        image_store_adopt(feed->context->images, perf_map_image(feed->map));
    }
    close(fd);
}

bool jit_feed_is_latest_space(const struct jit_feed *feed)
{
    return timeline_find_space(feed->context->timeline, feed->space->pid, UINT64_MAX, NULL) ==
           feed->space;
}

static void place(struct jit_feed *feed, struct fed_dump *fed, struct jit_placement *placement)
{
    const struct jit_feed_context *context = feed->context;
    bool counts_cycles = jit_dump_header(fed->dump)->flags & JIT_FLAG_TSC;
    struct jit_feed_time converted = {0};
    if (!context->ops->convert_time(feed, placement, counts_cycles, &converted))
        return;
    placement->time = converted.time;
    if (timeline_place_jit(context->timeline, feed->space, placement, converted.latest_possible) ||
        fed->warned_of_clock)
        return;
    fed->warned_of_clock = true;
    jit_dump_warn_of_clock(fed->dump, converted.advice);
}

static bool read_dump(struct jit_feed *feed, struct fed_dump *fed, bool complete)
{
    bool changed = false;
    struct jit_placement placement;
    while (!fed->rejected && jit_dump_next(fed->dump, complete, &placement)) {
        if (fed->unchecked_fd >= 0) {
            fed->rejected = !feed->context->ops->accept_dump(
                feed, &feed->space->markers.items[fed->marker], fed->unchecked_fd,
                jit_dump_image(fed->dump)->path);
            close_unchecked(fed);
        }
        if (!fed->rejected) {
            place(feed, fed, &placement);
            changed = true;
        }
    }
    if (complete)
        close_unchecked(fed);
    return changed;
}

bool jit_feed_read_dumps(struct jit_feed *feed, bool complete)
{
    bool changed = false;
    vec_for_each (fed, &feed->dumps)
        changed |= read_dump(feed, fed, complete);
    return changed;
}

bool jit_feed_read_map(struct jit_feed *feed, bool complete)
{
    return feed->map && perf_map_read(feed->map, complete, &feed->space->jit);
}

void jit_feed_warn(const struct jit_feed *feed)
{
    vec_for_each (fed, &feed->dumps)
        if (!fed->rejected)
            jit_dump_warn(fed->dump);
    if (feed->map)
        perf_map_warn(feed->map);
}
