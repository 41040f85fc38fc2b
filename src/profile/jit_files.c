#include "profile/jit_files.h"

#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

/* Producers backdate some records, and the times of files are coarse. */
#define SLACK (2 * NS_PER_SECOND)

int jit_file_open(const struct jit_file_search *search, const char *path, char **found,
                  struct error *error)
{
    const char *recording = search->recording->path;
    char *places[] = {
        search->symfs ? xasprintf("%s/%s", search->symfs, path) : NULL,
        xstrdup(path),
        xasprintf("%.*s%s", (int)(path_base_name(recording) - recording), recording,
                  path_base_name(path)),
    };
    int fd = -1;
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        struct error elsewhere;
        if (fd < 0 && places[i]) {
            fd = file_open_regular(AT_FDCWD, places[i],
                                   str_equal(places[i], path) ? error : &elsewhere);
            if (fd >= 0)
                *found = xstrdup(places[i]);
        }
        free(places[i]);
    }
    return fd;
}

bool jit_dump_fits(int fd, const struct jit_marker *marker, const struct address_space *space,
                   uint64_t time)
{
    /* A later process with the same pid truncates the file, which keeps its inode. */
    if (space->ended && time > space->end_time + (marker->time ? 0 : SLACK))
        return false;
    struct stat status;
    bool is_same_file = fstat(fd, &status) == 0 && status.st_ino == marker->inode;
    return is_same_file || !time || time + 30 * SLACK >= space->start_time;
}

static uint64_t to_ns(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

bool perf_map_fits(const struct jit_file_search *search, int fd, const char *path,
                   const struct address_space *space)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_UID | STATX_MTIME, &status) != 0)
        return false;
    if (geteuid() != 0 && status.stx_uid != 0 && status.stx_uid != geteuid()) {
        warnings_add(search->warnings, "%s belongs to another user, and is ignored", path);
        return false;
    }
    const struct perf_info *recording = search->recording;
    uint64_t started = recording->wall_clock_ns + space->start_time - recording->wall_clock_at;
    if (recording->wall_clock_ns && space->start_time &&
        to_ns(status.stx_mtime) + SLACK < started) {
        warnings_add(search->warnings, "%s is older than process %u, and is ignored", path,
                     space->pid);
        return false;
    }
    return true;
}
