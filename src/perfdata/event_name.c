/* Names for events that a recording does not name, spelt as perf does. */
#include "base/out.h"
#include "perfdata/events.h"

#include <linux/hw_breakpoint.h>

/* clang-format off */
static const char *const hardware_names[] = {
    "cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
    "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
};
static const char *const software_names[] = {
    "cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
    "major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output",
    "cgroup-switches",
};
static const char *const cache_names[] = {
    "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};
static const char *const cache_operations[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"},
};
/* clang-format on */

static void write_base_name(const struct perf_event_attr *attr, struct out *name)
{
    uint32_t generic = (uint32_t)attr->config; /* The high half picks a PMU of a hybrid CPU. */
    uint32_t cache = generic & 0xff, operation = generic >> 8 & 0xff, result = generic >> 16;
    if (attr->type == PERF_TYPE_HARDWARE && generic < ARRAY_SIZE(hardware_names))
        out_str(name, hardware_names[generic]);
    else if (attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_SIZE(software_names))
        out_str(name, software_names[attr->config]);
    else if (attr->type == PERF_TYPE_HW_CACHE && cache < ARRAY_SIZE(cache_names) &&
             operation < ARRAY_SIZE(cache_operations) && result < 2)
        out_printf(name, "%s-%s", cache_names[cache], cache_operations[operation][result]);
    else if (attr->type == PERF_TYPE_RAW)
        out_printf(name, "raw 0x%llx", attr->config);
    else if (attr->type == PERF_TYPE_TRACEPOINT)
        out_printf(name, "tracepoint-%llu", attr->config);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        out_printf(
            name, "mem:0x%llx:%s%s%s", attr->bp_addr, attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
            attr->bp_type & HW_BREAKPOINT_W ? "w" : "", attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
    else
        out_printf(name, "pmu-%u/config=0x%llx/", attr->type, attr->config);
}

char *perf_attr_name(const struct perf_event_attr *attr)
{
    CLEANUP(out_deinit) struct out name = {0};
    write_base_name(attr, &name);
    out_char(&name, ':');
    size_t bare_size = name.size;
    if (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv) {
        out_repeat(&name, 'k', !attr->exclude_kernel);
        out_repeat(&name, 'u', !attr->exclude_user);
        out_repeat(&name, 'h', !attr->exclude_hv);
    }
    out_repeat(&name, 'p', attr->precise_ip);
    out_repeat(&name, 'G', attr->exclude_host && !attr->exclude_guest);
    if (name.size == bare_size)
        name.size--;
    return xstrdup(out_string(&name));
}
