#include "stat/default_events.h"

#include "events/syntax/pmu.h"

static bool add_if_present(struct event_list *events, const char *name, struct error *error)
{
    AUTO_FREE char *terms = pmu_event_terms(events->machine, "cpu", name);
    return !terms || event_list_parse(events, name, error);
}

bool default_events_add(struct event_list *events, bool whole_cpus, struct error *error)
{
    return event_list_parse(events, whole_cpus ? "cpu-clock" : "task-clock", error) &&
           event_list_parse(events, "context-switches,cpu-migrations,page-faults,cycles", error) &&
           add_if_present(events, "stalled-cycles-frontend", error) &&
           add_if_present(events, "stalled-cycles-backend", error) &&
           event_list_parse(events, "instructions,branches,branch-misses", error);
}

bool detailed_events_add(struct event_list *events, unsigned level, struct error *error)
{
    static const char *const LEVELS[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        ("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
         "iTLB-loads,iTLB-load-misses"),
        "L1-dcache-prefetches,L1-dcache-prefetch-misses",
    };
    for (size_t i = 0; i < MIN(level, ARRAY_SIZE(LEVELS)); i++)
        if (!event_list_parse(events, LEVELS[i], error))
            return false;
    return true;
}
