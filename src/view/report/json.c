#include "view/report/report.h"

#include "view/json_parts.h"

enum { EVENT_INDENT = 4, ROW_INDENT = 6 };

static void write_type_offset(const struct table *table, const struct table_row *row,
                              struct json *json)
{
    const struct profile_access *access = table_row_access(table, row);
    if (!sort_keys_has(&table->options.keys, "type"))
        json_string(json, "type", access->type);
    json_unsigned(json, "offset", access->typed ? access->offset : 0);
    json_string(json, "field", access->field);
}

static void write_row(const struct table *table, const struct table_row *row, struct out *text,
                      struct json *json)
{
    struct sort_subject subject = table_row_subject(table, row);
    json_begin_object(json, NULL);
    for (size_t i = 0; i < table->options.keys.count; i++) {
        const struct sort_key *key = table->options.keys.items[i];
        text->size = 0;
        subject.for_grouping = key->is_number;
        key->write(&subject, text);
        (key->is_number ? json_number_text : json_string)(json, key->name, out_string(text));
        if (sort_key_is(key, "typeoff"))
            write_type_offset(table, row, json);
    }
    view_json_cost(json, row->self);
    if (table->weight)
        json_unsigned(json, "weight", row->weight);
    if (table->options.inclusive) {
        json_unsigned(json, "total_samples", row->total.samples);
        json_unsigned(json, "total_period", row->total.period);
    }
    json_end_object(json);
}

static void write_event(const struct profile *profile, uint32_t id,
                        const struct report_options *options, struct json *json)
{
    struct cost_metric metric = cost_metric_of_event(profile, id);
    json_new_line(json, EVENT_INDENT);
    json_begin_object(json, NULL);
    json_string(json, "name", metric.name);
    if (options->table.accesses)
        json_string(json, "skid", profile_accesses_skid_note(options->table.accesses, id));
    view_json_cost(json, metric.total);
    json_begin_array(json, "rows");
    struct table *table = table_create(profile, &metric, &options->table);
    CLEANUP(out_deinit) struct out text = {0};
    vec_for_each (row, &table->rows) {
        json_new_line(json, ROW_INDENT);
        write_row(table, row, &text, json);
    }
    if (table->rows.count)
        json_new_line(json, EVENT_INDENT);
    json_end_array(json);
    json_end_object(json);
    table_destroy(table);
}

void view_report_json(const struct profile *profile, uint32_t event,
                      const struct report_options *options, struct out *out)
{
    struct json json = {.out = out};
    view_json_begin_report(&json);
    json_new_line(&json, VIEW_JSON_INDENT);
    json_begin_array(&json, "events");
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (report_shows_event(profile, event, id))
            write_event(profile, id, options, &json);
    json_new_line(&json, VIEW_JSON_INDENT);
    json_end_array(&json);
    view_json_end_report(&json, profile);
}
