#include "view/report/report.h"

#include <inttypes.h>

static void write_number(const char *name, uint32_t value, struct out *out)
{
    out_printf(out, "\"%s\": %d, ", name, (int)value);
}

static void write_string(const char *name, const char *value, struct out *out)
{
    out_printf(out, "\"%s\": ", name);
    out_json(out, value);
    out_str(out, ", ");
}

static void write_type_offset(const struct table *table, const struct table_row *row,
                              struct out *out)
{
    const struct profile_access *access = table_row_access(table, row);
    if (!sort_keys_has(&table->options.keys, SORT_TYPE))
        write_string("type", access->type, out);
    out_printf(out, "\"offset\": %" PRIu64 ", ", access->typed ? access->offset : 0);
    write_string("field", access->field, out);
}

static void write_row(const struct table *table, const struct table_row *row, struct out *text,
                      struct out *out)
{
    const struct profile_entry *entry = table_row_entry(table, row);
    const struct profile_thread *thread = &table->profile->threads.items[entry->thread];
    out_char(out, '{');
    for (size_t i = 0; i < table->options.keys.count; i++) {
        enum sort_key key = table->options.keys.items[i];
        if (key == SORT_PID || key == SORT_TID) {
            write_number(sort_key_name(key), key == SORT_PID ? thread->pid : thread->tid, out);
        } else if (key == SORT_CPU) {
            write_number(sort_key_name(key), entry->cpu, out);
        } else {
            text->size = 0;
            table_write_value(table, row, key, text);
            write_string(sort_key_name(key), out_string(text), out);
        }
        if (key == SORT_TYPEOFF)
            write_type_offset(table, row, out);
    }
    out_printf(out, "\"samples\": %" PRIu64 ", \"period\": %" PRIu64, row->self.samples,
               row->self.period);
    if (table->weight)
        out_printf(out, ", \"weight\": %" PRIu64, row->weight);
    if (table->options.inclusive)
        out_printf(out, ", \"total_samples\": %" PRIu64 ", \"total_period\": %" PRIu64,
                   row->total.samples, row->total.period);
    out_char(out, '}');
}

static void write_event(const struct profile *profile, uint32_t id,
                        const struct report_options *options, struct out *out)
{
    const struct profile_event *event = &profile->events.items[id];
    out_str(out, "    {");
    write_string("name", event->name, out);
    if (options->table.accesses)
        write_string("skid", profile_accesses_skid_note(options->table.accesses, id), out);
    out_printf(out, "\"samples\": %" PRIu64 ", \"period\": %" PRIu64 ", \"rows\": [",
               event->samples, event->period);
    struct table *table = table_create(profile, id, &options->table);
    CLEANUP(out_deinit) struct out text = {0};
    vec_for_each (row, &table->rows) {
        out_str(out, row == table->rows.items ? "\n      " : ",\n      ");
        write_row(table, row, &text, out);
    }
    out_str(out, table->rows.count ? "\n    ]}" : "]}");
    table_destroy(table);
}

void view_json_quality(const struct profile *profile, struct out *out)
{
    const struct profile_quality *quality = &profile->quality;
    out_printf(out,
               "  \"quality\": {\"lost_samples\": %" PRIu64 ", \"unnamed_samples\": %" PRIu64
               ", \"cut_stacks\": %" PRIu64 ", \"recovered\": %s},\n  \"warnings\": [",
               quality->lost_samples, quality->unnamed_samples, quality->cut_stacks,
               quality->recovered ? "true" : "false");
    size_t count;
    const char *const *warnings = warnings_list(profile->warnings, &count);
    for (size_t i = 0; i < count; i++) {
        out_str(out, i ? ",\n    " : "\n    ");
        out_json(out, warnings[i]);
    }
    out_str(out, count ? "\n  ]" : "]");
}

void view_report_json(const struct profile *profile, uint32_t event,
                      const struct report_options *options, struct out *out)
{
    out_str(out, "{\n  \"schema\": 1,\n  \"events\": [");
    const char *separator = "\n";
    for (uint32_t id = 0; id < profile->events.count; id++) {
        if (event != NO_ID && id != event)
            continue;
        out_str(out, separator);
        write_event(profile, id, options, out);
        separator = ",\n";
    }
    out_str(out, "\n  ],\n");
    view_json_quality(profile, out);
    out_str(out, "\n}\n");
}
