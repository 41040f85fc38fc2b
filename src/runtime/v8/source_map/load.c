#include "runtime/v8/source_map/load.h"

#include "base/file.h"
#include "runtime/v8/source_map/url.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 256 << 20 };

/* A build may cut the file short at any moment, so it is not mapped. */
static bool read_file(const struct map_files *files, const char *path, struct out *contents,
                      uint64_t *changed_at)
{
    struct error error;
    struct stat status;
    AUTO_CLOSE int fd = path && *path == '/' && files->process.root >= 0
                            ? file_open_regular(files->process.root, path, &error)
                            : -1;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size > MAX_FILE_SIZE)
        return false;
    *changed_at = timespec_ns(status.st_ctim);
    if (read(fd, out_reserve(contents, (size_t)status.st_size), (size_t)status.st_size) !=
        status.st_size)
        return false;
    contents->size = (size_t)status.st_size;
    return true;
}

/* Whether the script's file still holds what the process has loaded. */
static bool is_current(const struct v8_script *script, const struct map_files *files)
{
    CLEANUP(out_deinit) struct out text = {0};
    uint64_t changed_at, hash = 0;
    if (!read_file(files, script->path, &text, &changed_at))
        return false;
    for (size_t i = 0; i < text.size; i++)
        hash = v8_hash_text(hash, (uint8_t)text.data[i]);
    return hash == script->text_hash;
}

struct source_map *source_map_load(const struct v8_script *script, const struct map_files *files,
                                   struct warnings *warnings)
{
    CLEANUP(out_deinit) struct out json = {0};
    AUTO_FREE char *path = NULL;
    const char *fault = NULL;
    uint64_t changed_at;
    if (str_starts_with(script->map_url, "data:")) {
        fault = url_decode_data(script->map_url, &json) ? NULL : "is damaged";
    } else {
        path = url_resolve(script->path, script->map_url);
        if (!read_file(files, path, &json, &changed_at))
            fault = "cannot be read";
        else if (changed_at > files->birth_time && !is_current(script, files))
            fault = "is newer than the code that runs";
    }
    struct bytes bytes = {.data = (const uint8_t *)json.data, .size = json.size};
    struct source_map *map = fault ? NULL : source_map_parse(bytes, path ?: script->path);
    /* Many packages are published without the maps that they name. */
    if (!map && script->path && *script->path == '/' && !strstr(script->path, "/node_modules/"))
        warnings_add(warnings, "the source map of %s %s, so its functions have no source lines",
                     script->path, fault ?: "is damaged");
    return map;
}
