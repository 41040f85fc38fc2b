#include "view/stat/row.h"

#include "base/json.h"
#include "base/text.h"
#include "view/separated.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { VALUE_COLUMNS = 18, UNIT_COLUMNS = 4, NAME_COLUMNS = 32, METRIC_COLUMNS = 35 };

static const struct place_style {
    const char *json_key;
    const char *heading;
    size_t columns; /* in text, with the number of CPUs if there is one */
    bool has_cpu_count;
} PLACES[] = {
    [BY_NOTHING] = {NULL, ""},
    [BY_CPU] = {"cpu", "CPU        ", 10},
    [BY_CORE] = {"core", "core            cpus ", 20, true},
    [BY_DIE] = {"die", "die          cpus ", 17, true},
    [BY_SOCKET] = {"socket", "socket cpus ", 11, true},
    [BY_NODE] = {"node", "node   cpus ", 11, true},
    [BY_THREAD] = {"thread", "            comm-pid      ", 25},
};

/* What every format shows of a row. */
struct cells {
    const struct stat_view *view;
    const struct count_table_row *row;
    const struct event *event;
    enum aggregation aggregation;
    char time[32]; /* empty in totals */
    char place[64];
    char value[400]; /* room for any double */
    char *name;
    const char *unit;
    const char *cgroup; /* or NULL */
    double percent_running;
};

static void format_place(struct cells *cells)
{
    const struct count_table_row *row = cells->row;
    const struct cpu_place *place = &row->place;
    char *text = cells->place;
    size_t size = sizeof cells->place;
    if (cells->aggregation == BY_CPU)
        snprintf(text, size, "%s%d", cells->view->format == STAT_JSON ? "" : "CPU", row->cpu);
    else if (cells->aggregation == BY_CORE)
        snprintf(text, size, "S%d-D%d-C%d", place->socket, place->die, place->core);
    else if (cells->aggregation == BY_DIE)
        snprintf(text, size, "S%d-D%d", place->socket, place->die);
    else if (cells->aggregation == BY_SOCKET)
        snprintf(text, size, "S%d", place->socket);
    else if (cells->aggregation == BY_NODE)
        snprintf(text, size, "N%d", place->node);
    else if (cells->aggregation == BY_THREAD)
        snprintf(text, size, "%s-%d", row->thread.name, row->thread.tid);
}

static void format_value(struct cells *cells)
{
    const struct series *count = &cells->row->count;
    double scale = cells->event->scale;
    bool is_json = cells->view->format == STAT_JSON;
    char *text = cells->value;
    size_t size = sizeof cells->value;
    if (!count->count)
        snprintf(text, size, cells->event->unsupported ? "<not supported>" : "<not counted>");
    else if (count->count == 1 && scale == 1)
        snprintf(text, size, "%" PRIu64 "%s", cells->row->exact, is_json ? ".000000" : "");
    else
        snprintf(text, size, "%.*f",
                 is_json                 ? 6
                 : floor(scale) == scale ? 0
                                         : 2,
                 count->mean * scale);
}

static void write_padded(struct out *out, const char *text, size_t columns)
{
    size_t used = text_columns(text);
    out_text(out, text);
    out_repeat(out, ' ', columns > used ? columns - used : 0);
}

static void write_text_place(struct out *out, const struct cells *cells)
{
    const struct place_style *style = &PLACES[cells->aggregation];
    size_t used = text_columns(cells->place), indent = 0;
    if (cells->aggregation == BY_THREAD) {
        size_t name = text_columns(cells->row->thread.name);
        indent = name < 16 ? 16 - name : 0;
    }
    out_repeat(out, ' ', indent);
    if (style->has_cpu_count) {
        out_printf(out, "%s ", cells->place);
        out_decimal(out, cells->row->cpu_count,
                    style->columns > used ? style->columns - used - 1 : 0);
    } else {
        write_padded(out, cells->place, style->columns - indent);
    }
    out_char(out, ' ');
}

static void write_text_value(struct out *out, const struct cells *cells)
{
    size_t digits = cells->view->group_digits ? strspn(cells->value, "0123456789") : 0;
    size_t length = strlen(cells->value) + (digits ? (digits - 1) / 3 : 0);
    out_repeat(out, ' ', length < VALUE_COLUMNS ? VALUE_COLUMNS - length : 0);
    for (size_t i = 0; cells->value[i]; i++) {
        if (i && i < digits && (digits - i) % 3 == 0)
            out_char(out, ',');
        out_char(out, cells->value[i]);
    }
}

static void write_text(struct out *destination, const struct cells *cells)
{
    CLEANUP(out_deinit) struct out line = {0};
    if (*cells->time)
        out_printf(&line, "%16s ", cells->time);
    if (cells->aggregation != BY_NOTHING)
        write_text_place(&line, cells);
    write_text_value(&line, cells);
    out_char(&line, ' ');
    write_padded(&line, cells->unit, UNIT_COLUMNS);
    out_char(&line, ' ');
    write_padded(&line, cells->name, NAME_COLUMNS);
    if (cells->cgroup) {
        out_char(&line, ' ');
        out_text(&line, cells->cgroup);
    }

    const struct metric *metric = &cells->row->metric;
    size_t metric_end = line.size + METRIC_COLUMNS;
    if (metric->style == METRIC_RATE)
        out_printf(&line, " # %8.3f %s", metric->value, metric->unit);
    else if (metric->style)
        out_printf(&line, " # %7.2f%c %s", metric->value,
                   metric->style == METRIC_PERCENT ? '%' : ' ', metric->unit);
    out_repeat(&line, ' ', metric_end > line.size ? metric_end - line.size : 0);
    if (cells->view->with_spread && cells->row->count.count > 1)
        out_printf(&line, "  ( +-%6.2f%% )", series_spread(&cells->row->count));
    if (cells->percent_running < 100)
        out_printf(&line, "  (%.2f%%)", cells->percent_running);
    while (line.data[line.size - 1] == ' ')
        line.size--;
    out_bytes(destination, line.data, line.size);
    out_char(destination, '\n');
}

static void write_field(struct out *out, const char *text, const char *separator)
{
    separated_write_name(out, text, separator);
    out_str(out, separator);
}

/* A program chooses the names of its threads, and must not be able to shift the columns. */
static void blank_separators(char *text, const char *separator)
{
    for (char *at = text; (at = strstr(at, separator)); at += strlen(separator))
        memset(at, '_', strlen(separator));
}

static void write_csv(struct out *out, struct cells *cells)
{
    const struct stat_view *view = cells->view;
    const char *separator = view->separator;
    if (*cells->time || view->label_summary)
        out_printf(out, "%16s%s", *cells->time ? cells->time : "summary", separator);
    if (cells->aggregation == BY_THREAD)
        blank_separators(cells->place, separator);
    if (cells->aggregation != BY_NOTHING)
        write_field(out, cells->place, separator);
    if (PLACES[cells->aggregation].has_cpu_count)
        out_printf(out, "%u%s", cells->row->cpu_count, separator);
    write_field(out, cells->value, separator);
    write_field(out, cells->unit, separator);
    write_field(out, cells->name, separator);
    if (cells->cgroup)
        write_field(out, cells->cgroup, separator);
    if (view->with_spread)
        out_printf(out, "%.2f%%%s", series_spread(&cells->row->count), separator);
    out_printf(out, "%.0f%s%.2f%s", cells->row->running.mean, separator, cells->percent_running,
               separator);
    const struct metric *metric = &cells->row->metric;
    if (metric->style)
        out_printf(out, "%.*f", metric->style == METRIC_RATE ? 3 : 2, metric->value);
    out_printf(out, "%s%s\n", separator, metric->style ? metric->unit : "");
}

static void write_json(struct out *out, const struct cells *cells)
{
    const struct place_style *style = &PLACES[cells->aggregation];
    const struct count_table_row *row = cells->row;
    struct json json = {.out = out, .spacing = JSON_WIDE};
    json_begin_object(&json, NULL);
    if (*cells->time)
        json_number_text(&json, "interval", cells->time);
    if (style->json_key)
        json_string(&json, style->json_key, cells->place);
    if (style->has_cpu_count)
        json_unsigned(&json, "aggregate-number", row->cpu_count);
    json_string(&json, "counter-value", cells->value);
    json_string(&json, "unit", cells->unit);
    json_string(&json, "event", cells->name);
    json_optional_string(&json, "cgroup", cells->cgroup);
    if (cells->view->with_spread)
        json_real(&json, "variance", series_spread(&row->count), 2);
    json_real(&json, "event-runtime", row->running.mean, 0);
    json_real(&json, "pcnt-running", cells->percent_running, 2);
    json_real(&json, "metric-value", row->metric.value, 6);
    json_string(&json, "metric-unit", row->metric.style ? row->metric.unit : "");
    json_end_object(&json);
    json_finish(&json);
}

void stat_row_write(const struct stat_view *view, const struct count_table *table,
                    const struct count_table_row *row, bool is_interval)
{
    const struct event *event = &table->events->items[row->event];
    AUTO_FREE char *name = table->options.unmerged && event->per_package
                               ? xasprintf("%s [%s]", event->name, event->pmu)
                               : xstrdup(event->name);
    struct cells cells = {view,
                          row,
                          event,
                          table->options.aggregation,
                          .name = name,
                          .unit = event->unit ? event->unit : "",
                          .cgroup = event->cgroup,
                          .percent_running = 100};
    if (!cells.cgroup && view->with_cgroups)
        cells.cgroup = "";
    if (row->running.mean < row->enabled.mean)
        cells.percent_running = 100 * row->running.mean / row->enabled.mean;
    if (is_interval)
        snprintf(cells.time, sizeof cells.time, "%" PRIu64 ".%09" PRIu64,
                 table->time_ns / NS_PER_SECOND, table->time_ns % NS_PER_SECOND);
    format_place(&cells);
    format_value(&cells);
    if (view->format == STAT_JSON)
        write_json(view->out, &cells);
    else if (view->format == STAT_CSV)
        write_csv(view->out, &cells);
    else
        write_text(view->out, &cells);
}

void stat_row_write_heading(struct out *out, enum aggregation aggregation)
{
    out_printf(out, "#           time %s%*s unit events\n", PLACES[aggregation].heading,
               VALUE_COLUMNS, "counts");
}
