#include "view/report/report.h"
#include "view/separated.h"

#include "base/text.h"
#include "profile/query/hierarchy.h"
#include "view/frames_note.h"
#include "view/report/event_group.h"
#include "view/rounded_count.h"
#include "view/short_name.h"

#include <inttypes.h>

/* What keeps a report short when the user sets no limit. */
enum { SHORT_ROWS = 40, SHORT_ROWS_WITH_GRAPHS = 10, GRAPH_LINES = 150, ROW_GRAPH_LINES = 50 };
enum { SHORT_COLUMNS = 100, PERCENT_COLUMNS = 8, NUMBER_COLUMNS = 12, ROW_GRAPH_INDENT = 12 };
enum { LEVEL_INDENT = 3, LEVEL_GAP = 6 };

/* The table of one event, or of a group of them, while it is printed. */
struct printer {
    const struct report_options *options;
    const struct table *table;
    const struct event_group *group;
    const struct cost_metric *metric; /* the group's first */
    uint64_t whole;                   /* of that one */
    bool has_graphs;
    struct place_index index; /* made for the first graph of a row */
    VEC(const struct table_row *) shown;
    struct report_columns columns;
    size_t widths[REPORT_COLUMNS_MAX]; /* in step with the columns */
    struct out text, name;
    struct out *out;
};

/* What an event's percentages are of. */
static uint64_t whole_of(const struct report_options *options, const struct cost_metric *metric)
{
    return options->relative ? metric->total.period : metric->unfiltered.period;
}

/* If a filter leaves this key one value, perf's layout has that above the table, and no column. */
static const char *only_value(const struct printer *printer, const struct sort_key *key)
{
    const struct profile_options *filters = &printer->table->profile->options;
    const char *list = sort_key_is(key, "comm")  ? filters->comms
                       : sort_key_is(key, "dso") ? filters->dsos
                       : sort_key_is(key, "sym") ? filters->symbols
                                                 : NULL;
    return printer->options->perfs_layout && list && !strchr(list, ',') ? list : NULL;
}

/* perf's layout has no column for a field of another tracepoint than the table's. */
static bool is_foreign_field(const struct printer *printer, const struct sort_key *key)
{
    const struct table *table = printer->table;
    return printer->options->perfs_layout && key && table->rows.count &&
           !sort_key_applies(key, table->profile, table_row_entry(table, table->rows.items));
}

static void choose_columns(struct printer *printer)
{
    const struct report_options *options = printer->options;
    const struct report_columns *named = &options->columns;
    const bool is_usual[COLUMN_KIND_COUNT] = {
        [COLUMN_TOTAL] = printer->table->options.inclusive,
        [COLUMN_SELF] = true,
        [COLUMN_KERNEL] = options->shows_modes,
        [COLUMN_USER] = options->shows_modes,
        [COLUMN_AMOUNT] =
            printer->metric->is_amount && options->shows_amounts && printer->group->count == 1,
        [COLUMN_WEIGHT] =
            printer->table->weight && options->table.accesses && printer->group->count == 1,
        [COLUMN_SAMPLES] = options->show_samples && !report_columns_has(named, COLUMN_SAMPLES),
        [COLUMN_PERIOD] = options->show_period && !report_columns_has(named, COLUMN_PERIOD),
    };
    for (enum column_kind kind = COLUMN_TOTAL; !named->are_all && kind < COLUMN_KIND_COUNT; kind++)
        if (is_usual[kind])
            report_columns_add(&printer->columns, (struct report_column){.kind = kind});
    bool keeps_a_key = false;
    for (size_t i = 0; i < named->count; i++)
        keeps_a_key |= named->items[i].key && !only_value(printer, named->items[i].key);
    for (size_t i = 0; i < named->count; i++)
        if ((!keeps_a_key || !only_value(printer, named->items[i].key)) &&
            !is_foreign_field(printer, named->items[i].key))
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
        if (printer->shown.count < limit &&
            (cost.samples || !options->keep_short || printer->group->count > 1) &&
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
        [COLUMN_SAMPLES] = "Samples", [COLUMN_PERIOD] = "Period", [COLUMN_KERNEL] = "sys",
        [COLUMN_USER] = "usr",
    };
    if (column.kind == COLUMN_AMOUNT)
        return printer->metric->unit == COST_BYTES ? "Bytes" : "Time";
    if (column.kind == COLUMN_SELF && printer->table->options.inclusive &&
        !printer->options->columns.are_all)
        return "Self";
    if (printer->options->perfs_layout && sort_key_is(column.key, "tid"))
        return "Pid:Command";
    return column.key ? column.key->title : titles[column.kind];
}

static size_t number_width(enum column_kind column)
{
    return column >= COLUMN_SAMPLES ? NUMBER_COLUMNS : PERCENT_COLUMNS;
}

static uint64_t number_of(struct row_part part, enum column_kind column)
{
    switch (column) {
    case COLUMN_TOTAL:
        return part.total.period;
    case COLUMN_KERNEL:
        return part.kernel_period;
    case COLUMN_USER:
        return part.user_period;
    case COLUMN_SAMPLES:
        return part.self.samples;
    default:
        return part.self.period;
    }
}

/* One for each event of the group. */
static void write_numbers(const struct printer *printer, const struct table_row *row,
                          enum column_kind column, struct out *text)
{
    const char *separator = printer->options->separator;
    for (uint32_t i = 0; i < printer->group->count; i++) {
        uint64_t number = number_of(table_row_part(row, i), column);
        size_t width = i && !separator ? number_width(column) - 1 : 0;
        if (i)
            out_str(text, separator ?: " ");
        if (column == COLUMN_AMOUNT)
            cost_write_amount(printer->metric->unit, number, text);
        else if (column >= COLUMN_SAMPLES)
            out_decimal(text, number, width);
        else if (column == COLUMN_WEIGHT)
            out_percent(text, percent_of(row->weight, printer->table->weight), width);
        else
            out_percent(text,
                        percent_of(number, whole_of(printer->options, &printer->group->items[i])),
                        width);
    }
}

/* A symbol has perf's mark for user or kernel code before it. */
static void write_symbol(struct printer *printer, const struct table_row *row,
                         const struct sort_key *key)
{
    enum image_kind kind = printer->table->profile->functions.items[row->function].kind;
    bool in_kernel = key->details
                         ? sort_key_names_kernel(key, table_row_subject(printer->table, row))
                         : image_kind_is_in_kernel(kind);
    out_str(&printer->text, in_kernel ? "[k] " : "[.] ");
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
        write_numbers(printer, row, column.kind, &printer->text);
    else if (column.key->names_function)
        write_symbol(printer, row, column.key);
    else
        table_write_value(printer->table, row, column.key, &printer->text);
    return out_string(&printer->text);
}

static size_t measure_column(struct printer *printer, size_t index)
{
    struct report_column column = printer->columns.items[index];
    if (printer->options->widths[index])
        return printer->options->widths[index];
    if (!column.key)
        return number_width(column.kind) * printer->group->count;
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

/* As in perf, a width that the user chose is filled with the name's start, with no "...". */
static void write_cut(const char *text, size_t width, bool is_last, struct out *out)
{
    size_t size = 0, columns = 0;
    for (; text[size] && columns + text_next(text + size).columns <= width;
         size += text_next(text + size).size)
        columns += text_next(text + size).columns;
    AUTO_FREE char *start = xstrndup(text, size);
    out_text(out, start);
    out_repeat(out, ' ', is_last ? 0 : width - columns);
}

static void write_cell(struct printer *printer, size_t index, const char *text)
{
    const char *separator = printer->options->separator;
    size_t width = printer->widths[index];
    bool is_last = index + 1 == printer->columns.count;
    const struct sort_key *key = printer->columns.items[index].key;
    /* Any part of a tracepoint's text may be what tells its rows apart. */
    bool shortens = printer->options->keep_short && !sort_key_is(key, "trace");
    if (index)
        out_str(printer->out, separator ? separator : "  ");
    if (!key) {
        out_repeat(printer->out, ' ', width - strnlen(text, width));
        out_str(printer->out, text);
    } else if (separator) {
        write_separated(text, separator, printer->out);
    } else if (printer->options->widths[index]) {
        write_cut(text, width, is_last, printer->out);
    } else if (is_last && !(shortens && text_columns(text) > width)) {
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

/* In a hierarchy the numbers come first, and all keys share the last column. */
static void write_numbers_of_level(struct printer *printer, const struct table_row *row)
{
    for (size_t i = 0; i < printer->columns.count; i++) {
        struct report_column column = printer->columns.items[i];
        if (!column.key)
            write_cell(printer, i,
                       row ? cell_text(printer, row, column) : column_title(printer, column));
    }
}

static void write_level_titles(struct printer *printer)
{
    const struct sort_keys *keys = &printer->table->options.keys;
    out_str(printer->out, "# ");
    write_numbers_of_level(printer, NULL);
    for (size_t i = 0; i < keys->count; i++)
        out_printf(printer->out, "%s%s", i ? " / " : printer->options->separator ?: "  ", keys->items[i]->title);
    out_char(printer->out, '\n');
}

/* The graph of one row, or with NULL that of the whole table. */
static void write_graph(struct printer *printer, const struct table_row *row)
{
    const struct table *table = printer->table;
    struct graph_options graph = printer->options->graph;
    if (!graph.has_threshold) {
        graph.threshold = 0.5;
        graph.max_lines = graph.perfs_layout ? 0 : row ? ROW_GRAPH_LINES : GRAPH_LINES;
    }
    graph.direction = graph_direction_for_row(&graph, !row || table->options.inclusive);
    bool comments = !printer->options->quiet && !graph.perfs_layout;
    if (!row && comments)
        out_str(printer->out, "\n# Call graph, from the roots down:\n#\n");

    /* Most rows are too small to show any of their tree. */
    double threshold = graph.threshold;
    if (!row || graph.style == GRAPH_FRACTAL ||
        percent_of(row->total.period, printer->whole) >= threshold) {
        if (row && !printer->index.starts)
            place_index_init(&printer->index, table);
        struct call_tree *tree = row ? call_tree_create_for_row(table, &printer->index, row,
                                                                graph.direction, graph.perfs_layout)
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

static void write_hierarchy(struct printer *printer)
{
    const struct report_options *options = printer->options;
    const struct sort_keys *keys = &printer->table->options.keys;
    struct out *out = printer->out;
    CLEANUP(hierarchy_deinit) struct hierarchy hierarchy;
    hierarchy_init(&hierarchy, printer->table);
    vec_for_each (node, &hierarchy) {
        if (percent_of(node->row.self.period, printer->whole) < options->percent_limit)
            continue;
        out_repeat(out, ' ', 2 + LEVEL_INDENT * node->level);
        write_numbers_of_level(printer, &node->row);
        const char *name =
            cell_text(printer, &node->row, (struct report_column){.key = keys->items[node->level]});
        if (options->separator) {
            out_str(out, options->separator);
            write_separated(name, options->separator, out);
        } else {
            out_repeat(out, ' ', 2 + LEVEL_GAP);
            out_text(out, name);
        }
        out_char(out, '\n');
        if (node->level + 1 == keys->count && printer->has_graphs && options->graph_per_row)
            write_graph(printer, &node->row);
    }
}

static void write_rows(struct printer *printer)
{
    vec_for_each (row, &printer->shown) {
        write_row(printer, *row);
        if (printer->has_graphs && printer->options->graph_per_row)
            write_graph(printer, *row);
    }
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

static void write_only_values(const struct printer *printer)
{
    const struct sort_keys *keys = &printer->table->options.keys;
    for (size_t i = 0; i < keys->count; i++) {
        const struct sort_key *key = keys->items[i];
        if (!only_value(printer, key))
            continue;
        out_printf(printer->out, "# %s: ", sort_key_is(key, "sym") ? key->alias : key->name);
        out_text(printer->out, only_value(printer, key));
        out_char(printer->out, '\n');
    }
}

static void write_totals(const struct printer *printer)
{
    const struct report_options *options = printer->options;
    struct out *out = printer->out;
    struct cost total = {0}, unfiltered = {0};
    vec_for_each (member, printer->group) {
        cost_add(&total, member->total);
        cost_add(&unfiltered, member->unfiltered);
    }
    out_str(out, "# Samples: ");
    if (options->perfs_layout) {
        total = options->relative ? total : unfiltered;
        view_write_rounded_count(total.samples, out);
    } else {
        out_decimal(out, total.samples, 0);
    }
    out_str(out, " of ");
    event_group_write_name(printer->group, out);
    if (options->time_spans)
        out_printf(out, " (time slices: %s)", options->time_spans);
    if (unfiltered.samples != total.samples && !options->perfs_layout)
        out_printf(out, " (%" PRIu64 " before filters)", unfiltered.samples);
    out_printf(out, "\n# %s: %" PRIu64 "\n",
               printer->table->profile->options.weighs ? "Total weight " : "Event count (approx.)",
               total.period);
}

static void write_heading(struct printer *printer, const struct cost_metric *metric)
{
    struct out *out = printer->out;
    out_str(out, "#\n");
    write_only_values(printer);
    write_totals(printer);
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
    if (printer->options->hierarchy)
        write_level_titles(printer);
    else
        write_titles(printer, false);
    if (!printer->options->separator && !printer->options->hierarchy)
        write_titles(printer, true);
    out_str(out, "#\n");
}

static void write_table(const struct profile *profile, const struct event_group *group,
                        const struct report_options *options, struct out *out)
{
    const struct cost_metric *metric = group->items;
    struct table *table = event_group_make_table(group, profile, options->table);
    struct printer printer = {
        .options = options,
        .table = table,
        .group = group,
        .metric = metric,
        .whole = whole_of(options, metric),
        .has_graphs = metric->has_stacks && options->graph.style != GRAPH_NONE,
        .out = out,
    };
    choose_columns(&printer);
    choose_rows(&printer);
    for (size_t i = 0; !options->separator && i < printer.columns.count; i++)
        printer.widths[i] = measure_column(&printer, i);
    if (options->type_stats)
        profile_accesses_write_stats(options->table.accesses, metric->events[0], out);
    if (!options->quiet)
        write_heading(&printer, metric);
    if (options->hierarchy)
        write_hierarchy(&printer);
    else
        write_rows(&printer);
    if (!options->quiet && !options->hierarchy && !options->perfs_layout)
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
        AUTO_VEC struct event_group group;
        event_group_init(&group, profile, event, id, options);
        if (group.count)
            write_table(profile, &group, options, out);
    }
}
