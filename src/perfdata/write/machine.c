/* The feature sections that describe this machine. */
#include "base/directory.h"
#include "base/file.h"
#include "base/interner.h"
#include "perfdata/feature_string.h"
#include "perfdata/write/feature_set.h"

#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The value of a line "KEY<tabs>: VALUE", or "". The caller frees it. */
static char *cpuinfo_value(const char *text, const char *key)
{
    AUTO_FREE char *start = xasprintf("\n%s\t", key);
    const char *line = strstr(text, start);
    const char *value = line ? strstr(line, ": ") : NULL;
    return value ? xstrndup(value + 2, strcspn(value + 2, "\n")) : xstrdup("");
}

static void describe_cpu_model(struct feature_set *set)
{
    char text[1024]; /* The first CPU is enough, and the kernel is slow to describe them all. */
    file_read_line("/proc/cpuinfo", text, sizeof text);
    AUTO_FREE char *name = cpuinfo_value(text, "model name");
    AUTO_FREE char *vendor = cpuinfo_value(text, "vendor_id");
    AUTO_FREE char *family = cpuinfo_value(text, "cpu family");
    AUTO_FREE char *model = cpuinfo_value(text, "model");
    AUTO_FREE char *stepping = cpuinfo_value(text, "stepping");
    AUTO_FREE char *id = xasprintf("%s,%s,%s,%s", vendor, family, model, stepping);
    if (*name)
        perf_string_write(feature_set_start(set, PERF_FEATURE_CPUDESC), name);
    if (*vendor)
        perf_string_write(feature_set_start(set, PERF_FEATURE_CPUID), id);
}

static void describe_pmus(struct feature_set *set)
{
    static const char folder[] = "/sys/bus/event_source/devices";
    CLEANUP(names_deinit) struct names pmus = {0};
    if (!directory_list(AT_FDCWD, folder, &pmus))
        return;
    CLEANUP(out_deinit) struct out entries = {0};
    uint32_t count = 0;
    vec_for_each (pmu, &pmus) {
        AUTO_FREE char *path = xasprintf("%s/%s/type", folder, *pmu);
        char line[32];
        uint64_t type;
        if (!file_read_line(path, line, sizeof line) || !parse_u64(line, 10, &type))
            continue;
        out_u32(&entries, (uint32_t)type);
        perf_string_write(&entries, *pmu);
        count++;
    }
    feature_set_add_list(set, PERF_FEATURE_PMU_MAPPINGS, count, &entries);
}

static bool read_topology(uint32_t cpu, const char *name, char *line, size_t size)
{
    char path[128];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%u/topology/%s", cpu, name);
    return file_read_line(path, line, size);
}

static void write_distinct_lists(struct out *body, uint32_t cpu_count, const char *name)
{
    CLEANUP(interner_deinit) struct interner lists = {0};
    char line[4096];
    for (uint32_t cpu = 0; cpu < cpu_count; cpu++)
        if (read_topology(cpu, name, line, sizeof line))
            interner_add_string(&lists, line);
    out_u32(body, interner_count(&lists));
    for (uint32_t id = 0; id < interner_count(&lists); id++)
        perf_string_write(body, interner_string(&lists, id));
}

static uint32_t topology_id(uint32_t cpu, const char *name)
{
    char line[32];
    uint64_t id;
    bool known = read_topology(cpu, name, line, sizeof line) && parse_u64(line, 10, &id);
    return known ? (uint32_t)id : UINT32_MAX;
}

static void describe_topology(struct feature_set *set, uint32_t cpu_count)
{
    struct out *body = feature_set_start(set, PERF_FEATURE_CPU_TOPOLOGY);
    write_distinct_lists(body, cpu_count, "core_siblings_list");
    write_distinct_lists(body, cpu_count, "thread_siblings_list");
    for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
        out_u32(body, topology_id(cpu, "core_id"));
        out_u32(body, topology_id(cpu, "physical_package_id"));
    }
    write_distinct_lists(body, cpu_count, "die_cpus_list");
    for (uint32_t cpu = 0; cpu < cpu_count; cpu++)
        out_u32(body, topology_id(cpu, "die_id"));
}

/* In kB, from a line such as "Node 0 MemTotal:   1024 kB". */
static uint64_t node_memory(const char *meminfo, const char *key)
{
    const char *found = strstr(meminfo, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static void describe_nodes(struct feature_set *set)
{
    static const char folder[] = "/sys/devices/system/node";
    CLEANUP(names_deinit) struct names names = {0};
    CLEANUP(out_deinit) struct out entries = {0};
    uint32_t count = 0;
    directory_list(AT_FDCWD, folder, &names);
    vec_for_each (name, &names) {
        uint64_t node;
        if (!str_starts_with(*name, "node") || !parse_u64(*name + strlen("node"), 10, &node))
            continue;
        AUTO_FREE char *memory_path = xasprintf("%s/%s/meminfo", folder, *name);
        AUTO_FREE char *cpus_path = xasprintf("%s/%s/cpulist", folder, *name);
        char text[4096];
        file_read_line(memory_path, text, sizeof text);
        out_u32(&entries, (uint32_t)node);
        out_u64(&entries, node_memory(text, "MemTotal:"));
        out_u64(&entries, node_memory(text, "MemFree:"));
        file_read_line(cpus_path, text, sizeof text);
        perf_string_write(&entries, text);
        count++;
    }
    feature_set_add_list(set, PERF_FEATURE_NUMA_TOPOLOGY, count, &entries);
}

void feature_set_describe_machine(struct feature_set *set, bool with_topology)
{
    struct utsname system = {0};
    uname(&system);
    perf_string_write(feature_set_start(set, PERF_FEATURE_HOSTNAME), system.nodename);
    perf_string_write(feature_set_start(set, PERF_FEATURE_OS_RELEASE), system.release);
    perf_string_write(feature_set_start(set, PERF_FEATURE_ARCH), system.machine);
    perf_string_write(feature_set_start(set, PERF_FEATURE_VERSION), "hotline " HOTLINE_VERSION);

    uint32_t cpu_count = (uint32_t)get_nprocs_conf();
    struct out *counts = feature_set_start(set, PERF_FEATURE_NRCPUS);
    out_u32(counts, cpu_count);
    out_u32(counts, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    struct sysinfo memory;
    if (sysinfo(&memory) == 0)
        out_u64(feature_set_start(set, PERF_FEATURE_TOTAL_MEM),
                (uint64_t)memory.totalram * memory.mem_unit / 1024);
    describe_cpu_model(set);
    describe_pmus(set);
    if (with_topology) {
        describe_topology(set, cpu_count);
        describe_nodes(set);
    }
}
