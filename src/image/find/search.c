#include "image/find/search.h"

#include "base/file.h"
#include "image/find/download.h"

#include <libdeflate.h>

#define DEBUG_FOLDER "/usr/lib/debug"

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? xstrndup(path, (size_t)(slash - path)) : xstrdup(".");
}

char *search_path(const struct search *search, const char *path)
{
    if (!search->symfs)
        return xstrdup(path);
    return xasprintf("%s%s%s", search->symfs, *path == '/' ? "" : "/", path);
}

static char *build_id_path(const char *folder, const struct build_id *id, const char *suffix)
{
    char text[BUILD_ID_TEXT_SIZE] = "";
    build_id_format(id, text);
    return xasprintf("%s/.build-id/%.2s/%s%s", folder, text, text + 2, suffix);
}

char *search_cache_path(const struct build_id *id, const char *kind)
{
    const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    AUTO_FREE char *cache = chosen ? xstrdup(chosen) : xasprintf("%s/.debug", home ? home : "");
    AUTO_FREE char *suffix = xasprintf("%s%s", *kind ? "/" : "", kind);
    return build_id_path(cache, id, suffix);
}

struct elf_file *search_try(const struct search *search, const char *path,
                            const struct build_id *id)
{
    struct error error;
    struct elf_file *elf = path ? elf_open(search->root, path, &error) : NULL;
    if (elf && build_id_equal(&elf->build_id, id))
        return elf;
    elf_destroy(elf);
    return NULL;
}

/* As search_try, but frees `path`. */
static struct elf_file *try_owned(const struct search *search, char *path,
                                  const struct build_id *id)
{
    struct elf_file *elf = search_try(search, path, id);
    free(path);
    return elf;
}

/* Old versions of perf pad an id to 20 bytes, but file it under its true length. */
static struct build_id without_padding(struct build_id id)
{
    static const uint8_t zeros[BUILD_ID_MAX];
    for (uint8_t size = 16; size >= 8; size -= 8)
        if (id.size > size && memcmp(id.bytes + size, zeros, BUILD_ID_MAX - size) == 0)
            id.size = size;
    return id;
}

/* `kind` is the entry in perf's cache, and `suffix` that of the name under /usr/lib/debug. */
static struct elf_file *find_local(const struct search *search, const struct build_id *padded,
                                   const char *kind, const char *suffix)
{
    struct build_id id = without_padding(*padded);
    struct elf_file *elf = try_owned(search, build_id_path(DEBUG_FOLDER, &id, suffix), &id);
    if (!elf)
        elf = try_owned(search, search_cache_path(&id, kind), &id);
    if (!elf && search->symfs) {
        AUTO_FREE char *folder = search_path(search, DEBUG_FOLDER);
        AUTO_FREE char *cache = search_path(search, "/.debug");
        AUTO_FREE char *entry = xasprintf("/%s", kind);
        elf = try_owned(search, build_id_path(folder, &id, suffix), &id);
        if (!elf)
            elf = try_owned(search, build_id_path(cache, &id, entry), &id);
    }
    return elf;
}

static struct elf_file *find_remote(const struct search *search, const struct build_id *padded,
                                    enum download_kind kind)
{
    struct build_id id = without_padding(*padded);
    if (!search->download || !id.size)
        return NULL;
    return try_owned(search, download_file(&id, kind, search->warnings), &id);
}

struct elf_file *search_binary(const struct search *search, const struct build_id *id)
{
    if (!id->size)
        return NULL;
    struct elf_file *elf = find_local(search, id, "elf", "");
    /* Before perf 4.8, the entry was the file itself. */
    if (!elf)
        elf = try_owned(search, search_cache_path(id, ""), id);
    return elf ? elf : find_remote(search, id, DOWNLOAD_EXECUTABLE);
}

struct elf_file *search_debug_by_id(const struct search *search, const struct build_id *id)
{
    struct elf_file *elf = id->size ? find_local(search, id, "debug", ".debug") : NULL;
    return elf ? elf : find_remote(search, id, DOWNLOAD_DEBUG_INFO);
}

static struct elf_file *try_checksum(const struct search *search, const char *path, uint32_t crc)
{
    struct error error;
    struct elf_file *elf = elf_open(search->root, path, &error);
    if (elf && libdeflate_crc32(0, elf->contents.data, elf->contents.size) == crc)
        return elf;
    elf_destroy(elf);
    return NULL;
}

static bool adds_something(const struct elf_file *debug, const struct elf_file *elf)
{
    return elf_find_section(debug, ".debug_info") || (elf_find_section_of_type(debug, SHT_SYMTAB) &&
                                                      !elf_find_section_of_type(elf, SHT_SYMTAB));
}

/* Gives `debug` if it is of use; a link may well lead back to the stripped file. */
static struct elf_file *keep_if_useful(struct elf_file *debug, const struct elf_file *elf)
{
    if (debug && adds_something(debug, elf))
        return debug;
    elf_destroy(debug);
    return NULL;
}

static struct elf_file *follow_debug_link(const struct search *search, const struct elf_file *elf,
                                          const char *path)
{
    const struct elf_section *link = elf_find_section(elf, ".gnu_debuglink");
    struct cursor cursor = elf_cursor(elf, link ? link->contents : (struct bytes){0});
    const char *name = cursor_string(&cursor);
    cursor_seek(&cursor, ALIGN_UP(cursor.at, 4));
    uint32_t crc = cursor_u32(&cursor);
    if (cursor.failed || !*path || strchr(name, '/'))
        return NULL;
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
    AUTO_FREE char *folder = path_folder(path);
    struct elf_file *debug = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(places) && !debug; i++) {
        AUTO_FREE char *place = xasprintf("%s%s%s/%s", places[i][0], folder, places[i][1], name);
        AUTO_FREE char *full = search_path(search, place);
        debug = keep_if_useful(elf->build_id.size ? search_try(search, full, &elf->build_id)
                                                  : try_checksum(search, full, crc),
                               elf);
    }
    return debug;
}

struct elf_file *search_debug_file(const struct search *search, const struct elf_file *elf,
                                   const char *path)
{
    const struct build_id *id = &elf->build_id;
    struct elf_file *debug = id->size ? find_local(search, id, "debug", ".debug") : NULL;
    if (!debug)
        debug = follow_debug_link(search, elf, path);
    /* perf may have cached the binary before it was stripped. */
    if (!debug && id->size)
        debug = keep_if_useful(try_owned(search, search_cache_path(id, "elf"), id), elf);
    return debug ? debug : find_remote(search, id, DOWNLOAD_DEBUG_INFO);
}

struct elf_file *search_supplement(const struct search *search, const struct elf_file *elf)
{
    const struct elf_section *link = elf_find_section(elf, ".gnu_debugaltlink");
    if (!link)
        return NULL;
    struct cursor cursor = elf_cursor(elf, link->contents);
    const char *name = cursor_string(&cursor);
    struct build_id id = build_id_make(cursor.start + cursor.at, cursor_left(&cursor));
    /* A relative name starts from the file itself, and not from a link under .build-id. */
    AUTO_FREE char *real_path = realpath(elf->path, NULL);
    AUTO_FREE char *folder = path_folder(real_path ? real_path : elf->path);
    struct elf_file *found = try_owned(
        search, *name == '/' ? search_path(search, name) : xasprintf("%s/%s", folder, name), &id);
    if (!found)
        found = search_debug_by_id(search, &id);
    if (!found)
        warnings_add(search->warnings,
                     "%s: part of its debug information is in %s, which is missing or has "
                     "changed; some inlined functions have no name",
                     elf->path, name);
    return found;
}
