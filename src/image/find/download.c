#include "image/find/download.h"

#if HAVE_DEBUGINFOD && !HOTLINE_STATIC
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#define LOOK_UP(library, name) ((__typeof__(name) *)dlsym(library, #name))

static char *ask_servers(const struct build_id *id, enum download_kind kind,
                         struct warnings *warnings)
{
    /* It brings in libcurl and a TLS library, which would slow every start. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library) {
        warnings_add(warnings, "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 is not installed");
        return NULL;
    }
    debuginfod_client *client = LOOK_UP(library, debuginfod_begin)();
    if (!client)
        return NULL;
    __typeof__(debuginfod_find_debuginfo) *find = kind == DOWNLOAD_EXECUTABLE
                                                      ? LOOK_UP(library, debuginfod_find_executable)
                                                      : LOOK_UP(library, debuginfod_find_debuginfo);
    char *path = NULL;
    int fd = find(client, id->bytes, id->size, &path);
    LOOK_UP(library, debuginfod_end)(client);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    if (fd != -ENOENT)
        warnings_add(warnings, "cannot download debug files from DEBUGINFOD_URLS: %s",
                     strerror(-fd));
    return NULL;
}
#else
static char *ask_servers(const struct build_id *id, enum download_kind kind,
                         struct warnings *warnings)
{
    warnings_add(warnings, "DEBUGINFOD_URLS is set, but this build of Hotline lacks debuginfod");
    return NULL;
}
#endif

bool download_has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

char *download_file(const struct build_id *id, enum download_kind kind, struct warnings *warnings)
{
    return download_has_servers() ? ask_servers(id, kind, warnings) : NULL;
}
