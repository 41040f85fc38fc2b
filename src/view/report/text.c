#include "view/report/report.h"
#include "view/separated.h"

#include "base/text.h"
#include "view/frames_note.h"
#include "view/short_name.h"

#include <inttypes.h>

/* What keeps a report short when the user sets no limit. */
enum { SHORT_ROWS = 40, SHORT_ROWS_WITH_GRAPHS = 10, GRAPH_LINES = 150, ROW_GRAPH_LINES = 50 };
enum { SHORT_COLUMNS = 100, PERCENT_COLUMNS = 8, NUMBER_COLUMNS = 12, ROW_GRAPH_INDENT = 12 };

/* The table of one event while it is printed. */
struct printer {
    const struct report_options *options;
    const struct table *table;
    const struct cost_metric *metric;
    uint64_t whole;
    bool has_graphs;
    struct place_index index; /* made for the first graph of a row */
    VEC(const struct table_row *) shown;
    struct report_columns columns;
    size_t widths[REPORT_COLUMNS_MAX]; /* in step with the columns */
    struct out text, name;
    struct out *out;
};

static void choose_columns(struct printer *printer)
{
    const struct report_options *options = printer->options;
    const struct report_columns *named = &options->columns;
    const bool is_usual[COLUMN_KIND_COUNT] = {
        [COLUMN_TOTAL] = printer->table->options.inclusive,
        [COLUMN_SELF] = true,
        [COLUMN_AMOUNT] = printer->metric->is_amount && options->shows_amounts,
        [COLUMN_WEIGHT] = printer->table->weight && options->table.accesses,
        [COLUMN_SAMPLES] = options->show_samples && !report_columns_has(named, COLUMN_SAMPLES),
        [COLUMN_PERIOD] = options->show_period && !report_columns_has(named, COLUMN_PERIOD),
    };
    for (enum column_kind kind = COLUMN_TOTAL; !named->are_all && kind < COLUMN_KIND_COUNT; kind++)
        if (is_usual[kind])
            report_columns_add(&printer->columns, (struct report_column){.kind = kind});
    for (size_t i = 0; i < named->count; i++)
        report_columns_add(&printer->columns, named->items[i]);
}

static int compare_samples(const void *a, const void *b)
{
    const struct table_row *left = *(const struct table_row *const *)a;
    const struct table_row *right = *(const struct table_row *const *)b;
    int order = COMPARE(right->self.samples, left->self.samples);
    return order ? order : COMPARE(left, right);
}

static void choose_rows(struct printer *printer)
{
    const struct report_options *options = printer->options;
    size_t limit = options->max_rows ? options->max_rows : SIZE_MAX;
    if (options->keep_short && !options->max_rows)
        limit = printer->has_graphs && options->graph_per_row ? SHORT_ROWS_WITH_GRAPHS : SHORT_ROWS;
    vec_for_each (row, &printer->table->rows) {
        struct cost cost = printer->table->options.by_total ? row->total : row->self;
        if (printer->shown.count < limit && (cost.samples || !options->keep_short) &&
            percent_of(cost.period, printer->whole) >= options->percent_limit)
            vec_push(&printer->shown, row);
    }
    if (report_columns_order(&options->columns) == COLUMN_SAMPLES)
        vec_sort(&printer->shown, compare_samples);
}

static const char *column_title(const struct printer *printer, struct report_column column)
{
    static const char *const titles[COLUMN_KIND_COUNT] = {
        [COLUMN_TOTAL] = "Children",  [COLUMN_SELF] = "Overhead", [COLUMN_WEIGHT] = "Weight",
        [COLUMN_SAMPLES] = "Samples", [COLUMN_PERIOD] = "Period",
    };
    if (column.kind == COLUMN_AMOUNT)
        return printer->metric->unit == COST_BYTES ? "Bytes" : "Time";
    if (column.kind == COLUMN_SELF && printer->table->options.inclusive &&
        !printer->options->columns.are_all)
        return "Self";
    return column.key ? column.key->title : titles[column.kind];
}

static void write_number(const struct printer *printer, const struct table_row *row,
                         enum column_kind column, struct out *text)
{
    struct cost cost = column == COLUMN_TOTAL ? row->total : row->self;
    if (column == COLUMN_AMOUNT)
        cost_write_amount(printer->metric->unit, cost.period, text);
    else if (column >= COLUMN_SAMPLES)
        out_decimal(text, column == COLUMN_SAMPLES ? cost.samples : cost.period, 0);
    else
        out_percent(text,
                    column == COLUMN_WEIGHT ? percent_of(row->weight, printer->table->weight)
                                            : percent_of(cost.period, printer->whole),
                    0);
}

/* A symbol has perf's mark for user or kernel code before it. */
static void write_symbol(struct printer *printer, const struct table_row *row,
                         const struct sort_key *key)
{
    enum image_kind kind = printer->table->profile->functions.items[row->function].kind;
    out_str(&printer->text, kind == IMAGE_KERNEL || kind == IMAGE_MODULE ? "[k] " : "[.] ");
    printer->name.size = 0;
    table_write_value(printer->table, row, key, &printer->name);
    if (printer->options->keep_short)
        short_name_write(&printer->text, out_string(&printer->name),
                         SHORT_COLUMNS - printer->text.size);
    else
        out_bytes(&printer->text, printer->name.data, printer->name.size);
}

static const char *cell_text(struct printer *printer, const struct table_row *row,
                             struct report_column column)
{
    printer->text.size = 0;
    if (!column.key)
        write_number(printer, row, column.kind, &printer->text);
    else if (column.key->names_function)
        write_symbol(printer, row, column.key);
    else
        table_write_value(printer->table, row, column.key, &printer->text);
    return out_string(&printer->text);
}

static size_t measure_column(struct printer *printer, size_t index)
{
    struct report_column column = printer->columns.items[index];
    if (!column.key)
        return column.kind >= COLUMN_SAMPLES ? NUMBER_COLUMNS : PERCENT_COLUMNS;
    bool is_last = index + 1 == printer->columns.count;
    size_t limit = printer->options->keep_short || is_last ? SHORT_COLUMNS : SIZE_MAX;
    size_t width = strlen(column.key->title);
    for (size_t i = 0; i < printer->shown.count && width < limit; i++) {
        size_t columns = text_columns(cell_text(printer, printer->shown.items[i], column));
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
    separated_write_name(out, copy, separator);
}

static void write_cell(struct printer *printer, size_t index, const char *text)
{
    const char *separator = printer->options->separator;
    size_t width = printer->widths[index];
    bool is_last = index + 1 == printer->columns.count;
    if (index)
        out_str(printer->out, separator ? separator : "  ");
    if (!printer->columns.items[index].key) {
        out_repeat(printer->out, ' ', width - strnlen(text, width));
        out_str(printer->out, text);
    } else if (separator) {
        write_separated(text, separator, printer->out);
    } else if (is_last && !(printer->options->keep_short && text_columns(text) > width)) {
        out_text(printer->out, text);
    } else {
        out_text_column(printer->out, text, width);
    }
}

static void write_titles(struct printer *printer, bool as_dots)
{
    out_str(printer->out, "# ");
    for (size_t i = 0; i < printer->columns.count; i++) {
        printer->text.size = 0;
        out_repeat(&printer->text, '.', printer->widths[i]);
        write_cell(printer, i,
                   as_dots ? out_string(&printer->text)
                           : column_title(printer, printer->columns.items[i]));
    }
    out_char(printer->out, '\n');
}

static void write_row(struct printer *printer, const struct table_row *row)
{
    out_str(printer->out, printer->options->separator ? "" : "  ");
    for (size_t i = 0; i < printer->columns.count; i++)
        write_cell(printer, i, cell_text(printer, row, printer->columns.items[i]));
    out_char(printer->out, '\n');
}

/* The graph of one row, or with NULL that of the whole table. */
static void write_graph(struct printer *printer, const struct table_row *row)
{
    const struct table *table = printer->table;
    struct graph_options graph = printer->options->graph;
    if (!graph.has_threshold) {
        graph.threshold = 0.5;
        graph.max_lines = row ? ROW_GRAPH_LINES : GRAPH_LINES;
    }
    if (!graph.has_direction)
        graph.direction = row && !table->options.inclusive ? CALL_TO_CALLERS : CALL_TO_CALLEES;
    bool comments = !printer->options->quiet;
    if (!row && comments)
        out_str(printer->out, "\n# Call graph, from the roots down:\n#\n");

    /* Most rows are too small to show any of their tree. */
    double threshold = graph.threshold;
    if (!row || graph.style == GRAPH_FRACTAL ||
        percent_of(row->total.period, printer->whole) >= threshold) {
        if (row && !printer->index.starts)
            place_index_init(&printer->index, table);
        struct call_tree *tree =
            row ? call_tree_create_for_row(table, &printer->index, row, graph.direction)
                : call_tree_create(table, graph.direction);
        threshold = view_call_graph(table->profile, tree, &graph, printer->whole,
                                    row ? ROW_GRAPH_INDENT : 0, printer->out);
        call_tree_destroy(tree);
    }
    if (threshold > 0 && comments && row)
        out_printf(printer->out, "#%*s(calls under %g%% are left out)\n", ROW_GRAPH_INDENT, "",
                   threshold);
    else if (threshold > 0 && comments)
        out_printf(printer->out,
                   "# Calls under %g%% are left out. '-g caller' shows each row's callees, and "
                   "'-g callee' its callers.\n",
                   threshold);
    if (row)
        out_char(printer->out, '\n');
}

static void write_left_out(struct printer *printer)
{
    size_t count = printer->table->rows.count - printer->shown.count;
    uint64_t period = 0;
    vec_for_each (row, &printer->table->rows)
        period += row->self.period;
    vec_for_each (row, &printer->shown)
        period -= (*row)->self.period;
    if (count && printer->options->max_rows)
        out_printf(printer->out, "# The other rows have %.2f%% of the self cost.\n",
                   percent_of(period, printer->whole));
    else if (count)
        out_printf(
            printer->out,
            "# %zu more %s left out, with %.2f%% of the self cost. '--percent-limit 0' shows "
            "all.\n",
            count, count == 1 ? "row is" : "rows are", percent_of(period, printer->whole));
}

static void write_heading(struct printer *printer, const struct cost_metric *metric)
{
    struct out *out = printer->out;
    out_printf(out, "#\n# Samples: %" PRIu64 " of event '", metric->total.samples);
    out_text(out, metric->name);
    out_char(out, '\'');
    if (metric->unfiltered.samples != metric->total.samples)
        out_printf(out, " (%" PRIu64 " before filters)", metric->unfiltered.samples);
    out_printf(out, "\n# Event count (approx.): %" PRIu64 "\n", metric->total.period);
    if (metric->is_amount) {
        out_str(out, "# In all: ");
        cost_write_amount(metric->unit, metric->total.period, out);
        out_char(out, '\n');
    }
    view_write_idle_note(printer->table->profile, metric->events[0], out);
    view_write_frames_note(printer->table->profile, out);
    const struct profile_accesses *accesses = printer->options->table.accesses;
    if (accesses)
        out_printf(out, "# %s\n", profile_accesses_skid_note(accesses, metric->events[0]));
    out_str(out, "#\n");
    write_titles(printer, false);
    if (!printer->options->separator)
        write_titles(printer, true);
    out_str(out, "#\n");
}

static void write_event(const struct profile *profile, uint32_t id,
                        const struct report_options *options, struct out *out)
{
    struct cost_metric metric = cost_metric_of_event(profile, id);
    struct table_options table_options = options->table;
    table_options.inclusive &= metric.has_stacks;
    table_options.by_total &= table_options.inclusive;
    struct table *table = table_create(profile, &metric, &table_options);
    struct printer printer = {
        .options = options,
        .table = table,
        .metric = &metric,
        .whole = options->relative ? metric.total.period : metric.unfiltered.period,
        .has_graphs = metric.has_stacks && options->graph.style != GRAPH_NONE,
        .out = out,
    };
    choose_columns(&printer);
    choose_rows(&printer);
    for (size_t i = 0; !options->separator && i < printer.columns.count; i++)
        printer.widths[i] = measure_column(&printer, i);
    if (options->type_stats)
        profile_accesses_write_stats(options->table.accesses, id, out);
    if (!options->quiet)
        write_heading(&printer, &metric);
    vec_for_each (row, &printer.shown) {
        write_row(&printer, *row);
        if (printer.has_graphs && options->graph_per_row)
            write_graph(&printer, *row);
    }
    if (!options->quiet)
        write_left_out(&printer);
    if (printer.has_graphs && !options->graph_per_row)
        write_graph(&printer, NULL);
    out_char(out, '\n');

    place_index_deinit(&printer.index);
    vec_deinit(&printer.shown);
    out_deinit(&printer.text);
    out_deinit(&printer.name);
    table_destroy(table);
}

static void write_quality(const struct profile *profile, struct out *out)
{
    const struct profile_quality *quality = &profile->quality;
    uint64_t samples = profile_sample_count(profile);
    out_printf(out, "# Total Lost Samples: %" PRIu64 "\n", quality->lost_samples);
    if (quality->unnamed_samples)
        out_printf(out, "# Samples without a name: %" PRIu64 " (%.2f%%)\n",
                   quality->unnamed_samples, percent_of(quality->unnamed_samples, samples));
    if (quality->cut_stacks)
        out_printf(out, "# Samples with a cut stack: %" PRIu64 " (%.2f%%)\n", quality->cut_stacks,
                   percent_of(quality->cut_stacks, samples));
    if (quality->unread_stacks)
        out_printf(out, "# Samples with unread frames: %" PRIu64 " (%.2f%%)\n",
                   quality->unread_stacks, percent_of(quality->unread_stacks, samples));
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
    /* Wall time is the last event, and is shown first. */
    size_t count = profile->events.count, first = MIN((size_t)profile_wall_event(profile), count);
    for (size_t i = 0; i < count; i++) {
        uint32_t id = (uint32_t)((first + i) % count);
        if (report_shows_event(profile, event, id) && profile->events.items[id].samples)
            write_event(profile, id, options, out);
    }
}
