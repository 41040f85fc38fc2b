/* Source lines and inlined functions. Only units with samples are parsed, each by one thread. */
#include "image/dwarf/state.h"

#if HAVE_DWARF
#include "base/pool.h"
#include "base/search.h"
#include "image/dwarf/lines.h"

struct query {
    Dwarf_Off unit;
    size_t index; /* of the address */
};

struct source_job {
    struct debug_info *info;
    const uint64_t *addresses;
    struct source_stack *stacks;
    VEC(struct query) queries; /* by unit, then address */
    struct u64s unit_starts;   /* into `queries`, and then their count */
};

/* The place where a function was inlined. */
struct inline_site {
    Dwarf_Die die;
    uint32_t caller; /* another site, or NO_ID for the function itself */
    uint32_t depth;
    struct source_frame call; /* the inlined function, and the line that calls it; filled late */
};

struct unit_work {
    struct debug_handle *handle;
    Dwarf_Die skeleton; /* the DIE with the line table: the skeleton, or the unit itself */
    struct line_table lines;
    const uint64_t *addresses;
    uint32_t *innermost; /* a site for each address, or NO_ID */
    size_t first, end;   /* the addresses that lie in the function being walked */
    void *last_seen;
    VEC(struct inline_site) sites;
};

static void claim_addresses(struct unit_work *work, Dwarf_Die *die, uint32_t site)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        size_t i = work->first + COUNT_LEADING(n, work->end - work->first,
                                               work->addresses[work->first + n] < start);
        for (; i < work->end && work->addresses[i] < end; i++)
            work->innermost[i] = site;
    }
}

/*
 * Every scope is entered whatever its address ranges, because gcc lets the ranges of a child exceed
 * those of its parent.
 */
static void walk_scope(struct unit_work *work, Dwarf_Die *scope, uint32_t caller, unsigned depth)
{
    Dwarf_Die child;
    die_for_each_unseen_child (&child, scope, &work->last_seen) {
        int tag = dwarf_tag(&child);
        uint32_t site = caller;
        if (tag == DW_TAG_inlined_subroutine) {
            uint32_t outer = caller == NO_ID ? 0 : work->sites.items[caller].depth;
            site = (uint32_t)work->sites.count;
            vec_push(&work->sites, (struct inline_site){child, caller, outer + 1});
            claim_addresses(work, &child, site);
        } else if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
                   tag != DW_TAG_catch_block) {
            continue;
        }
        if (debug_handle_may_enter(work->handle, &child, depth))
            walk_scope(work, &child, site, depth + 1);
    }
}

static void find_inline_sites(struct unit_work *work, size_t count)
{
    Dwarf_Die unit = debug_handle_full_unit(work->handle, &work->skeleton), function, next;
    for (work->first = 0; work->first < count; work->first = work->end) {
        work->end = work->first + 1;
        if (!debug_handle_function_in(work->handle, &unit, work->addresses[work->first], &function))
            continue;
        while (work->end < count &&
               debug_handle_function_in(work->handle, &unit, work->addresses[work->end], &next) &&
               next.addr == function.addr)
            work->end++;
        work->last_seen = NULL;
        walk_scope(work, &function, NO_ID, 0);
    }
}

static const struct source_frame *describe_call(struct unit_work *work, struct inline_site *site)
{
    if (site->call.function)
        return &site->call;
    const char *name = debug_handle_qualified_name(work->handle, &site->die);
    site->call.function = name ? name : "[unknown]";
    Dwarf_Word file, line;
    if (die_read_number(&site->die, DW_AT_call_file, &file) &&
        die_read_number(&site->die, DW_AT_call_line, &line)) {
        site->call.file = line_table_path(&work->lines, file, &work->handle->arena);
        site->call.line = (uint32_t)line;
    }
    return &site->call;
}

static struct source_stack build_stack(struct unit_work *work, const struct line_row *row,
                                       uint32_t site)
{
    struct source_frame place = {.line = row->line};
    if (row->found)
        place.file = line_table_path(&work->lines, row->file, &work->handle->arena);
    if (site == NO_ID && !place.file)
        return (struct source_stack){0};
    uint32_t count = 1 + (site == NO_ID ? 0 : work->sites.items[site].depth);
    struct source_frame *frames = arena_alloc(&work->handle->arena, count * sizeof *frames);
    frames[0] = place;
    for (uint32_t i = 1; i < count; i++, site = work->sites.items[site].caller) {
        const struct source_frame *call = describe_call(work, &work->sites.items[site]);
        frames[i - 1].function = call->function;
        frames[i] = (struct source_frame){.file = call->file, .line = call->line};
    }
    return (struct source_stack){.frames = frames, .count = count};
}

static void resolve_unit(void *context, size_t index, unsigned worker)
{
    struct source_job *job = context;
    const struct query *queries = job->queries.items + job->unit_starts.items[index];
    size_t count = job->unit_starts.items[index + 1] - job->unit_starts.items[index];
    AUTO_FREE uint64_t *addresses = xreallocarray(NULL, count, sizeof *addresses);
    AUTO_FREE uint32_t *innermost = xreallocarray(NULL, count, sizeof *innermost);
    for (size_t i = 0; i < count; i++) {
        addresses[i] = job->addresses[queries[i].index];
        innermost[i] = NO_ID;
    }
    struct unit_work work = {
        .handle = debug_info_borrow(job->info), .addresses = addresses, .innermost = innermost};
    if (dwarf_offdie(work.handle->view.dwarf, queries->unit, &work.skeleton)) {
        AUTO_FREE struct line_row *rows = xcalloc(count, sizeof *rows);
        line_table_init(&work.lines, &job->info->sections, &work.skeleton);
        line_table_find_rows(&work.lines, job->info->lowest_code, addresses, count, rows);
        find_inline_sites(&work, count);
        for (size_t i = 0; i < count; i++)
            job->stacks[queries[i].index] = build_stack(&work, &rows[i], innermost[i]);
    }
    line_table_deinit(&work.lines);
    vec_deinit(&work.sites);
    debug_handle_return(work.handle);
}

static int compare_queries(const void *first, const void *second)
{
    const struct query *a = first, *b = second;
    return a->unit != b->unit ? COMPARE(a->unit, b->unit) : COMPARE(a->index, b->index);
}

void debug_info_find_sources(struct debug_info *info, const uint64_t *addresses, size_t count,
                             unsigned jobs, struct source_stack *stacks)
{
    struct source_job job = {.info = info, .addresses = addresses, .stacks = stacks};
    for (size_t i = 0; i < count; i++) {
        Dwarf_Off unit = code_index_find(&info->units, addresses[i]);
        if (unit)
            vec_push(&job.queries, (struct query){unit, i});
    }
    vec_sort(&job.queries, compare_queries);
    for (size_t i = 0; i < job.queries.count; i++)
        if (!i || job.queries.items[i].unit != job.queries.items[i - 1].unit)
            vec_push(&job.unit_starts, i);
    vec_push(&job.unit_starts, job.queries.count);
    pool_run(jobs, job.unit_starts.count - 1, resolve_unit, &job);
    vec_deinit(&job.queries);
    vec_deinit(&job.unit_starts);
}
#endif
