#include "os/cpu_list.h"

#include <ctype.h>

static int compare_cpus(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool read_cpu(const char **text, uint32_t *cpu)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long value = strtoul(*text, &end, 10);
    *text = end;
    *cpu = (uint32_t)value;
    return value < CPU_LIMIT;
}

static bool read_range(const char **text, uint32_t *first, uint32_t *last)
{
    if (!read_cpu(text, first))
        return false;
    *last = *first;
    if (**text != '-')
        return true;
    ++*text;
    return read_cpu(text, last) && *last >= *first;
}

static void sort_without_repeats(struct u32s *cpus)
{
    vec_sort(cpus, compare_cpus);
    size_t kept = 0;
    vec_for_each (cpu, cpus)
        if (!kept || cpus->items[kept - 1] != *cpu)
            cpus->items[kept++] = *cpu;
    cpus->count = kept;
}

bool cpu_list_parse(struct u32s *cpus, const char *text, struct error *error)
{
    for (const char *at = text;; at++) {
        uint32_t first, last;
        if (!read_range(&at, &first, &last) || (*at && *at != ','))
            return error_set(error, "'%s' is not a list of CPUs such as 0-3,8", text);
        for (uint32_t cpu = first; cpu <= last; cpu++)
            vec_push(cpus, cpu);
        if (!*at || cpus->count > CPU_LIMIT)
            sort_without_repeats(cpus);
        if (!*at)
            return true;
    }
}

bool cpu_list_add_online(struct u32s *cpus, const struct machine *machine, struct error *error)
{
    static const char PATH[] = "/sys/devices/system/cpu/online";
    AUTO_FREE char *text = machine_read(machine, "%s", PATH);
    if (!text)
        return error_set(error, "cannot read %s; is /sys mounted?", PATH);
    return cpu_list_parse(cpus, text, error);
}

bool cpu_list_has(const struct u32s *cpus, uint32_t cpu)
{
    return cpus->count && bsearch(&cpu, cpus->items, cpus->count, sizeof cpu, compare_cpus);
}

void cpu_list_format(struct out *out, const struct u32s *cpus)
{
    for (size_t first = 0, last; first < cpus->count; first = last + 1) {
        last = first;
        while (last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1)
            last++;
        out_printf(out, "%s%u", first ? "," : "", cpus->items[first]);
        if (last > first)
            out_printf(out, "-%u", cpus->items[last]);
    }
}
