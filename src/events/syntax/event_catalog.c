#include "events/syntax/event_catalog.h"

#include "events/syntax/generic_events.h"
#include "events/syntax/pmu.h"
#include "events/syntax/tracepoints.h"
#include "events/syntax/vendor_events.h"

#include <errno.h>
#include <unistd.h>

void event_catalog_deinit(struct event_catalog *catalog)
{
    arena_deinit(&catalog->strings);
    vec_deinit(catalog);
}

/* Even without permission to open events, sysfs shows whether the CPU has counters. */
static bool has_core_pmu(const struct machine *machine)
{
    CLEANUP(names_deinit) struct names pmus = {0};
    pmu_list(machine, &pmus);
    vec_for_each (pmu, &pmus)
        if (str_equal(*pmu, "cpu") ||
            machine_read_number(machine, -1, PMU_DIRECTORY "/%s/cpus", *pmu) >= 0)
            return true;
    return false;
}

bool machine_has_event(const struct machine *machine, uint32_t type, uint64_t config)
{
    struct perf_event_attr attr = {.type = type,
                                   .size = sizeof attr,
                                   .config = config,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    AUTO_CLOSE int fd = machine_open_event(
        machine, &(struct open_request){.attr = &attr, .pid = 0, .cpu = -1, .group_fd = -1}, NULL);
    if (fd == -EACCES || fd == -EPERM)
        return type == PERF_TYPE_SOFTWARE || has_core_pmu(machine);
    return fd >= 0;
}

static const char *keep(struct event_catalog *catalog, const char *text)
{
    return text ? arena_strdup(&catalog->strings, text) : NULL;
}

static struct catalog_entry *add(struct event_catalog *catalog, enum event_kind kind,
                                 const char *name)
{
    vec_push(catalog,
             (struct catalog_entry){.kind = kind, .name = keep(catalog, name), .scale = 1});
    return vec_last(catalog);
}

static bool is_wanted(const struct event_catalog *catalog, uint32_t type, uint64_t config)
{
    return catalog->with_unsupported || machine_has_event(catalog->machine, type, config);
}

static void add_generic(struct event_catalog *catalog, enum event_kind wanted)
{
    for (const struct generic_event *generic = GENERIC_EVENTS; generic->name; generic++) {
        enum event_kind kind = generic->tool                         ? EVENT_TOOL
                               : generic->type == PERF_TYPE_SOFTWARE ? EVENT_SOFTWARE
                                                                     : EVENT_HARDWARE;
        if (kind != wanted ||
            (!generic->tool && !is_wanted(catalog, generic->type, generic->config)))
            continue;
        struct catalog_entry *entry = add(catalog, kind, generic->name);
        entry->alias = generic->alias;
        entry->description = generic->description;
    }
}

static void add_caches(struct event_catalog *catalog)
{
    for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
        uint64_t config;
        AUTO_FREE char *name = cache_event_name(i, &config);
        if (name && is_wanted(catalog, PERF_TYPE_HW_CACHE, config))
            add(catalog, EVENT_CACHE, name);
    }
}

static void add_pmu(struct event_catalog *catalog, char *pmu)
{
    CLEANUP(names_deinit) struct names events = {0};
    pmu_list_events(catalog->machine, pmu, &events);
    vec_for_each (name, &events) {
        AUTO_FREE char *full_name = xasprintf("%s/%s/", pmu, *name);
        AUTO_FREE char *terms = pmu_event_terms(catalog->machine, pmu, *name);
        struct event event = {.pmu = pmu};
        pmu_apply_unit(catalog->machine, *name, &event);
        struct catalog_entry *entry = add(catalog, EVENT_PMU, full_name);
        entry->alias = keep(catalog, *name);
        entry->pmu = keep(catalog, pmu);
        entry->encoding = arena_printf(&catalog->strings, "%s/%s/", pmu, terms ? terms : "");
        entry->unit = keep(catalog, event.unit);
        entry->scale = event.scale;
        free(event.unit);
    }
}

static void add_pmus(struct event_catalog *catalog)
{
    CLEANUP(names_deinit) struct names pmus = {0};
    pmu_list(catalog->machine, &pmus);
    vec_for_each (pmu, &pmus)
        add_pmu(catalog, *pmu);
}

static void add_vendor_event(void *context, const char *model, const char *name,
                             const char *description)
{
    struct catalog_entry *entry = add(context, EVENT_VENDOR, name);
    entry->pmu = keep(context, model);
    entry->description = keep(context, description);
}

static void add_tracepoints(struct event_catalog *catalog)
{
    struct error error;
    AUTO_CLOSE int tracefs = tracepoints_open(catalog->machine, &error);
    if (tracefs < 0) {
        catalog->missing_tracepoints = keep(catalog, error.message);
        return;
    }
    CLEANUP(names_deinit) struct names names = {0};
    tracepoints_list(tracefs, "*", "*", &names);
    vec_for_each (name, &names)
        add(catalog, EVENT_TRACEPOINT, *name);
}

void event_catalog_add(struct event_catalog *catalog, enum event_kind kind)
{
    if (kind == EVENT_CACHE)
        add_caches(catalog);
    else if (kind == EVENT_PMU)
        add_pmus(catalog);
    else if (kind == EVENT_TRACEPOINT)
        add_tracepoints(catalog);
    else if (kind != EVENT_VENDOR)
        add_generic(catalog, kind);
    else if (is_wanted(catalog, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
        vendor_events_visit(add_vendor_event, catalog);
}
