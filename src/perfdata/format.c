#include "perfdata/format.h"

/* clang-format off */
static const char *const record_names[PERF_TYPE_LIMIT] = {
    [1] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE",
    "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES",
    "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",
    [64] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
    "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT",
    "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT",
    "COMPRESSED2", "BPF_METADATA", "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN",
};

static const char *const feature_names[] = {
    [1] = "TRACING_DATA", "BUILD_ID", "HOSTNAME", "OSRELEASE", "VERSION", "ARCH", "NRCPUS",
    "CPUDESC", "CPUID", "TOTAL_MEM", "CMDLINE", "EVENT_DESC", "CPU_TOPOLOGY", "NUMA_TOPOLOGY",
    "BRANCH_STACK", "PMU_MAPPINGS", "GROUP_DESC", "AUXTRACE", "STAT", "CACHE", "SAMPLE_TIME",
    "MEM_TOPOLOGY", "CLOCKID", "DIR_FORMAT", "BPF_PROG_INFO", "BPF_BTF", "COMPRESSED",
    "CPU_PMU_CAPS", "CLOCK_DATA", "HYBRID_TOPOLOGY", "PMU_CAPS", "CPU_DOMAIN_INFO", "E_MACHINE",
    "CLN_SIZE",
};
/* clang-format on */

const char *perf_record_type_name(uint32_t type)
{
    return type < ARRAY_SIZE(record_names) ? record_names[type] : NULL;
}

const char *perf_feature_name(uint32_t feature)
{
    return feature < ARRAY_SIZE(feature_names) ? feature_names[feature] : NULL;
}

uint64_t perf_record_span(const uint8_t *record, size_t available, bool swap)
{
    if (available < PERF_RECORD_HEADER_SIZE)
        return PERF_RECORD_HEADER_SIZE;
    struct perf_event_header header = perf_record_header(record, swap);
    uint64_t size = header.size;
    /* simpleperf keeps the high half of its own records' size in `misc`. */
    if (header.type >= PERF_TYPE_SIMPLEPERF_FIRST && header.type <= PERF_TYPE_SIMPLEPERF_LAST)
        size |= (uint64_t)header.misc << 16;
    if (size < PERF_RECORD_HEADER_SIZE)
        return 0;
    if (size > available)
        return size;
    if (header.type == PERF_TYPE_TRACING_DATA)
        return size < 12 ? 0 : size + perf_load_u32(record + 8, swap);
    if (header.type == PERF_TYPE_AUXTRACE &&
        (size < 16 || __builtin_add_overflow(size, perf_load_u64(record + 8, swap), &size)))
        return 0;
    return size;
}

size_t perf_whole_records(struct bytes records, bool swap)
{
    size_t at = 0;
    while (at < records.size) {
        uint64_t span = perf_record_span(records.data + at, records.size - at, swap);
        if (!span || span > records.size - at)
            break;
        at += span;
    }
    return at;
}

bool perf_is_closing_message(struct bytes rest)
{
    static const char start[] = "[ perf record: ";
    return rest.size >= strlen(start) && memcmp(rest.data, start, strlen(start)) == 0 &&
           !memchr(rest.data, '\0', rest.size);
}
