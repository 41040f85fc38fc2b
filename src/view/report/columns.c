#include "view/report/columns.h"

#include <strings.h>

static const char *const NUMBER_NAMES[COLUMN_KIND_COUNT] = {
    [COLUMN_TOTAL] = "overhead_children",
    [COLUMN_SELF] = "overhead",
    [COLUMN_SAMPLES] = "sample",
    [COLUMN_PERIOD] = "period",
};

static bool has_column(const struct report_columns *columns, struct report_column column)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].kind == column.kind && columns->items[i].key == column.key)
            return true;
    return false;
}

bool report_columns_has(const struct report_columns *columns, enum column_kind number)
{
    return has_column(columns, (struct report_column){.kind = number});
}

void report_columns_add(struct report_columns *columns, struct report_column column)
{
    if (!has_column(columns, column))
        columns->items[columns->count++] = column;
}

enum column_kind report_columns_order(const struct report_columns *columns)
{
    for (size_t i = 0; columns->are_all && i < columns->count; i++)
        if (!columns->items[i].key)
            return columns->items[i].kind;
    return COLUMN_SELF;
}

static bool add_name(struct report_columns *columns, const char *name, struct error *error)
{
    struct report_column column = {.kind = COLUMN_KEY, .key = sort_key_find(name)};
    for (enum column_kind kind = COLUMN_TOTAL; kind < COLUMN_KIND_COUNT; kind++)
        if (NUMBER_NAMES[kind] && strcasecmp(name, NUMBER_NAMES[kind]) == 0)
            column.kind = kind;
    if (column.key || column.kind != COLUMN_KEY) {
        report_columns_add(columns, column);
        return true;
    }
    CLEANUP(out_deinit) struct out keys = {0};
    sort_keys_write_names(&keys);
    return error_set(error,
                     "unknown sort key '%s'; there are %s, and the numbers overhead, "
                     "overhead_children, sample, period",
                     name, out_string(&keys));
}

static bool add_list(struct report_columns *columns, const char *list, struct error *error)
{
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy, *name; (name = strsep(&rest, ", "));)
        if (*name && !add_name(columns, name, error))
            return false;
    return true;
}

bool report_columns_parse(struct report_columns *columns, struct sort_keys *keys,
                          const char *fields, const char *sort, struct error *error)
{
    /* As in perf, a leading + adds to the default. */
    *columns = (struct report_columns){.are_all = fields && *fields != '+'};
    bool has_default_keys = sort ? *sort == '+' : !columns->are_all;
    if ((fields && !add_list(columns, fields + (*fields == '+'), error)) ||
        (has_default_keys && !add_list(columns, SORT_DEFAULT, error)) ||
        (sort && !add_list(columns, sort + (*sort == '+'), error)))
        return false;
    keys->count = 0;
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].key)
            keys->items[keys->count++] = columns->items[i].key;
    return keys->count || error_set(error, "no sort key is given; add one, such as sym");
}
