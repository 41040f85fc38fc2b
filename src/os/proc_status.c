#include "os/proc_status.h"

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

const char *proc_stat_field(const char *stat, enum stat_field field)
{
    /* The second field is the name in parentheses, which may itself hold those and spaces. */
    const char *at = strrchr(stat, ')');
    for (unsigned i = 2; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

uint64_t proc_stat_number(const char *stat, enum stat_field field)
{
    return strtoull(proc_stat_field(stat, field), NULL, 10);
}

uint64_t proc_ticks_to_ns(uint64_t ticks)
{
    return ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}
