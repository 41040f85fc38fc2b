/* The text of source files, each read once. A zeroed set is empty. */
#pragma once

#include "base/interner.h"

/* A longer line, as minified scripts have, is cut. */
enum { SOURCE_MAX_LINE_BYTES = 300, SOURCE_MAX_FILE_BYTES = 64 << 20 };

struct source_file {
    struct bytes contents;
    struct u64s line_starts;
    int64_t modified; /* in seconds */
    bool found;
    bool too_large; /* It was found, but has no contents here. */
};

struct source_files {
    const char *directories[2]; /* Tried first, with ever fewer of a path's folders; or NULL. */
    struct interner paths;
    VEC(struct source_file) files; /* in step with `paths` */
};

void source_files_deinit(struct source_files *files);

/* Valid until the next call. */
const struct source_file *source_files_open(struct source_files *files, const char *path);

/* Line `number`, counted from 1, with its tabs as spaces; NULL if there is no such line. */
const char *source_file_line(const struct source_file *file, uint32_t number, struct arena *arena);
