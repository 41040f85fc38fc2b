#include "os/proc_status.h"

#include "os/machine.h"

#include <unistd.h>

const char *proc_status_field(const char *status, const char *name)
{
    AUTO_FREE char *label = xasprintf("\n%s:\t", name);
    const char *found = status ? strstr(status, label) : NULL;
    return found ? found + strlen(label) : "";
}

uint32_t proc_status_number(const char *status, const char *name, int column, uint32_t otherwise)
{
    const char *field = proc_status_field(status, name);
    if (!*field)
        return otherwise;
    char *end;
    unsigned long value = strtoul(field, &end, 10);
    for (; column > 0 && *end == '\t'; column--)
        value = strtoul(end, &end, 10);
    return (uint32_t)value;
}

uint64_t proc_status_mask(const char *status, const char *name)
{
    return strtoull(proc_status_field(status, name), NULL, 16);
}

uint64_t proc_monotonic_offset(uint32_t pid)
{
    AUTO_FREE char *offsets = machine_read(NULL, "/proc/%u/timens_offsets", pid);
    if (!offsets || !str_starts_with(offsets, "monotonic"))
        return 0;
    char *end;
    uint64_t seconds = (uint64_t)strtoll(offsets + strlen("monotonic"), &end, 10);
    return seconds * NS_PER_SECOND + strtoull(end, NULL, 10);
}

uint64_t proc_birth_time(uint32_t pid)
{
    enum { NAME_FIELD = 2, START_FIELD = 22 };
    AUTO_FREE char *stat = machine_read(NULL, "/proc/%u/stat", pid);
    const char *field = stat ? strrchr(stat, ')') : NULL;
    for (int i = NAME_FIELD; field && i < START_FIELD; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return 0;
    uint64_t tick = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t now = clock_ns(CLOCK_REALTIME);
    return now - clock_ns(CLOCK_BOOTTIME) + strtoull(field, NULL, 10) * tick;
}
