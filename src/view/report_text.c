#include "view/report.h"

#include "base/text.h"

#include <inttypes.h>

/* What keeps a report short when the user sets no limit. */
enum { SHORT_ROWS = 40, SHORT_ROWS_WITH_GRAPHS = 10, GRAPH_LINES = 150, ROW_GRAPH_LINES = 50 };
enum { SHORT_COLUMNS = 100, NUMBER_COLUMNS = 12, ROW_GRAPH_INDENT = 12 };

enum number { TOTAL_PERCENT, SELF_PERCENT, WEIGHT_PERCENT, SAMPLES, PERIOD, NUMBER_COUNT };

struct page {
    const struct report_options *options;
    const struct table *table;
    uint64_t whole;
    bool has_graphs;
    VEC(const struct table_row *) shown;
    const char *number_titles[NUMBER_COUNT]; /* NULL if not shown */
    size_t widths[SORT_KEY_COUNT];
    struct out text;
    struct out *out;
};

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
}

/* The value with perf's mark for user or kernel code before a symbol. */
static const char *cell_text(struct page *page, const struct table_row *row, enum sort_key key)
{
    page->text.size = 0;
    if (key == SORT_SYM) {
        const struct image *image = table_row_location(page->table, row)->image;
        bool kernel = image && (image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE);
        out_str(&page->text, kernel ? "[k] " : "[.] ");
    }
    table_write_value(page->table, row, key, &page->text);
    return out_string(&page->text);
}

static void measure_columns(struct page *page)
{
    const struct sort_keys *keys = &page->table->options.keys;
    for (size_t i = 0; i < keys->count; i++) {
        size_t width = strlen(sort_key_title(keys->items[i]));
        vec_for_each (row, &page->shown) {
            size_t columns = text_columns(cell_text(page, *row, keys->items[i]));
            width = MAX(width, columns);
        }
        bool is_last = i + 1 == keys->count;
        page->widths[i] = page->options->keep_short || is_last ? MIN(width, SHORT_COLUMNS) : width;
    }
}

static void write_number_cell(struct page *page, enum number number, const char *text, bool first)
{
    const char *separator = page->options->separator;
    size_t width = number <= WEIGHT_PERCENT ? strlen("Overhead") : NUMBER_COLUMNS;
    if (separator)
        out_printf(page->out, "%s%s", first ? "" : separator, text);
    else
        out_printf(page->out, "%s%*s", first ? "" : "  ", (int)width, text);
}

/* As in perf, a separator inside a field becomes a dot. */
static void write_separated(const char *text, const char *separator, struct out *out)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *found = copy; *separator && (found = strstr(found, separator)); found++)
        *found = '.';
    out_str(out, separator);
    out_text(out, copy);
}

static void write_key_cell(struct page *page, size_t column, const char *text)
{
    if (page->options->separator) {
        write_separated(text, page->options->separator, page->out);
        return;
    }
    out_str(page->out, "  ");
    bool is_last = column + 1 == page->table->options.keys.count;
    if (is_last && !(page->options->keep_short && text_columns(text) > page->widths[column]))
        out_text(page->out, text);
    else
        out_text_column(page->out, text, page->widths[column]);
}

static void write_titles(struct page *page, bool as_dots)
{
    const struct sort_keys *keys = &page->table->options.keys;
    out_str(page->out, "# ");
    bool first = true;
    for (enum number number = 0; number < NUMBER_COUNT; number++) {
        if (!page->number_titles[number])
            continue;
        const char *dots = number <= WEIGHT_PERCENT ? "........" : "............";
        write_number_cell(page, number, as_dots ? dots : page->number_titles[number], first);
        first = false;
    }
    for (size_t i = 0; i < keys->count; i++) {
        page->text.size = 0;
        out_repeat(&page->text, '.', page->widths[i]);
        write_key_cell(page, i, as_dots ? out_string(&page->text) : sort_key_title(keys->items[i]));
    }
    out_char(page->out, '\n');
}

static void write_row(struct page *page, const struct table_row *row)
{
    const struct sort_keys *keys = &page->table->options.keys;
    out_str(page->out, page->options->separator ? "" : "  ");
    bool first = true;
    for (enum number number = 0; number < NUMBER_COUNT; number++) {
        if (!page->number_titles[number])
            continue;
        struct cost cost = number == TOTAL_PERCENT ? row->total : row->self;
        page->text.size = 0;
        if (number == WEIGHT_PERCENT)
            out_printf(&page->text, "%.2f%%", percent_of(row->weight, page->table->weight));
        else if (number <= SELF_PERCENT)
            out_printf(&page->text, "%.2f%%", percent_of(cost.period, page->whole));
        else
            out_decimal(&page->text, number == SAMPLES ? cost.samples : cost.period, 0);
        write_number_cell(page, number, out_string(&page->text), first);
        first = false;
    }
    for (size_t i = 0; i < keys->count; i++)
        write_key_cell(page, i, cell_text(page, row, keys->items[i]));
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

    struct call_tree *tree = row ? call_tree_create_for_row(table, row, graph.direction)
                                 : call_tree_create(table, graph.direction);
    double threshold = view_call_graph(table->profile, tree, &graph, page->whole,
                                       row ? ROW_GRAPH_INDENT : 0, page->out);
    call_tree_destroy(tree);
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
        .number_titles = {table_options.inclusive ? "Children" : NULL,
                          table_options.inclusive ? "Self" : "Overhead",
                          table->weight && options->table.accesses ? "Weight" : NULL,
                          options->show_samples ? "Samples" : NULL,
                          options->show_period ? "Period" : NULL},
        .out = out,
    };
    choose_rows(&page);
    measure_columns(&page);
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
