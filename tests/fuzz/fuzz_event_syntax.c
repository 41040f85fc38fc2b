/* The text of -e, and the lists of CPUs and bits that sysfs holds. */
#include "events/syntax/event_list.h"
#include "events/syntax/pmu.h"
#include "os/cpu_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);
    struct error error;
    setenv("LIBPFM_FORCE_PMU", "ix86arch", 0); /* a CPU with few vendor names */
    /* A small hybrid machine; fuzzers run at the top of the source tree. */
    const struct machine machine = {.root = "tests/fuzz/machine"};
    CLEANUP(event_list_deinit) struct event_list list = {.machine = &machine};
    if (event_list_parse(&list, text, &error) != (list.count > 0))
        abort();
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i].leader != i && (!i || list.items[i].leader != list.items[i - 1].leader))
            abort();
    AUTO_VEC struct u32s cpus = {0};
    cpu_list_parse(&cpus, text, &error);
    pmu_field_store(text, size, &(struct perf_event_attr){0}, &error);
    return 0;
}
