/* The Firefox Profiler's "Gecko" format, version 24, which every later profiler upgrades. */
#include "profile/query/stack_tree.h"
#include "profile/query/thread_samples.h"
#include "view/export/exports.h"

enum category { CATEGORY_OTHER, CATEGORY_NATIVE, CATEGORY_JIT, CATEGORY_KERNEL };

#define CATEGORY(name, color)                                                                      \
    "{\"name\":\"" name "\",\"color\":\"" color "\",\"subcategories\":[\"Other\"]}"

/* Each thread has tables of its own. A frame's index is also its string's. */
struct thread_tables {
    const struct profile *profile;
    const struct stack_tree *tree;
    struct map stack_of_node, frame_of_label;
    struct out stacks, frames, strings;
    struct u32s missing;
};

static enum category category_of(const struct profile_function *function)
{
    if (!function || function->kind == IMAGE_ANONYMOUS)
        return CATEGORY_OTHER;
    if (function->kind == IMAGE_KERNEL || function->kind == IMAGE_MODULE)
        return CATEGORY_KERNEL;
    return function->kind == IMAGE_JIT ? CATEGORY_JIT : CATEGORY_NATIVE;
}

static size_t get_frame(struct thread_tables *tables, struct stack_node node)
{
    const struct profile_function *function =
        node.kind == STACK_NODE_CUT ? NULL : &tables->profile->functions.items[node.id];
    bool added;
    uint64_t *frame = map_insert(&tables->frame_of_label, (uintptr_t)function, &added);
    if (!added)
        return *frame;
    *frame = tables->frame_of_label.count - 1;

    /* The profiler takes the library from this form of name. */
    CLEANUP(out_deinit) struct out name = {0};
    stack_node_write_name(tables->profile, node, &name);
    if (function)
        out_printf(&name, " (in %s)", function->dso);
    enum category category = category_of(function);
    out_str(&tables->strings, *frame ? ",\n" : "");
    out_json(&tables->strings, out_string(&name));
    out_printf(&tables->frames, "%s[%zu,%s,0,null,null,null,null,%d,0]", *frame ? "," : "",
               (size_t)*frame, category == CATEGORY_JIT ? "true" : "false", category);
    return *frame;
}

static uint64_t get_stack(struct thread_tables *tables, uint32_t node)
{
    const struct stack_node *nodes = tables->tree->nodes.items;
    for (uint32_t up = node; up && !map_find(&tables->stack_of_node, up); up = nodes[up].parent)
        vec_push(&tables->missing, up);
    while (tables->missing.count) {
        uint32_t next = tables->missing.items[--tables->missing.count];
        size_t stack = tables->stack_of_node.count;
        out_str(&tables->stacks, stack ? ",[" : "[");
        if (nodes[next].parent)
            out_decimal(&tables->stacks, *map_find(&tables->stack_of_node, nodes[next].parent), 0);
        else
            out_str(&tables->stacks, "null");
        out_char(&tables->stacks, ',');
        out_decimal(&tables->stacks, get_frame(tables, nodes[next]), 0);
        out_char(&tables->stacks, ']');
        *map_insert(&tables->stack_of_node, next, NULL) = stack;
    }
    return *map_find(&tables->stack_of_node, node);
}

static void write_table(struct out *out, const char *start, struct out *rows, const char *end)
{
    out_str(out, start);
    out_bytes(out, rows->data, rows->size);
    out_str(out, end);
    out_deinit(rows);
}

static void write_thread(const struct profile *profile, const struct stack_tree *tree,
                         const struct thread_samples *thread, struct out *out)
{
    struct thread_tables tables = {.profile = profile, .tree = tree};
    out_str(out, "{\"name\":");
    out_json(out, thread->thread->comm);
    out_str(out, ",\"processName\":");
    out_json(out, thread->thread->process_comm);
    out_printf(out,
               ",\"pid\":%d,\"tid\":%d,\"processType\":\"default\",\"registerTime\":0,"
               "\"unregisterTime\":null,\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,"
               "\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5},\"data\":[]},\n"
               "\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2},\"data\":[",
               (int)thread->thread->pid, (int)thread->thread->tid);
    for (size_t i = 0; i < thread->samples.count; i++) {
        const struct profile_sample *sample = thread->samples.items[i];
        out_str(out, i ? ",[" : "[");
        out_decimal(out, get_stack(&tables, tree->entry_nodes[sample->entry]), 0);
        out_printf(out, ",%.3f,0]", (double)(sample->time - thread->start_time) / NS_PER_MS);
    }
    write_table(out, "]},\n\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[",
                &tables.stacks, "]},\n");
    write_table(
        out,
        "\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,"
        "\"implementation\":3,\"optimizations\":4,\"line\":5,\"column\":6,\"category\":7,"
        "\"subcategory\":8},\"data\":[",
        &tables.frames, "]},\n");
    write_table(out, "\"stringTable\":[", &tables.strings, "]}");
    map_deinit(&tables.stack_of_node);
    map_deinit(&tables.frame_of_label);
    vec_deinit(&tables.missing);
}

static double interval_ms(const struct profile_event *event)
{
    if (event->attr.freq && event->attr.sample_freq)
        return 1000.0 / (double)event->attr.sample_freq;
    if (profile_event_is_clock(event) && event->period)
        return (double)event->period / (double)event->samples / NS_PER_MS;
    return 1;
}

void view_firefox(const struct profile *profile, uint32_t event, bool by_period, struct out *out)
{
    static const char *const categories[] = {
        [CATEGORY_OTHER] = CATEGORY("Other", "grey"),
        [CATEGORY_NATIVE] = CATEGORY("Native", "yellow"),
        [CATEGORY_JIT] = CATEGORY("JIT", "green"),
        [CATEGORY_KERNEL] = CATEGORY("Kernel", "purple"),
    };
    CLEANUP(stack_tree_deinit) struct stack_tree tree;
    stack_tree_init(&tree, profile, &(struct stack_tree_options){.event = event});
    CLEANUP(threads_samples_deinit) struct threads_samples threads;
    threads_samples_init(&threads, profile, event);

    out_printf(out,
               "{\"meta\":{\"version\":24,\"product\":\"Hotline\",\"interval\":%.6f,"
               "\"startTime\":%.3f,\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,"
               "\"debug\":0,\"gcpoison\":0,\"asyncstack\":0,\"presymbolicated\":true,"
               "\"markerSchema\":[],\"categories\":[",
               interval_ms(&profile->events.items[event]),
               (double)profile_wall_clock_start(profile) / NS_PER_MS);
    for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
        out_printf(out, i ? ",%s" : "%s", categories[i]);
    out_str(out, "]},\n\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[\n");
    for (size_t i = 0; i < threads.count; i++) {
        out_str(out, i ? ",\n" : "");
        write_thread(profile, &tree, &threads.items[i], out);
    }
    out_str(out, "]}\n");
}
