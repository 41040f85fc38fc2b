#include "events/syntax/mem_loads.h"

#include "events/syntax/pmu.h"

/* The kernel knows both events by these numbers: a unit mask and an event code. */
enum { EVENT_AND_UNIT_MASK = 0xffff, MEM_LOADS = 0x01cd, MEM_LOADS_AUX = 0x8203 };

static bool is_event(const struct event *event, unsigned number)
{
    return event->attr.type != PERF_TYPE_HARDWARE && event->attr.type != PERF_TYPE_HW_CACHE &&
           event->pmu && (event->attr.config & EVENT_AND_UNIT_MASK) == number;
}

static bool lacks_auxiliary(const struct event_list *list, size_t index)
{
    const struct event *event = &list->items[index];
    if (!is_event(event, MEM_LOADS))
        return false;
    for (size_t i = event->leader; i < index; i++)
        if (is_event(&list->items[i], MEM_LOADS_AUX))
            return false;
    AUTO_FREE char *terms = pmu_event_terms(list->machine, event->pmu, "mem-loads-aux");
    return terms != NULL;
}

void mem_loads_add_auxiliaries(struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!lacks_auxiliary(list, i))
            continue;
        AUTO_FREE char *name = xasprintf("%s/mem-loads-aux/", list->items[i].pmu);
        struct event *auxiliary = event_list_insert_companion(list, i, name);
        struct event *loads = auxiliary + 1;
        auxiliary->attr = (struct perf_event_attr){.type = loads->attr.type,
                                                   .config = MEM_LOADS_AUX,
                                                   .exclude_user = loads->attr.exclude_user,
                                                   .exclude_kernel = loads->attr.exclude_kernel,
                                                   .exclude_hv = loads->attr.exclude_hv,
                                                   .exclude_guest = loads->attr.exclude_guest,
                                                   .inherit = loads->attr.inherit,
                                                   .pinned = loads->attr.pinned,
                                                   .exclusive = loads->attr.exclusive};
        /* It only counts: its period stays 0. Only a leader may be pinned or exclusive. */
        auxiliary->has_period = true;
        auxiliary->has_privilege = loads->has_privilege;
        auxiliary->has_inherit = loads->has_inherit;
        loads->attr.pinned = loads->attr.exclusive = 0;
    }
}
