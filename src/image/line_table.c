#include "image/line_table.h"

#include "base/search.h"

void jit_line_table_deinit(struct jit_line_table *table)
{
    vec_deinit(&table->sites);
    vec_deinit(&table->rows);
    arena_deinit(&table->strings);
}

void jit_line_table_add(struct jit_line_table *table, uint32_t offset, const char *file,
                        uint32_t line)
{
    const struct jit_site *last = table->sites.count ? vec_last(&table->sites) : NULL;
    if (line && !(last && last->frame.file == file && last->frame.line == line))
        vec_push(&table->sites,
                 (struct jit_site){.frame = {.file = file, .line = line}, .caller = JIT_NO_SITE});
    uint32_t site = line ? (uint32_t)table->sites.count - 1 : JIT_NO_SITE;
    vec_push(&table->rows, (struct jit_row){.offset = offset, .site = site});
}

/* Sites are numbered as written, so among rows for one offset the last one written stays last. */
static int compare_rows(const void *a, const void *b)
{
    const struct jit_row *left = a;
    const struct jit_row *right = b;
    return left->offset != right->offset ? COMPARE(left->offset, right->offset)
                                         : COMPARE(left->site + 1, right->site + 1);
}

void jit_line_table_finish(struct jit_line_table *table, uint32_t bias, uint32_t size)
{
    struct jit_row *rows = table->rows.items;
    size_t count = table->rows.count;
    size_t sorted = 1;
    while (sorted < count && rows[sorted - 1].offset <= rows[sorted].offset)
        sorted++;
    if (sorted < count)
        vec_sort(&table->rows, compare_rows);
    if (count && rows[0].offset < bias)
        bias = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count && rows[i].offset - bias < size; i++) {
        struct jit_row row = {.offset = rows[i].offset - bias, .site = rows[i].site};
        kept -= kept && rows[kept - 1].offset == row.offset;
        /* A row that repeats the one before stays out. */
        if (!kept || rows[kept - 1].site != row.site)
            rows[kept++] = row;
    }
    table->rows.count = kept;
}

struct source_stack jit_line_table_find(const struct jit_line_table *table, uint32_t offset,
                                        struct arena *arena)
{
    size_t begun = COUNT_LEADING(i, table->rows.count, table->rows.items[i].offset <= offset);
    uint32_t site = begun ? table->rows.items[begun - 1].site : JIT_NO_SITE;
    if (site == JIT_NO_SITE)
        return (struct source_stack){0};
    const struct jit_site *sites = table->sites.items;
    if (sites[site].caller == JIT_NO_SITE)
        return (struct source_stack){.frames = &sites[site].frame, .count = 1};

    struct source_frame frames[JIT_MAX_INLINE_DEPTH];
    uint32_t count = 0;
    for (; site != JIT_NO_SITE; site = sites[site].caller) {
        count -= count == JIT_MAX_INLINE_DEPTH;
        frames[count++] = sites[site].frame;
    }
    return (struct source_stack){.frames = arena_copy(arena, frames, count * sizeof *frames),
                                 .count = count};
}
