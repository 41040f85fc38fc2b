#include "events/open/event_open.h"

#include "events/open/fallback.h"
#include "events/open/refusal.h"
#include "os/cgroup.h"
#include "os/cpu_list.h"
#include "os/privileges.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A thread and a CPU on which a group is opened. */
struct place {
    int tid, cpu;
    int leader_fd; /* -1 until the group's first event is open here */
};

struct places {
    VEC_MEMBERS(struct place);
};

struct opener {
    struct event_list *list;
    const struct event_target *target;
    struct open_events *opened;
};

struct refusal {
    int code;
    struct open_request request;
};

enum outcome { OUTCOME_DONE, OUTCOME_SPLIT, OUTCOME_FAILED };

void event_target_deinit(struct event_target *target)
{
    vec_deinit(&target->tids);
    vec_deinit(&target->cpus);
}

/* Members go first, so that the kernel does not promote them when their leader goes. */
static void close_from(struct open_events *opened, size_t count)
{
    while (opened->count > count)
        close(opened->items[--opened->count].fd);
}

void events_close(struct open_events *opened)
{
    close_from(opened, 0);
    vec_deinit(opened);
}

void events_enable(const struct open_events *opened, bool enable)
{
    vec_for_each (event, opened)
        if (!event->is_member)
            ioctl(event->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static bool raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static void add_threads(struct places *places, const struct u32s *tids, int cpu)
{
    if (!tids || !tids->count) {
        vec_push(places, (struct place){-1, cpu, -1});
        return;
    }
    vec_for_each (tid, tids)
        vec_push(places, (struct place){(int)*tid, cpu, -1});
}

/* The group is opened on the CPUs of its first member whose PMU is limited to some CPUs. */
static const struct event *deciding_event(const struct event_list *list, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (list->items[i].cpus.count)
            return &list->items[i];
    return &list->items[first];
}

static void find_places(const struct event_target *target, const struct event *event,
                        struct places *places)
{
    bool whole_cpus = event->per_package || event->cgroup;
    if (whole_cpus && event->settled && target->tids.count)
        return; /* It has the new threads covered. */
    const struct u32s *tids = whole_cpus ? NULL : &target->tids;
    const struct u32s *cpus =
        event->per_package && !target->cpus.count ? &event->cpus : &target->cpus;
    if (!cpus->count)
        add_threads(places, tids, -1);
    vec_for_each (cpu, cpus)
        if (!event->cpus.count || cpu_list_has(&event->cpus, *cpu))
            add_threads(places, tids, (int)*cpu);
}

/* Opens one event in every place, or in none. */
static bool open_in_all_places(struct opener *opener, uint32_t index, const struct places *places,
                               int cgroup_fd, struct refusal *refusal)
{
    struct open_events *opened = opener->opened;
    size_t start = opened->count;
    vec_for_each (place, places) {
        struct open_request request = {.attr = &opener->list->items[index].attr,
                                       .pid = cgroup_fd >= 0 ? cgroup_fd : place->tid,
                                       .cpu = place->cpu,
                                       .group_fd = place->leader_fd,
                                       .flags = cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0};
        uint64_t id = 0;
        int fd = machine_open_event(opener->list->machine, &request, &id);
        if (fd == -ESRCH)
            continue;
        if (fd < 0) {
            *refusal = (struct refusal){-fd, request};
            close_from(opened, start);
            return false;
        }
        vec_push(opened, (struct event_fd){.fd = fd,
                                           .tid = place->tid,
                                           .cpu = place->cpu,
                                           .event = index,
                                           .id = id,
                                           .is_member = place->leader_fd >= 0});
    }
    return true;
}

/*
 * Makes the descriptors from `start` on the group leaders, and drops the threads that have exited.
 */
static void make_leaders(struct places *places, const struct open_events *opened, size_t start)
{
    places->count = 0;
    for (size_t i = start; i < opened->count; i++) {
        const struct event_fd *leader = &opened->items[i];
        vec_push(places, (struct place){leader->tid, leader->cpu, leader->fd});
    }
}

static bool set_filter(const struct event *event, const struct open_events *opened, size_t start,
                       struct error *error)
{
    for (size_t i = start; event->filter && i < opened->count; i++)
        if (ioctl(opened->items[i].fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0)
            return error_set_errno(error, errno, "the kernel rejects the filter '%s' for %s",
                                   event->filter, event->name);
    return true;
}

static enum outcome give_up(const struct event_list *list, struct event *event,
                            struct refusal refusal, struct error *error)
{
    bool tolerated = list->keep_unsupported && refusal_means_unsupported(refusal.code);
    if (tolerated && refusal.code == ENOENT) {
        event->unsupported = true;
        return OUTCOME_DONE;
    }
    /* Many PMUs cannot leave the kernel out, so what they lack is the permission to count it. */
    struct perf_event_attr whole = event->attr;
    whole.exclude_kernel = 0;
    bool needs_kernel =
        event->user_only_fallback && refusal.code == EINVAL && event->attr.type >= PERF_TYPE_MAX;
    if (needs_kernel)
        refusal.request.attr = &whole;
    refusal_explain(list->machine, &refusal.request, needs_kernel ? EACCES : refusal.code, error);
    if (!tolerated) {
        error_set(error, "cannot open %s: %s", event->name, error->message);
        error->code = refusal.code;
        return OUTCOME_FAILED;
    }
    event->unsupported = true;
    /* Generic events that a CPU lacks give EINVAL too, and are not worth a remark. */
    if (event->attr.type != PERF_TYPE_HW_CACHE)
        event->refusal = xstrdup(error->message);
    return OUTCOME_DONE;
}

static enum outcome open_event(struct opener *opener, uint32_t index, const struct places *places,
                               bool may_split, struct error *error)
{
    struct event_list *list = opener->list;
    struct event *event = &list->items[index];
    AUTO_CLOSE int cgroup_fd =
        event->cgroup ? cgroup_open(list->machine, event->cgroup, error) : -1;
    if (event->cgroup && cgroup_fd < 0)
        return OUTCOME_FAILED;
    size_t start = opener->opened->count;
    for (struct refusal refusal; !open_in_all_places(opener, index, places, cgroup_fd, &refusal);) {
        if (refusal.code == EMFILE && raise_descriptor_limit())
            continue;
        if (!event->settled && event_fall_back(list, event, &refusal.request, refusal.code))
            continue;
        return may_split ? OUTCOME_SPLIT : give_up(list, event, refusal, error);
    }
    return set_filter(event, opener->opened, start, error) ? OUTCOME_DONE : OUTCOME_FAILED;
}

static enum outcome open_members(struct opener *opener, size_t first, size_t end,
                                 struct error *error)
{
    struct event *events = opener->list->items;
    AUTO_VEC struct places places = {0};
    find_places(opener->target, deciding_event(opener->list, first, end), &places);
    bool is_weak = false;
    for (size_t i = first; i < end; i++)
        is_weak |= events[i].weak_group && !events[i].settled && end - first > 1;

    /* If the leader is unsupported, or is not a kernel event, the next member leads. */
    struct perf_event_attr leader = events[first].attr;
    bool has_leader = false;
    for (size_t i = first; i < end; i++) {
        if (events[i].tool || events[i].unsupported)
            continue;
        events[i].attr.disabled = !has_leader && leader.disabled;
        events[i].attr.enable_on_exec = !has_leader && leader.enable_on_exec;
        size_t start = opener->opened->count;
        enum outcome outcome = open_event(opener, (uint32_t)i, &places, is_weak, error);
        if (outcome != OUTCOME_DONE)
            return outcome;
        if (!has_leader && !events[i].unsupported) {
            make_leaders(&places, opener->opened, start);
            has_leader = true;
        }
    }
    return OUTCOME_DONE;
}

static void leave_group(struct event *event, size_t index, const struct perf_event_attr *leader)
{
    struct perf_event_attr *attr = &event->attr;
    event->leader = (uint32_t)index;
    event->group_fallback = true;
    attr->read_format &= ~(uint64_t)PERF_FORMAT_GROUP;
    attr->disabled = leader->disabled;
    attr->enable_on_exec = leader->enable_on_exec;
    /* A member that was to be read with its leader's samples now needs a period of its own. */
    if (!attr->sample_period) {
        attr->freq = leader->freq;
        attr->sample_period = leader->sample_period;
    }
}

/* Names change last, so that an attempt can be undone by copying the events back. */
static void finalize_event(struct event *event)
{
    if (event->settled)
        return;
    event->settled = true;
    if (event->clock_fallback) {
        event_rename(event, xstrdup("cpu-clock"));
        event->has_modifiers = false;
        if (event->has_privilege && event->attr.exclude_user != event->attr.exclude_kernel)
            event_add_modifiers_to_name(event, event->attr.exclude_user ? "k" : "u");
    }
    if (event->user_only_fallback && !event->has_privilege) {
        event_add_modifiers_to_name(event, "u");
        event->has_privilege = true;
    }
}

/* If a weak group (:W) is refused, its events are restored and opened one by one. */
static enum outcome open_group(struct opener *opener, size_t first, struct error *error)
{
    struct event *events = opener->list->items;
    size_t end = event_group_end(opener->list, first);
    size_t start = opener->opened->count;
    AUTO_VEC VEC(struct event) given = {0};
    vec_extend(&given, events + first, end - first);
    enum outcome outcome = open_members(opener, first, end, error);
    if (outcome != OUTCOME_SPLIT)
        return outcome;
    close_from(opener->opened, start);
    for (size_t i = first; i < end; i++) {
        events[i] = given.items[i - first];
        leave_group(&events[i], i, &given.items[0].attr);
    }
    return outcome;
}

/* Events must not take the last descriptors: the command has files to open too. */
static void keep_descriptors_free(const struct open_events *opened)
{
    enum { HEADROOM = 512 };
    struct rlimit limit;
    if (opened->count && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        (rlim_t)vec_last(opened)->fd + HEADROOM > limit.rlim_cur)
        raise_descriptor_limit();
}

bool events_open(struct event_list *list, const struct event_target *target,
                 struct open_events *opened, struct error *error)
{
    struct opener opener = {list, target, opened};
    size_t start = opened->count;
    for (size_t first = 0; first < list->count;) {
        enum outcome outcome = open_group(&opener, first, error);
        if (outcome == OUTCOME_FAILED) {
            close_from(opened, start);
            return false;
        }
        if (outcome == OUTCOME_DONE)
            first = event_group_end(list, first);
        keep_descriptors_free(opened);
    }
    vec_for_each (event, list)
        finalize_event(event);
    return true;
}

static void add_clause(struct out *text, const char *clause)
{
    if (strstr(out_string(text), clause))
        return;
    out_str(text, text->size ? "; " : "");
    out_str(text, clause);
}

char *events_describe_impossible(const struct event_list *list)
{
    enum { MOST_NAMED = 3 };
    CLEANUP(out_deinit) struct out names = {0};
    size_t count = 0;
    bool is_forbidden = false;
    vec_for_each (event, list) {
        if (!event->only_in_kernel || !event->attr.exclude_kernel || event->unsupported)
            continue;
        is_forbidden |= event->user_only_fallback;
        if (++count <= MOST_NAMED)
            out_printf(&names, "%s%s", count > 1 ? ", " : "", event->name);
    }
    if (!count)
        return NULL;
    AUTO_FREE char *how = PRIVILEGES_ADVISE(NULL, CAP_PERFMON);
    AUTO_FREE char *cause = is_forbidden
                                ? xasprintf("this user may not observe the kernel; run %s, or set "
                                            "kernel.perf_event_paranoid to 1",
                                            how)
                                : xstrdup(":u and --all-user leave the kernel out");
    return xasprintf("%s%s cannot occur, since only the kernel raises %s, and %s",
                     out_string(&names), count > MOST_NAMED ? " and others" : "",
                     count > 1 ? "them" : "it", cause);
}

char *events_describe_fallbacks(const struct event_list *list)
{
    CLEANUP(out_deinit) struct out text = {0};
    vec_for_each (event, list) {
        if (event->clock_fallback)
            add_clause(&text, event->clock_refused ? "hardware counters work only with -k mono or "
                                                     "raw, so using cpu-clock"
                                                   : "no hardware counters, so using cpu-clock");
        if (event->user_only_fallback)
            add_clause(&text, "user space only, since kernel.perf_event_paranoid is above 1");
        if (event->precision_fallback)
            add_clause(&text, "using a lower precision than was asked for");
        if (event->depth_fallback)
            add_clause(&text, "stacks keep to kernel.perf_event_max_stack");
        if (event->group_fallback)
            add_clause(&text, "a weak group was split into single events");
        if (event->frequency_fallback) {
            AUTO_FREE char *clause =
                xasprintf("frequency lowered to %llu Hz (kernel.perf_event_max_sample_rate)",
                          event->attr.sample_freq);
            add_clause(&text, clause);
        }
    }
    return text.size ? xstrdup(out_string(&text)) : NULL;
}
