#include "stat/counts.h"

#include "base/directory.h"

#include <fcntl.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu/cpu%u"

void counts_deinit(struct counts *counts)
{
    vec_deinit(&counts->counters);
    vec_deinit(&counts->threads);
    vec_deinit(&counts->cpus);
    vec_deinit(&counts->places);
}

static void add_idle_counters(struct counts *counts, uint32_t event, uint64_t *last_id)
{
    /* A tool event, such as duration_time, is the same on every CPU, and must not be summed. */
    bool only_one = counts->events->items[event].tool;
    size_t cpu_count = only_one || !counts->cpus.count ? 1 : counts->cpus.count;
    for (size_t i = 0; i < cpu_count; i++) {
        int cpu = counts->cpus.count ? (int)counts->cpus.items[i] : -1;
        for (uint32_t thread = 0; thread < (only_one ? 1 : counts->threads.count); thread++)
            vec_push(
                &counts->counters,
                (struct counter){.event = event, .thread = thread, .cpu = cpu, .id = ++*last_id});
    }
}

void counts_fill_gaps(struct counts *counts)
{
    AUTO_FREE bool *has_counters = xcalloc(counts->events->count + 1, sizeof *has_counters);
    uint64_t last_id = 0;
    vec_for_each (counter, &counts->counters) {
        has_counters[counter->event] = true;
        last_id = MAX(last_id, counter->id);
    }
    for (uint32_t event = 0; event < counts->events->count; event++)
        if (!has_counters[event])
            add_idle_counters(counts, event, &last_id);
}

void counts_begin_interval(struct counts *counts)
{
    vec_for_each (counter, &counts->counters)
        counter->earlier = counter->total;
    counts->earlier_elapsed_ns = counts->elapsed_ns;
}

static int topology_id(const struct machine *machine, uint32_t cpu, const char *file)
{
    return (int)machine_read_number(machine, -1, CPU_DIRECTORY "/topology/%s", cpu, file);
}

/* A CPU's directory has a link that is named after its node; without NUMA there is one node. */
static int node_of(const struct machine *machine, uint32_t cpu)
{
    AUTO_FREE char *path = machine_path(machine, CPU_DIRECTORY, cpu);
    CLEANUP(names_deinit) struct names names = {0};
    directory_list(AT_FDCWD, path, &names);
    uint64_t node;
    vec_for_each (name, &names)
        if (str_starts_with(*name, "node") && parse_u64(*name + strlen("node"), 10, &node))
            return (int)node;
    return 0;
}

void counts_locate_cpus(struct counts *counts, const struct machine *machine)
{
    vec_for_each (cpu, &counts->cpus) {
        while (counts->places.count <= *cpu)
            vec_push(&counts->places,
                     (struct cpu_place){.socket = -1, .die = -1, .core = -1, .node = -1});
        counts->places.items[*cpu] = (struct cpu_place){
            .socket = topology_id(machine, *cpu, "physical_package_id"),
            .die = topology_id(machine, *cpu, "die_id"),
            .core = topology_id(machine, *cpu, "core_id"),
            .node = node_of(machine, *cpu),
        };
    }
}
