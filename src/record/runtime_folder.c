#include "record/runtime_folder.h"

#include "base/directory.h"
#include "base/file.h"
#include "record/agent_path.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SETTINGS_FOLDER "settings"
#define SETTINGS_FILE SETTINGS_FOLDER "/hotline.ini"

/* Agents map their dumps, and are themselves mapped, as code. Paths go into lists of options. */
static bool is_suitable(const char *place)
{
    struct statvfs status;
    return place && *place == '/' && !strpbrk(place, " \t\n\"'\\,:=") &&
           access(place, W_OK | X_OK) == 0 && statvfs(place, &status) == 0 &&
           !(status.f_flag & ST_NOEXEC);
}

static const char *choose_place(void)
{
    const char *places[] = {"/tmp", getenv("TMPDIR"), "/var/tmp", "/dev/shm",
                            getenv("XDG_RUNTIME_DIR")};
    for (size_t i = 0; i < ARRAY_SIZE(places); i++)
        if (is_suitable(places[i]))
            return places[i];
    return NULL;
}

/* Gives the new folder's descriptor, or -1. */
static int make_inside(const char *parent, const char *prefix, mode_t mode, char **path)
{
    *path = xasprintf("%s/%s-XXXXXX", parent, prefix);
    if (!mkdtemp(*path))
        return -1;
    int fd = open(*path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        fchmod(fd, mode);
    return fd;
}

bool runtime_folder_make(struct runtime_folder *folder, struct error *error)
{
    const char *place = choose_place();
    if (!place)
        return error_set(error, "neither /tmp nor TMPDIR is writable and allows execution");
    *folder = (struct runtime_folder){.dumps_fd = -1};
    folder->fd = make_inside(place, "hotline", 0711, &folder->path);
    if (folder->fd >= 0)
        folder->dumps_fd = make_inside(folder->path, "dumps", 01777, &folder->dumps);

    struct stat tmp;
    if (stat("/tmp", &tmp) == 0)
        folder->device = tmp.st_dev;
    if (folder->dumps_fd >= 0 && flock(folder->dumps_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    error_format(error, errno, "cannot make a folder in %s", place);
    runtime_folder_remove(folder, &(struct litter){0}, false);
    runtime_folder_deinit(folder);
    return false;
}

bool runtime_folder_remove(struct runtime_folder *folder, const struct litter *litter,
                           bool survivors)
{
    if (!folder->path || folder->fd < 0)
        return true;
    if (folder->dumps_fd >= 0) {
        flock(folder->dumps_fd, LOCK_UN);
        litter_remove_dumps(litter, folder->dumps_fd);
        rmdir(folder->dumps);
    }
    unlinkat(folder->fd, SETTINGS_FILE, 0);
    unlinkat(folder->fd, SETTINGS_FOLDER, AT_REMOVEDIR);
    if (survivors && folder->holds_agents)
        return false;
    CLEANUP(names_deinit) struct names names = {0};
    directory_list(folder->fd, ".", &names);
    vec_for_each (name, &names)
        unlinkat(folder->fd, *name, 0);
    return rmdir(folder->path) == 0;
}

void runtime_folder_deinit(struct runtime_folder *folder)
{
    if (!folder->path)
        return;
    close_indirect(&folder->fd);
    close_indirect(&folder->dumps_fd);
    free(folder->path);
    free(folder->settings);
    free(folder->dumps);
    *folder = (struct runtime_folder){0};
}

bool runtime_folder_write_settings(struct runtime_folder *folder, const char *text)
{
    folder->settings = xasprintf("%s/" SETTINGS_FOLDER, folder->path);
    if (mkdirat(folder->fd, SETTINGS_FOLDER, 0700) != 0 || chmod(folder->settings, 0755) != 0)
        return false;
    AUTO_CLOSE int fd = openat(folder->fd, SETTINGS_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 && file_write_all(fd, text, strlen(text)) && fchmod(fd, 0444) == 0;
}

char *runtime_folder_copy_agent(struct runtime_folder *folder, const char *path)
{
    struct error ignored;
    if (!agent_path_copy(path, folder->fd, path_base_name(path), &ignored))
        return NULL;
    folder->holds_agents = true;
    return xasprintf("%s/%s", folder->path, path_base_name(path));
}
