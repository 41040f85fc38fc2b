#include "view/report/report.h"

#include "base/text.h"

#include <inttypes.h>

/* What keeps a report short when the user sets no limit. */
enum { SHORT_ROWS = 40, SHORT_ROWS_WITH_GRAPHS = 10, GRAPH_LINES = 150, ROW_GRAPH_LINES = 50 };
enum { SHORT_COLUMNS = 100, PERCENT_COLUMNS = 8, NUMBER_COLUMNS = 12, ROW_GRAPH_INDENT = 12 };

struct page {
    const struct report_options *options;
    const struct table *table;
    uint64_t whole;
    bool has_graphs;
    struct place_index index; /* made for the first graph of a row */
    VEC(const struct table_row *) shown;
    struct report_columns columns;
    size_t widths[COLUMN_COUNT]; /* in step with the columns */
    struct out text;
    struct out *out;
};

static void choose_columns(struct page *page)
{
    const struct report_options *options = page->options;
    const struct report_columns *named = &options->columns;
    const bool is_usual[COLUMN_COUNT] = {
        [COLUMN_TOTAL] = page->table->options.inclusive,
        [COLUMN_SELF] = true,
        [COLUMN_WEIGHT] = page->table->weight && options->table.accesses,
        [COLUMN_SAMPLES] = options->show_samples && !report_columns_has(named, COLUMN_SAMPLES),
        [COLUMN_PERIOD] = options->show_period && !report_columns_has(named, COLUMN_PERIOD),
    };
    for (unsigned column = COLUMN_TOTAL; !named->are_all && column < COLUMN_COUNT; column++)
        if (is_usual[column])
            report_columns_add(&page->columns, column);
    for (size_t i = 0; i < named->count; i++)
        report_columns_add(&page->columns, named->items[i]);
}

static int compare_samples(const void *a, const void *b)
{
    const struct table_row *left = *(const struct table_row *const *)a;
    const struct table_row *right = *(const struct table_row *const *)b;
    int order = COMPARE(right->self.samples, left->self.samples);
    return order ? order : COMPARE(left, right);
}

static void choose_rows(struct page *page)
{
    const struct report_options *options = page->options;
    size_t limit = options->max_rows ? options->max_rows : SIZE_MAX;
    if (options->keep_short && !options->max_rows)
        limit = page->has_graphs && options->graph_per_row ? SHORT_ROWS_WITH_GRAPHS : SHORT_ROWS;
    vec_for_each (row, &page->table->rows) {
        struct cost cost = page->table->options.by_total ? row->total : row->self;
        if (page->shown.count < limit && (cost.samples || !options->keep_short) &&
            percent_of(cost.period, page->whole) >= options->percent_limit)
            vec_push(&page->shown, row);
    }
    if (report_columns_order(&options->columns) == COLUMN_SAMPLES)
        vec_sort(&page->shown, compare_samples);
}

static const char *column_title(const struct page *page, unsigned column)
{
    static const char *const titles[COLUMN_COUNT] = {
        [COLUMN_TOTAL] = "Children",  [COLUMN_SELF] = "Overhead", [COLUMN_WEIGHT] = "Weight",
        [COLUMN_SAMPLES] = "Samples", [COLUMN_PERIOD] = "Period",
    };
    if (column == COLUMN_SELF && page->table->options.inclusive && !page->options->columns.are_all)
        return "Self";
    return column_is_number(column) ? titles[column] : sort_key_title(column);
}

static void write_number(const struct page *page, const struct table_row *row, unsigned column,
                         struct out *text)
{
    struct cost cost = column == COLUMN_TOTAL ? row->total : row->self;
    if (column >= COLUMN_SAMPLES)
        out_decimal(text, column == COLUMN_SAMPLES ? cost.samples : cost.period, 0);
    else
        out_percent(text,
                    column == COLUMN_WEIGHT ? percent_of(row->weight, page->table->weight)
                                            : percent_of(cost.period, page->whole),
                    0);
}

/* A symbol has perf's mark for user or kernel code before it. */
static const char *cell_text(struct page *page, const struct table_row *row, unsigned column)
{
    page->text.size = 0;
    if (column == SORT_SYM) {
        enum image_kind kind = page->table->profile->functions.items[row->function].kind;
        out_str(&page->text, kind == IMAGE_KERNEL || kind == IMAGE_MODULE ? "[k] " : "[.] ");
    }
    if (column_is_number(column))
        write_number(page, row, column, &page->text);
    else
        table_write_value(page->table, row, column, &page->text);
    return out_string(&page->text);
}

static size_t measure_column(struct page *page, size_t index)
{
    unsigned column = page->columns.items[index];
    if (column_is_number(column))
        return column >= COLUMN_SAMPLES ? NUMBER_COLUMNS : PERCENT_COLUMNS;
    bool is_last = index + 1 == page->columns.count;
    size_t limit = page->options->keep_short || is_last ? SHORT_COLUMNS : SIZE_MAX;
    size_t width = strlen(sort_key_title(column));
    for (size_t i = 0; i < page->shown.count && width < limit; i++) {
        size_t columns = text_columns(cell_text(page, page->shown.items[i], column));
        width = MAX(width, columns);
    }
    return MIN(width, limit);
}

/* As in perf, a separator inside a name becomes a dot. */
static void write_separated(const char *text, const char *separator, struct out *out)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *found = copy; (found = strstr(found, separator)); found++)
        *found = '.';
    out_text(out, copy);
}

static void write_cell(struct page *page, size_t index, const char *text)
{
    const char *separator = page->options->separator;
    size_t width = page->widths[index];
    bool is_last = index + 1 == page->columns.count;
    if (index)
        out_str(page->out, separator ? separator : "  ");
    if (column_is_number(page->columns.items[index])) {
        out_repeat(page->out, ' ', width - strnlen(text, width));
        out_str(page->out, text);
    } else if (separator) {
        write_separated(text, separator, page->out);
    } else if (is_last && !(page->options->keep_short && text_columns(text) > width)) {
        out_text(page->out, text);
    } else {
        out_text_column(page->out, text, width);
    }
}

static void write_titles(struct page *page, bool as_dots)
{
    out_str(page->out, "# ");
    for (size_t i = 0; i < page->columns.count; i++) {
        page->text.size = 0;
        out_repeat(&page->text, '.', page->widths[i]);
        write_cell(page, i,
                   as_dots ? out_string(&page->text) : column_title(page, page->columns.items[i]));
    }
    out_char(page->out, '\n');
}

static void write_row(struct page *page, const struct table_row *row)
{
    out_str(page->out, page->options->separator ? "" : "  ");
    for (size_t i = 0; i < page->columns.count; i++)
        write_cell(page, i, cell_text(page, row, page->columns.items[i]));
    out_char(page->out, '\n');
}

/* The graph of one row, or with NULL that of the whole table. */
static void write_graph(struct page *page, const struct table_row *row)
{
    const struct table *table = page->table;
    struct graph_options graph = page->options->graph;
    if (!graph.has_threshold) {
        graph.threshold = 0.5;
        graph.max_lines = row ? ROW_GRAPH_LINES : GRAPH_LINES;
    }
    if (!graph.has_direction)
        graph.direction = row && !table->options.inclusive ? CALL_TO_CALLERS : CALL_TO_CALLEES;
    bool comments = !page->options->quiet;
    if (!row && comments)
        out_str(page->out, "\n# Call graph, from the roots down:\n#\n");

    /* Most rows are too small to show any of their tree. */
    double threshold = graph.threshold;
    if (!row || graph.style == GRAPH_FRACTAL ||
        percent_of(row->total.period, page->whole) >= threshold) {
        if (row && !page->index.starts)
            place_index_init(&page->index, table);
        struct call_tree *tree =
            row ? call_tree_create_for_row(table, &page->index, row, graph.direction)
                : call_tree_create(table, graph.direction);
        threshold = view_call_graph(table->profile, tree, &graph, page->whole,
                                    row ? ROW_GRAPH_INDENT : 0, page->out);
        call_tree_destroy(tree);
    }
    if (threshold > 0 && comments && row)
        out_printf(page->out, "#%*s(calls under %g%% are left out)\n", ROW_GRAPH_INDENT, "",
                   threshold);
    else if (threshold > 0 && comments)
        out_printf(page->out,
                   "# Calls under %g%% are left out. '-g caller' shows each row's callees, and "
                   "'-g callee' its callers.\n",
                   threshold);
    if (row)
        out_char(page->out, '\n');
}

static void write_left_out(struct page *page)
{
    size_t count = page->table->rows.count - page->shown.count;
    uint64_t period = 0;
    vec_for_each (row, &page->table->rows)
        period += row->self.period;
    vec_for_each (row, &page->shown)
        period -= (*row)->self.period;
    if (count && page->options->max_rows)
        out_printf(page->out, "# The other rows have %.2f%% of the self cost.\n",
                   percent_of(period, page->whole));
    else if (count)
        out_printf(
            page->out,
            "# %zu more %s left out, with %.2f%% of the self cost. '--percent-limit 0' shows "
            "all.\n",
            count, count == 1 ? "row is" : "rows are", percent_of(period, page->whole));
}

static void write_heading(struct page *page, uint32_t id)
{
    const struct profile_event *event = &page->table->profile->events.items[id];
    struct out *out = page->out;
    out_printf(out, "#\n# Samples: %" PRIu64 " of event '", event->samples);
    out_text(out, event->name);
    out_char(out, '\'');
    if (event->all_samples != event->samples)
        out_printf(out, " (%" PRIu64 " before filters)", event->all_samples);
    out_printf(out, "\n# Event count (approx.): %" PRIu64 "\n", event->period);
    const struct profile_accesses *accesses = page->options->table.accesses;
    if (accesses)
        out_printf(out, "# %s\n", profile_accesses_skid_note(accesses, id));
    out_str(out, "#\n");
    write_titles(page, false);
    if (!page->options->separator)
        write_titles(page, true);
    out_str(out, "#\n");
}

static void write_event(const struct profile *profile, uint32_t id,
                        const struct report_options *options, struct out *out)
{
    const struct profile_event *event = &profile->events.items[id];
    struct table_options table_options = options->table;
    table_options.inclusive &= event->has_stacks;
    table_options.by_total &= table_options.inclusive;
    struct table *table = table_create(profile, id, &table_options);
    struct page page = {
        .options = options,
        .table = table,
        .whole = options->relative ? event->period : event->all_period,
        .has_graphs = event->has_stacks && options->graph.style != GRAPH_NONE,
        .out = out,
    };
    choose_columns(&page);
    choose_rows(&page);
    for (size_t i = 0; !options->separator && i < page.columns.count; i++)
        page.widths[i] = measure_column(&page, i);
    if (options->type_stats)
        profile_accesses_write_stats(options->table.accesses, id, out);
    if (!options->quiet)
        write_heading(&page, id);
    vec_for_each (row, &page.shown) {
        write_row(&page, *row);
        if (page.has_graphs && options->graph_per_row)
            write_graph(&page, *row);
    }
    if (!options->quiet)
        write_left_out(&page);
    if (page.has_graphs && !options->graph_per_row)
        write_graph(&page, NULL);
    out_char(out, '\n');

    place_index_deinit(&page.index);
    vec_deinit(&page.shown);
    out_deinit(&page.text);
    table_destroy(table);
}

static void write_quality(const struct profile *profile, struct out *out)
{
    const struct profile_quality *quality = &profile->quality;
    uint64_t samples = 0;
    vec_for_each (event, &profile->events)
        samples += event->samples;
    out_printf(out, "# Total Lost Samples: %" PRIu64 "\n", quality->lost_samples);
    if (quality->unnamed_samples)
        out_printf(out, "# Samples without a name: %" PRIu64 " (%.2f%%)\n",
                   quality->unnamed_samples, percent_of(quality->unnamed_samples, samples));
    if (quality->cut_stacks)
        out_printf(out, "# Samples with a cut stack: %" PRIu64 " (%.2f%%)\n", quality->cut_stacks,
                   percent_of(quality->cut_stacks, samples));
    if (quality->recovered)
        out_str(out, "# The recording is damaged; this is what could be recovered.\n");
    if (!samples)
        out_str(out, "# There are no samples to show.\n");
}

void view_report_text(const struct profile *profile, uint32_t event,
                      const struct report_options *options, struct out *out)
{
    if (!options->quiet)
        write_quality(profile, out);
    for (uint32_t id = 0; id < profile->events.count; id++)
        if ((event == NO_ID || event == id) && profile->events.items[id].samples)
            write_event(profile, id, options, out);
}
