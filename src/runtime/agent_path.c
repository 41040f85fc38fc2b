#include "runtime/agent_path.h"

#include "base/file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static char *find_under(const char *program_folder, const char *place, const char *agent,
                        const char *file)
{
    AUTO_FREE char *path = xasprintf("%s/%s/%s/%s", program_folder, place, agent, file);
    return access(path, R_OK) == 0 ? realpath(path, NULL) : NULL;
}

char *agent_path_find(const char *agent, const char *file, struct error *error)
{
    AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);
    if (!folder) {
        error_format(error, errno, "cannot find Hotline's own folder through /proc/self/exe");
        return NULL;
    }
    *strrchr(folder, '/') = '\0';

    char *path = find_under(folder, "agents", agent, file);
    if (!path)
        path = find_under(folder, "../lib/hotline", ".", file);
    if (!path)
        error_format(error, 0, "%s is neither in %s/agents/%s nor in %s/../lib/hotline", file,
                     folder, agent, folder);
    return path;
}

static bool has_mode(const char *path, mode_t bits)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & bits) == bits;
}

bool agent_path_is_public(const char *path)
{
    if (!has_mode(path, S_IRGRP | S_IROTH))
        return false;
    AUTO_FREE char *folder = xstrdup(path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        if (!has_mode(folder, S_IXGRP | S_IXOTH))
            return false;
    }
    return true;
}

bool agent_path_copy(const char *path, int folder, const char *name, struct error *error)
{
    CLEANUP(file_unmap) struct bytes contents = {0};
    if (!file_map(AT_FDCWD, path, &contents, error))
        return false;

    AUTO_CLOSE int copy = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy < 0)
        return error_set_errno(error, errno, "cannot create %s, a copy of %s", name, path);
    if (file_write_all(copy, contents.data, contents.size) && fchmod(copy, 0555) == 0)
        return true;
    error_format(error, errno, "cannot write %s, a copy of %s", name, path);
    unlinkat(folder, name, 0);
    return false;
}
