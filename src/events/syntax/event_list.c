#include "events/syntax/event_list.h"

static void event_deinit(struct event *event)
{
    free(event->name);
    free(event->unit);
    free(event->filter);
    free(event->cgroup);
    free(event->pmu);
    free(event->call_graph);
    free(event->refusal);
    vec_deinit(&event->cpus);
}

void event_list_truncate(struct event_list *list, size_t count)
{
    while (list->count > count)
        event_deinit(&list->items[--list->count]);
}

void event_list_deinit(struct event_list *list)
{
    event_list_truncate(list, 0);
    vec_deinit(list);
}

struct event *event_list_add(struct event_list *list, const char *name,
                             const struct perf_event_attr *attr)
{
    vec_push(list, (struct event){.name = xstrdup(name),
                                  .attr = *attr,
                                  .leader = (uint32_t)list->count,
                                  .scale = 1});
    struct event *event = vec_last(list);
    event->attr.size = sizeof event->attr;
    return event;
}

bool event_list_set_filter(struct event_list *list, size_t first, const char *filter,
                           struct error *error)
{
    if (first >= list->count)
        return error_set(error, "it must follow the -e of a tracepoint");
    for (size_t i = first; i < list->count; i++) {
        struct event *event = &list->items[i];
        if (event->attr.type != PERF_TYPE_TRACEPOINT)
            return error_set(error, "%s is not a tracepoint", event->name);
        AUTO_FREE char *earlier = event->filter;
        event->filter = earlier ? xasprintf("(%s) && (%s)", earlier, filter) : xstrdup(filter);
    }
    return true;
}

void event_rename(struct event *event, char *name)
{
    free(event->name);
    event->name = name;
}

void event_add_modifiers_to_name(struct event *event, const char *modifiers)
{
    bool needs_colon = !event->has_modifiers && !str_ends_with(event->name, "/");
    event_rename(event, xasprintf("%s%s%s", event->name, needs_colon ? ":" : "", modifiers));
    event->has_modifiers = true;
}

size_t event_group_end(const struct event_list *list, size_t leader)
{
    size_t end = leader + 1;
    while (end < list->count && list->items[end].leader == leader)
        end++;
    return end;
}
