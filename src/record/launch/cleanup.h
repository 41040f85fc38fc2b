/*
 * Removes files that runtimes wrote at our request. They lie where the profiled processes can
 * replace them, so folders are held open, no link is followed, and only a regular file that was
 * created during the recording is ever removed.
 */
#pragma once

#include "base/vec.h"

#include <sys/types.h>
#include <time.h>

#define LITTER_ANY_OWNER ((uid_t)-1)

struct litter_file {
    int folder; /* from litter_hold */
    char *name; /* may hold wildcards */
    uid_t owners[2];
    const char *in_every_line; /* if not NULL, a file with any other line is not ours */
    uint32_t writer;           /* the only process that can have a file of this name, or 0 */
};

struct litter_folder {
    int fd;
    dev_t device;
    ino_t inode;
};

struct litter {
    struct timespec since;
    VEC(struct litter_folder) held;
    VEC(struct litter_file) files;
    VEC(struct litter_file) folders; /* inner ones first */
};

void litter_init(struct litter *litter);
/* Removes all that was added. */
void litter_deinit(struct litter *litter);

/* A descriptor, which stays the litter's, for the folder at `path` under `root`; or -1. */
int litter_hold(struct litter *litter, int root, const char *path);

/* Takes over the name. The file need not exist. */
void litter_add_file(struct litter *litter, struct litter_file file);

/* The last `count` folders of `path` under `root` go too, where they are new and end up empty. */
void litter_add_folders(struct litter *litter, int root, const char *path, int count);

/* Removes at once the files whose writer `is_done`. */
void litter_remove_early(struct litter *litter, bool (*is_done)(const void *context, uint32_t pid),
                         const void *context);

/* Removes at once the dumps, however old, in a folder of our own and in its subfolders. */
void litter_remove_dumps(int folder);
