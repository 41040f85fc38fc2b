/* The page's samples, summed into cells: one for each thread, slice of time and node. */
#include "base/sort.h"
#include "view/page/parts.h"

#include <inttypes.h>

enum { MAX_SLICES = 500, MAX_CELLS = 700000, SHORTEST_SLICE_NS = 1000 };

/* A cell's key is its thread, slice and node, so that sorted keys differ by little. */
enum { NODE_BITS = 20, SLICE_BITS = 9 };

struct cell {
    uint64_t key;
    uint64_t samples, amount;
};

struct slicing {
    struct page *page;
    uint64_t *start_times; /* of each recording */
    uint64_t duration, slice_ns;
    uint32_t *thread_numbers; /* on the page, plus 1; 0 for one without samples */
    VEC(struct cell) cells;
};

static void add_threads(struct slicing *slicing)
{
    struct page *page = slicing->page;
    uint32_t count = 0;
    json_begin_array(&page->json, "threads");
    vec_for_each (entry, &page->profile->entries) {
        if (!cost_metric_includes(page->metric, entry) || slicing->thread_numbers[entry->thread])
            continue;
        slicing->thread_numbers[entry->thread] = ++count;
        const struct profile_thread *thread = &page->profile->threads.items[entry->thread];
        json_begin_object(&page->json, NULL);
        json_unsigned(&page->json, "recording", thread->recording);
        json_signed(&page->json, "pid", (int32_t)thread->pid);
        json_signed(&page->json, "tid", (int32_t)thread->tid);
        page_write_text(page, "name", thread->comm);
        page_write_text(page, "process", thread->process_comm);
        json_end_object(&page->json);
    }
    json_end_array(&page->json);
}

static uint64_t *start_time_of(const struct slicing *slicing, const struct profile_sample *sample)
{
    const struct profile *profile = slicing->page->profile;
    uint32_t thread = profile->entries.items[sample->entry].thread;
    return &slicing->start_times[profile->threads.items[thread].recording];
}

/* Recordings have their own clocks, so each starts at 0. */
static void measure_time(struct slicing *slicing)
{
    const struct profile *profile = slicing->page->profile;
    memset(slicing->start_times, 0xff, profile->recordings.count * sizeof *slicing->start_times);
    vec_for_each (sample, &profile->samples) {
        uint64_t *start = start_time_of(slicing, sample);
        *start = MIN(*start, sample->time);
        slicing->duration = MAX(slicing->duration, sample->time - *start);
    }
}

static bool has_times(const struct profile *profile)
{
    vec_for_each (recording, &profile->recordings)
        if (perf_reader_info(*recording)->untimed)
            return false;
    return true;
}

/* The shortest of 1, 2 or 5 times a power of ten that gives at most `most` slices. */
static uint64_t choose_slice(uint64_t duration, uint64_t most)
{
    uint64_t length = SHORTEST_SLICE_NS;
    for (unsigned step = 0; duration / length >= most && length < UINT64_MAX / 3; step++)
        length = step % 3 == 1 ? length / 2 * 5 : length * 2;
    return length;
}

static void fill_cells(struct slicing *slicing)
{
    const struct page *page = slicing->page;
    AUTO_VEC VEC(struct keyed) sorted = {0};
    vec_for_each (sample, &page->profile->samples) {
        uint32_t node = page->entry_nodes[sample->entry];
        if (node == NO_ID)
            continue;
        uint64_t thread =
            slicing->thread_numbers[page->profile->entries.items[sample->entry].thread] - 1;
        uint64_t slice = (sample->time - *start_time_of(slicing, sample)) / slicing->slice_ns;
        vec_push(&sorted, (struct keyed){.key = (thread << SLICE_BITS | slice) << NODE_BITS | node,
                                         .value = cost_amount(page->metric, sample_cost(sample))});
    }
    sort_keyed(sorted.items, sorted.count);
    slicing->cells.count = 0;
    vec_for_each (sample, &sorted) {
        if (!slicing->cells.count || vec_last(&slicing->cells)->key != sample->key)
            vec_push(&slicing->cells, (struct cell){sample->key});
        vec_last(&slicing->cells)->samples++;
        vec_last(&slicing->cells)->amount += sample->value;
    }
}

static void write_cells(const struct slicing *slicing, struct out *out)
{
    out_uleb(out, slicing->cells.count);
    uint64_t previous = 0;
    vec_for_each (cell, &slicing->cells) {
        out_uleb(out, cell->key - previous);
        previous = cell->key;
    }
    vec_for_each (cell, &slicing->cells)
        out_uleb(out, cell->samples);
    vec_for_each (cell, &slicing->cells)
        out_uleb(out, cell->amount);
}

void page_add_samples(struct page *page)
{
    const struct profile *profile = page->profile;
    struct slicing slicing = {
        .page = page,
        .start_times = xcalloc(profile->recordings.count, sizeof *slicing.start_times),
        .thread_numbers = xcalloc(profile->threads.count, sizeof *slicing.thread_numbers),
    };
    add_threads(&slicing);
    measure_time(&slicing);
    uint64_t most = MAX_SLICES;
    for (;; most /= 4) {
        slicing.slice_ns = choose_slice(slicing.duration, most);
        fill_cells(&slicing);
        if (slicing.cells.count <= MAX_CELLS || most == 1)
            break;
    }
    uint64_t slices = slicing.duration / slicing.slice_ns + 1;
    if (most < MAX_SLICES)
        warnings_add(page->omissions,
                     "To keep this page small, the timeline has only %" PRIu64
                     " steps; export a part with --time for finer ones.",
                     slices);
    json_bool(&page->json, "timed", has_times(profile));
    json_unsigned(&page->json, "slices", slices);
    json_unsigned(&page->json, "sliceNs", slicing.slice_ns);
    write_cells(&slicing, &page->numbers);

    free(slicing.start_times);
    free(slicing.thread_numbers);
    vec_deinit(&slicing.cells);
}
