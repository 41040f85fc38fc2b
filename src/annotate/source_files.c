#include "annotate/source_files.h"

#include "base/file.h"

#include <sys/stat.h>

enum { TAB_COLUMNS = 8 };

void source_files_deinit(struct source_files *files)
{
    vec_for_each (file, &files->files) {
        file_unmap(&file->contents);
        vec_deinit(&file->line_starts);
    }
    vec_deinit(&files->files);
    interner_deinit(&files->paths);
}

static bool load(struct source_file *file, const char *path)
{
    struct error ignored;
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, &ignored);
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    file->too_large = status.st_size > SOURCE_MAX_FILE_BYTES;
    if (!file->too_large && !file_map_fd(fd, path, &file->contents, &ignored))
        return false;
    file->modified = status.st_mtime;
    const uint8_t *data = file->contents.data;
    for (size_t at = 0; at < file->contents.size;) {
        vec_push(&file->line_starts, at);
        const uint8_t *end = memchr(data + at, '\n', file->contents.size - at);
        at = end ? (size_t)(end - data) + 1 : file->contents.size;
    }
    return true;
}

static bool load_under(struct source_file *file, const char *directory, const char *path)
{
    for (const char *rest = path; directory && rest; rest = strchr(rest + 1, '/')) {
        AUTO_FREE char *candidate = xasprintf("%s/%s", directory, rest);
        if (load(file, candidate))
            return true;
    }
    return false;
}

const struct source_file *source_files_open(struct source_files *files, const char *path)
{
    uint32_t id = interner_add_string(&files->paths, path);
    if (id == files->files.count) {
        struct source_file *file = vec_add(&files->files);
        file->found = *path && (load_under(file, files->directories[0], path) ||
                                load_under(file, files->directories[1], path) || load(file, path));
    }
    return &files->files.items[id];
}

const char *source_file_line(const struct source_file *file, uint32_t number, struct arena *arena)
{
    if (!number || number > file->line_starts.count)
        return NULL;
    char text[SOURCE_MAX_LINE_BYTES + TAB_COLUMNS];
    size_t size = 0;
    for (size_t at = file->line_starts.items[number - 1]; at < file->contents.size; at++) {
        char c = (char)file->contents.data[at];
        if (c == '\n' || c == '\r')
            break;
        /* A character has up to three further bytes, and is kept whole. */
        if (size >= SOURCE_MAX_LINE_BYTES + ((c & 0xc0) == 0x80 ? 3 : 0))
            return arena_printf(arena, "%.*s...", (int)size, text);
        do
            text[size++] = c == '\t' ? ' ' : c;
        while (c == '\t' && size % TAB_COLUMNS);
    }
    return arena_copy(arena, text, size);
}
