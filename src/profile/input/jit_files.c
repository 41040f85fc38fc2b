#include "profile/input/jit_files.h"

#include "base/file.h"
#include "jit/dump/scanner.h"
#include "jit/perf_map.h"
#include "os/process.h"

#include <sys/stat.h>
#include <unistd.h>

/* For times that are estimated, and for files that are touched soon after their process. */
#define LOOSE_SLACK_NS (60 * NS_PER_SECOND)

/* When a process could write files, by the wall clock. */
struct lifetime {
    uint64_t from, last;
    bool exact;
};

/* A dump on disk, and the process that it is supposed to describe. */
struct dump_on_disk {
    const struct address_space *space;
    const struct jit_marker *marker;
    struct lifetime life;
    uint64_t written;
};

static uint64_t time_written(const struct perf_info *recording)
{
    struct stat status;
    bool is_file = !recording->is_pipe && stat(recording->path, &status) == 0;
    return is_file ? timespec_ns(status.st_mtim) : UINT64_MAX / 2;
}

static uint64_t time_booted(void)
{
    return clock_ns(CLOCK_REALTIME) - monotonic_ns();
}

/* Without -k a recording has no wall clock, but its times count from about the last boot. */
static struct lifetime find_lifetime(const struct perf_info *recording,
                                     const struct address_space *space)
{
    struct lifetime life = {.last = time_written(recording), .exact = recording->wall_clock_ns};
    uint64_t zero =
        life.exact ? recording->wall_clock_ns - recording->wall_clock_at : time_booted();
    if (recording->untimed)
        return (struct lifetime){.last = life.last};
    if (life.exact && space->ended)
        life.last = zero + space->end_time;
    if (space->start_time && zero + space->start_time <= life.last + LOOSE_SLACK_NS)
        life.from = zero + space->start_time - (life.exact ? FILE_TIME_LAG_NS : LOOSE_SLACK_NS);
    return life;
}

/* Whether the recorded process still runs, so that its root can be used. Needs deinit either way.
 */
static bool find_live_process(const struct perf_info *recording, const struct address_space *space,
                              struct live_process *process)
{
    if (space->ended) {
        *process = LIVE_PROCESS_NONE;
        return false;
    }
    uint64_t born = live_process_init(process, space->pid) ? live_process_birth_time(process) : 0;
    return born && born <= time_written(recording) && process->root >= 0;
}

static int open_as(int root, const char *path, char **found, struct error *error)
{
    int fd = file_open_regular(root, path, error);
    if (fd >= 0)
        *found = xstrdup(path);
    return fd;
}

static int open_in_symfs(const struct jit_file_search *search, const char *path, char **found)
{
    struct error ignored;
    AUTO_CLOSE int root = search->symfs ? file_resolve(AT_FDCWD, search->symfs, O_DIRECTORY) : -1;
    int fd = root < 0 ? -1 : file_open_regular(root, path, &ignored);
    if (fd >= 0)
        *found = xasprintf("%s%s", search->symfs, path);
    return fd;
}

static int open_beside_recording(const struct jit_file_search *search, const char *path,
                                 char **found)
{
    struct error ignored;
    const char *recording = search->recording->path;
    AUTO_FREE char *beside = xasprintf("%.*s%s", (int)(path_base_name(recording) - recording),
                                       recording, path_base_name(path));
    return open_as(AT_FDCWD, beside, found, &ignored);
}

int jit_file_open_dump(const struct jit_file_search *search, const struct address_space *space,
                       const struct jit_marker *marker, char **found, struct error *error)
{
    int fd = open_in_symfs(search, marker->path, found);
    if (fd < 0) {
        CLEANUP(live_process_deinit) struct live_process process;
        bool is_live = find_live_process(search->recording, space, &process);
        fd = open_as(is_live ? process.root : AT_FDCWD, marker->path, found, error);
    }
    return fd >= 0 ? fd : open_beside_recording(search, marker->path, found);
}

static bool trusts_map(const struct jit_file_search *search, const struct stat *status,
                       const char *path, const struct address_space *space)
{
    struct lifetime life = find_lifetime(search->recording, space);
    uint64_t written = timespec_ns(status->st_mtim);
    bool is_later = space->ended && written > life.last;
    const char *fault = NULL;
    if (geteuid() != 0 && status->st_uid != 0 && status->st_uid != geteuid())
        fault = "belongs to another user";
    else if (written < life.from)
        fault = "is older than the process";
    else if (is_later && written - life.last > LOOSE_SLACK_NS)
        fault = "was written long after the process ended";
    if (fault)
        warnings_add(search->warnings,
                     "%s %s, and is ignored; if it is that of process %u, move it beside the "
                     "recording, outside /tmp",
                     path, fault, space->pid);
    else if (is_later)
        warnings_add(search->warnings,
                     "%s was changed after process %u ended, so its names may be another run's",
                     path, space->pid);
    return !fault;
}

/* The map where the process itself would have written it. */
static int open_usual_map(const struct jit_file_search *search, const struct address_space *space,
                          const char *path, char **found)
{
    struct error ignored;
    CLEANUP(live_process_deinit) struct live_process process;
    int fd = -1;
    if (find_live_process(search->recording, space, &process)) {
        AUTO_FREE char *inner_path = xasprintf(PERF_MAP_PATH, process.inner_pid);
        fd = open_as(process.root, inner_path, found, &ignored);
    }
    return fd >= 0 ? fd : open_as(AT_FDCWD, path, found, &ignored);
}

/* A map that the user has put in place is used without checks. */
int jit_file_open_map(const struct jit_file_search *search, const struct address_space *space,
                      char **found)
{
    AUTO_FREE char *path = xasprintf(PERF_MAP_PATH, space->pid);
    int fd = open_in_symfs(search, path, found);
    if (fd >= 0)
        return fd;
    struct stat status, usual;
    fd = open_beside_recording(search, path, found);
    if (fd < 0)
        fd = open_usual_map(search, space, path, found);
    else if (fstat(fd, &status) != 0 || stat(path, &usual) != 0 || status.st_dev != usual.st_dev ||
             status.st_ino != usual.st_ino)
        return fd;
    if (fd < 0 || (fstat(fd, &status) == 0 && trusts_map(search, &status, *found, space)))
        return fd;
    close(fd);
    return -1;
}

bool jit_time_convert(const struct perf_info *recording, bool counts_cycles, uint64_t *time)
{
    if (recording->untimed || !(counts_cycles ? recording->has_time_conv : recording->monotonic))
        return false;
    if (counts_cycles)
        *time = perf_tsc_to_time(recording, *time);
    return true;
}

/* Without a common clock, only the file's own time can show that a dump is from another run. */
static bool may_be_of_this_run(const struct jit_file_search *search,
                               const struct jit_scanner *scanner, uint64_t first_time,
                               const struct dump_on_disk *dump)
{
    if (dump->written < dump->life.from)
        return false;
    if (dump->written <= dump->life.last)
        return true;
    /* If the dump is of this boot, its first record tells when it was begun. */
    uint64_t begun = scanner->header.flags & JIT_FLAG_TSC ? 0 : time_booted() + first_time;
    if (begun > dump->life.last + FILE_TIME_LAG_NS && begun <= dump->written + FILE_TIME_LAG_NS)
        return false;
    const char *number = path_base_name(dump->marker->path) + strlen("jit-");
    if (scanner->header.pid && scanner->header.pid != strtoul(number, NULL, 10))
        return false;
    if (dump->space->ended)
        warnings_add(search->warnings,
                     "the jitdump %s was changed after process %u ended, so its names may be "
                     "another run's",
                     dump->marker->path, dump->space->pid);
    return true;
}

static bool is_in_lifetime(const struct perf_info *recording, uint64_t time,
                           const struct dump_on_disk *dump)
{
    if (time < dump->space->start_time)
        return false;
    if (dump->space->ended)
        return time <= dump->space->end_time;
    uint64_t wall = recording->wall_clock_ns + time - recording->wall_clock_at;
    return !dump->life.exact || wall <= dump->life.last + FILE_TIME_LAG_NS;
}

static bool has_record_in_lifetime(const struct jit_file_search *search, int fd,
                                   const struct dump_on_disk *dump)
{
    struct jit_scanner scanner = {.input = jit_input_follow(fcntl(fd, F_DUPFD_CLOEXEC, 0))};
    struct jit_record record;
    bool fits = false;
    for (uint64_t offset; !fits && jit_scanner_next(&scanner, true, &record, &offset);) {
        bool counts_cycles = scanner.header.flags & JIT_FLAG_TSC;
        if (!jit_time_convert(search->recording, counts_cycles, &record.time)) {
            fits = may_be_of_this_run(search, &scanner, record.time, dump);
            break;
        }
        fits = is_in_lifetime(search->recording, record.time, dump);
    }
    jit_input_deinit(&scanner.input);
    return fits;
}

/* A later process with the same pid truncates the file, so its inode alone proves nothing. */
bool jit_dump_fits(const struct jit_file_search *search, int fd, const struct address_space *space,
                   const struct jit_marker *marker)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    struct dump_on_disk dump = {space, marker, find_lifetime(search->recording, space),
                                timespec_ns(status.st_mtim)};
    bool written_by_it = dump.life.exact && status.st_ino == marker->inode &&
                         dump.written >= dump.life.from && dump.written <= dump.life.last;
    return written_by_it || has_record_in_lifetime(search, fd, &dump);
}
