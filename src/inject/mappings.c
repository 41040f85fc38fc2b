#include "inject/mappings.h"

#include "base/search.h"
#include "inject/eh_frame.h"

/* Unwind data reaches its code by 32-bit offsets. */
enum { MAX_UNWIND_DISTANCE = 1 << 30 };

struct span {
    uint64_t start, end;
    uint32_t function;
};

/* Sorted, and never overlapping. */
struct spans {
    VEC_MEMBERS(struct span);
};

static struct span span_of(uint64_t start, uint64_t size, uint32_t function)
{
    return (struct span){start, start + MIN(size, UINT64_MAX - start), function};
}

static size_t first_ending_after(const struct spans *spans, uint64_t address)
{
    return COUNT_LEADING(i, spans->count, spans->items[i].end <= address);
}

/* Drops every span that `cover` touches. Gives the place where it would go. */
static size_t remove_covered(struct spans *spans, struct span cover)
{
    size_t first = first_ending_after(spans, cover.start), end = first;
    while (end < spans->count && spans->items[end].start < cover.end)
        end++;
    if (end > first)
        memmove(spans->items + first, spans->items + end, (spans->count - end) * sizeof cover);
    spans->count -= end - first;
    return first;
}

static void insert_span(struct spans *spans, struct span span)
{
    size_t at = remove_covered(spans, span);
    vec_reserve(spans, 1);
    memmove(spans->items + at + 1, spans->items + at, (spans->count++ - at) * sizeof span);
    spans->items[at] = span;
}

static bool has_span(const struct spans *spans, struct span span)
{
    size_t at = first_ending_after(spans, span.start);
    return at < spans->count && spans->items[at].start == span.start &&
           spans->items[at].function == span.function;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->function, b->function);
}

/* The sampled functions and the mapped files of all processes, by address. These may overlap. */
static void list_occupied(const struct sampled *sampled, const struct perf_batch *batch,
                          struct spans *occupied)
{
    for (uint32_t i = 0; i < sampled->functions.count; i++) {
        const struct sampled_function *function = &sampled->functions.items[i];
        vec_push(occupied, span_of(function->address, function->size, i));
    }
    vec_for_each (sideband, &batch->sidebands)
        if (sideband->kind == PERF_SIDEBAND_MMAP && !mapping_is_anonymous(sideband->mmap.path))
            vec_push(occupied, span_of(sideband->mmap.start, sideband->mmap.size, UINT32_MAX));
    vec_sort(occupied, compare_spans);
    vec_push(occupied, (struct span){UINT64_MAX, UINT64_MAX, UINT32_MAX});
}

static void place_at(struct sampled_function *function, uint64_t address)
{
    if (address - function->address > MAX_UNWIND_DISTANCE)
        return;
    function->unwind_distance = address - function->address;
    function->maps_unwind_data = true;
    eh_frame_build(function);
}

void mappings_place_unwind_data(struct sampled *sampled, const struct perf_batch *batch)
{
    vec_for_each (function, &sampled->functions) {
        function->unwind_distance = ALIGN_UP(function->size, 8);
        eh_frame_build(function);
    }
    if (!sampled->has_raw_stacks)
        return;

    /* Sweeps upwards, and fills each gap with the data of the functions that have been passed. */
    AUTO_VEC struct spans occupied = {0};
    AUTO_VEC struct u32s passed = {0};
    list_occupied(sampled, batch, &occupied);
    uint64_t free_from = 0;
    size_t placed = 0;
    vec_for_each (span, &occupied) {
        for (; placed < passed.count && free_from < span->start; placed++) {
            struct sampled_function *function = &sampled->functions.items[passed.items[placed]];
            /* libunwind reads whole words, and so a little past the end. */
            uint64_t size = function->unwind_data.size + sizeof(uint64_t);
            if (size + sizeof(uint64_t) > span->start - free_from)
                break;
            free_from = ALIGN_UP(free_from, sizeof(uint64_t));
            place_at(function, free_from);
            free_from += size;
        }
        free_from = MAX(free_from, span->end);
        if (span->function != UINT32_MAX)
            vec_push(&passed, span->function);
    }
}

struct planner {
    struct added_mappings *added;
    const struct sampled *sampled;
    struct map mapped; /* by pid: the spans of ours that perf will have at this point */
};

static struct spans *mapped_in(struct planner *planner, uint32_t pid)
{
    struct spans *spans = map_get_pointer(&planner->mapped, pid);
    if (!spans) {
        spans = xcalloc(1, sizeof *spans);
        map_set_pointer(&planner->mapped, pid, spans);
    }
    return spans;
}

static void apply_sideband(struct planner *planner, const struct perf_sideband *sideband)
{
    struct spans *spans = map_get_pointer(&planner->mapped, sideband->pid);
    if (!spans)
        return;
    if (sideband->kind == PERF_SIDEBAND_MMAP)
        remove_covered(spans, span_of(sideband->mmap.start, sideband->mmap.size, 0));
    else if ((sideband->kind == PERF_SIDEBAND_COMM && sideband->comm.exec) ||
             (sideband->kind == PERF_SIDEBAND_FORK && sideband->pid != sideband->task.parent_pid))
        spans->count = 0;
}

static void ensure_mapped(struct planner *planner, struct spans *spans,
                          const struct jit_sample *sample, uint32_t index)
{
    const struct sampled_function *function = &planner->sampled->functions.items[index];
    struct span code = span_of(function->address, function->size, index);
    struct span data =
        span_of(function->address + function->unwind_distance, function->unwind_data.size, index);
    if (has_span(spans, code) && (!function->maps_unwind_data || has_span(spans, data)))
        return;
    insert_span(spans, code);
    if (function->maps_unwind_data)
        insert_span(spans, data);
    vec_push(planner->added, (struct added_mapping){.before = sample,
                                                    .function = index,
                                                    .order = (uint32_t)planner->added->count});
}

/*
 * One function of a stack may lie inside another, and the later mapping wins, so the larger ones
 * are mapped first.
 */
static void plan_sample(struct planner *planner, const struct jit_sample *sample)
{
    struct spans *spans = mapped_in(planner, sample->pid);
    struct bytes set = interner_key(&planner->sampled->sets, sample->functions);
    const uint32_t *functions = (const uint32_t *)set.data;
    size_t count = set.size / sizeof *functions, first_added = planner->added->count;
    for (size_t i = 0; i < count; i++)
        ensure_mapped(planner, spans, sample, functions[i]);
    if (planner->added->count == first_added)
        return;

    AUTO_VEC struct u64s by_size = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&by_size,
                 planner->sampled->functions.items[functions[i]].size << 32 | functions[i]);
    vec_sort(&by_size, u64s_compare);
    while (count--)
        ensure_mapped(planner, spans, sample, (uint32_t)by_size.items[count]);
}

static int compare_added(const void *left, const void *right)
{
    const struct added_mapping *a = left, *b = right;
    return a->before->record != b->before->record ? COMPARE(a->before->record, b->before->record)
                                                  : COMPARE(a->order, b->order);
}

void mappings_plan(struct added_mappings *added, const struct sampled *sampled,
                   const struct perf_batch *batch)
{
    *added = (struct added_mappings){0};
    struct planner planner = {added, sampled};
    size_t next_sideband = 0;
    vec_for_each (sample, &sampled->samples) {
        while (next_sideband < batch->sidebands.count &&
               batch->sidebands.items[next_sideband].time <= sample->time)
            apply_sideband(&planner, &batch->sidebands.items[next_sideband++]);
        plan_sample(&planner, sample);
    }
    struct map_slot pair;
    for (size_t at = 0; map_next(&planner.mapped, &at, &pair);) {
        AUTO_FREE struct spans *spans = (struct spans *)(uintptr_t)pair.value;
        vec_deinit(spans);
    }
    map_deinit(&planner.mapped);

    vec_sort(added, compare_added);
    for (size_t i = added->count; i-- > 0;)
        *map_insert(&added->first_by_record, (uintptr_t)added->items[i].before->record, NULL) = i;
}

void added_mappings_deinit(struct added_mappings *added)
{
    vec_deinit(added);
    map_deinit(&added->first_by_record);
}
