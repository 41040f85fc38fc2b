/* The page's table of data types, which is empty wherever they cannot be found. */
#include "annotate/layout.h"
#include "base/sort.h"
#include "view/page/parts.h"

enum { MAX_TYPES = 100, MAX_ROWS = 400 };

static void write_costs(struct json *json, const struct layouts *layouts, struct layout_cost reads,
                        struct layout_cost writes)
{
    json_unsigned(json, "reads", layouts_measure(layouts, reads));
    json_unsigned(json, "writes", layouts_measure(layouts, writes));
}

static void write_row(struct json *json, const struct layouts *layouts,
                      const struct layout_row *row)
{
    const char *unused = row->kind == LAYOUT_HOLE ? "(hole)" : "(padding)";
    bool is_member = row->kind == LAYOUT_MEMBER;
    json_begin_object(json, NULL);
    json_unsigned(json, "depth", row->depth);
    json_unsigned(json, "offset", row->offset);
    json_unsigned(json, "size", row->size);
    page_write_text(json, "name", is_member ? row->name : unused);
    page_write_text(json, "type", is_member ? row->type : NULL);
    write_costs(json, layouts, row->reads, row->writes);
    json_end_object(json);
}

/* The first of the rows that cost most. No member costs more than the one that holds it. */
static bool *choose_rows(const struct layouts *layouts, const struct layout *type)
{
    size_t count = type->rows.count;
    AUTO_FREE struct keyed *by_cost = xcalloc(count, sizeof *by_cost);
    for (size_t i = 0; i < count; i++) {
        struct layout_cost cost =
            layout_cost_sum(type->rows.items[i].reads, type->rows.items[i].writes);
        by_cost[i] = (struct keyed){.key = ~layouts_measure(layouts, cost), .value = i};
    }
    sort_keyed(by_cost, count);
    bool *chosen = xcalloc(count, sizeof *chosen);
    for (size_t i = 0; i < MIN(count, (size_t)MAX_ROWS); i++)
        chosen[by_cost[i].value] = true;
    return chosen;
}

static void write_type(struct json *json, const struct layouts *layouts, const struct layout *type)
{
    json_begin_object(json, NULL);
    page_write_text(json, "name", type->name);
    write_costs(json, layouts, type->reads, type->writes);
    json_unsigned(json, "size", type->size);
    json_unsigned(json, "leftOut", type->rows.count - MIN(type->rows.count, (size_t)MAX_ROWS));
    AUTO_FREE bool *chosen = choose_rows(layouts, type);
    json_begin_array(json, "members");
    for (size_t i = 0; i < type->rows.count; i++)
        if (chosen[i])
            write_row(json, layouts, &type->rows.items[i]);
    json_end_array(json);
    json_end_object(json);
}

static void write_types(struct json *json, const struct profile *profile,
                        const struct profile_accesses *accesses, const struct cost_metric *metric)
{
    struct layouts layouts;
    layouts_init(&layouts, profile, accesses, metric->events[0], NULL);
    size_t shown = MIN(layouts.count, (size_t)MAX_TYPES);
    json_begin_object(json, NULL);
    page_write_text(json, "event", metric->name);
    json_unsigned(json, "total", layouts_measure(&layouts, layouts.total));
    json_unsigned(json, "leftOut", layouts.count - shown);
    page_write_text(json, "note", profile_accesses_skid_note(accesses, metric->events[0]));
    json_begin_array(json, "list");
    for (size_t i = 0; i < shown; i++)
        write_type(json, &layouts, &layouts.items[i]);
    json_end_array(json);
    json_end_object(json);
    layouts_deinit(&layouts);
}

void page_add_types(struct json *json, const struct profile *profile,
                    const struct cost_metric *metrics, size_t count)
{
    struct error ignored;
    struct profile_accesses *accesses = profile_accesses_create(profile, true, &ignored);
    if (!accesses)
        return;
    for (size_t i = 0; i < count; i++)
        write_types(json, profile, accesses, &metrics[i]);
    profile_accesses_destroy(accesses);
}
