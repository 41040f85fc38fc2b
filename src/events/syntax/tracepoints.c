#include "events/syntax/tracepoints.h"

#include "os/privileges.h"
#include "os/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

int tracepoints_open(const struct machine *machine, struct error *error)
{
    if (!machine || !machine->root)
        return tracefs_open(error);
    AUTO_FREE char *path = machine_path(machine, "/sys/kernel/tracing");
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        error_set_errno(error, errno, "cannot open %s", path);
    return fd;
}

static void list_matches(int tracefs, const char *path, const char *pattern, struct names *matches)
{
    if (!strpbrk(pattern, "*?[")) {
        vec_push(matches, xstrdup(pattern));
        return;
    }
    CLEANUP(names_deinit) struct names all = {0};
    directory_list(tracefs, path, &all);
    vec_for_each (name, &all)
        if (fnmatch(pattern, *name, 0) == 0)
            vec_push(matches, xstrdup(*name));
}

void tracepoints_list(int tracefs, const char *systems, const char *names, struct names *found)
{
    CLEANUP(names_deinit) struct names matched_systems = {0};
    list_matches(tracefs, "events", systems, &matched_systems);
    vec_for_each (system, &matched_systems) {
        AUTO_FREE char *path = xasprintf("events/%s", *system);
        CLEANUP(names_deinit) struct names matched = {0};
        list_matches(tracefs, path, names, &matched);
        vec_for_each (name, &matched) {
            AUTO_FREE char *id = xasprintf("%s/%s/id", path, *name);
            if (faccessat(tracefs, id, F_OK, 0) == 0 || errno == EACCES)
                vec_push(found, xasprintf("%s:%s", *system, *name));
        }
    }
}

/* System calls report the registers of their caller, and a probe may be set in a program. */
static bool is_only_in_kernel(int tracefs, const char *system, const char *name)
{
    if (str_equal(system, "syscalls") || str_equal(system, "user_events"))
        return false;
    AUTO_FREE char *path = xasprintf("events/%s/%s/format", system, name);
    AUTO_CLOSE int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
    char format[1024] = "";
    return read(fd, format, sizeof format - 1) > 0 && !strstr(format, " __probe_");
}

bool tracepoints_add(struct event_list *list, int tracefs, const char *pattern, struct error *error)
{
    size_t colon = strcspn(pattern, ":");
    AUTO_FREE char *systems = xstrndup(pattern, colon);
    CLEANUP(names_deinit) struct names found = {0};
    tracepoints_list(tracefs, systems, pattern + colon + 1, &found);
    vec_for_each (name, &found) {
        AUTO_FREE char *system = xstrndup(*name, strcspn(*name, ":"));
        int64_t id = tracefs_event_id(tracefs, system, *name + strlen(system) + 1);
        if (id < 0) {
            int code = errno;
            AUTO_FREE char *how =
                code == EACCES ? PRIVILEGES_ADVISE(NULL, CAP_DAC_READ_SEARCH) : NULL;
            return error_set(error, "cannot read the tracepoint %s in tracefs (%s)%s%s", *name,
                             strerror(code), how ? "; run " : "", how ? how : "");
        }
        struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = (uint64_t)id};
        event_list_add(list, *name, &attr)->only_in_kernel =
            is_only_in_kernel(tracefs, system, *name + strlen(system) + 1);
    }
    return true;
}
