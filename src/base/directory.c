#include "base/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

void names_deinit(struct names *names)
{
    vec_for_each (name, names)
        free(*name);
    vec_deinit(names);
}

bool directory_list(int base, const char *path, struct names *names)
{
    int fd = openat(base, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    DIR *directory = fdopendir(fd);
    if (!directory) {
        close(fd);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            vec_push(names, xstrdup(entry->d_name));
    closedir(directory);
    vec_sort(names, strings_compare);
    return true;
}
