#include "os/machine.h"

#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int machine_open_event(const struct machine *machine, const struct open_request *request,
                       uint64_t *id)
{
    uint64_t unwanted;
    if (machine && machine->open_event)
        return machine->open_event(machine->context, request, id ? id : &unwanted);
    /* This is a copy, since the kernel overwrites the attr's size when it refuses that. */
    struct perf_event_attr attr = *request->attr;
    int fd = (int)syscall(SYS_perf_event_open, &attr, request->pid, request->cpu, request->group_fd,
                          request->flags | PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (id && ioctl(fd, PERF_EVENT_IOC_ID, id) != 0) {
        int code = errno;
        close(fd);
        return -code;
    }
    return fd;
}

__attribute__((format(printf, 2, 0))) static char *
format_path(const struct machine *machine, const char *format, va_list arguments)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, arguments);
    return xasprintf("%s%s", machine && machine->root ? machine->root : "", path);
}

char *machine_path(const struct machine *machine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *path = format_path(machine, format, arguments);
    va_end(arguments);
    return path;
}

char *machine_read(const struct machine *machine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = format_path(machine, format, arguments);
    va_end(arguments);
    /* A status file lists every group of its user, and the limit has room for 65,536. */
    enum { STEP = 4096, LIMIT = 1 << 20 };
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    CLEANUP(out_deinit) struct out text = {0};
    ssize_t got;
    do {
        got = read(fd, out_reserve(&text, STEP), STEP);
        text.size += (size_t)MAX(got, 0);
    } while (got > 0 && text.size < LIMIT);
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return got < 0 ? NULL : xstrdup(out_string(&text));
}

long machine_read_number(const struct machine *machine, long fallback, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = format_path(machine, format, arguments);
    va_end(arguments);
    char line[32];
    if (!file_read_line(path, line, sizeof line))
        return fallback;
    char *end;
    long value = strtol(line, &end, 10);
    return end == line ? fallback : value;
}
