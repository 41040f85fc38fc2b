#include "view/report/columns.h"

#include <strings.h>

static const char *const NUMBER_NAMES[COLUMN_COUNT] = {
    [COLUMN_TOTAL] = "overhead_children",
    [COLUMN_SELF] = "overhead",
    [COLUMN_SAMPLES] = "sample",
    [COLUMN_PERIOD] = "period",
};

bool report_columns_has(const struct report_columns *columns, unsigned column)
{
    return memchr(columns->items, (int)column, columns->count);
}

void report_columns_add(struct report_columns *columns, unsigned column)
{
    if (!report_columns_has(columns, column))
        columns->items[columns->count++] = (uint8_t)column;
}

unsigned report_columns_order(const struct report_columns *columns)
{
    for (size_t i = 0; columns->are_all && i < columns->count; i++)
        if (column_is_number(columns->items[i]))
            return columns->items[i];
    return COLUMN_SELF;
}

static bool add_name(struct report_columns *columns, const char *name, struct error *error)
{
    for (unsigned column = COLUMN_TOTAL; column < COLUMN_COUNT; column++) {
        if (NUMBER_NAMES[column] && strcasecmp(name, NUMBER_NAMES[column]) == 0) {
            report_columns_add(columns, column);
            return true;
        }
    }
    enum sort_key key;
    if (!sort_key_find(name, &key, error))
        return error_set(error, "%s, and the numbers overhead, overhead_children, sample, period",
                         error->message);
    report_columns_add(columns, key);
    return true;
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
        if (!column_is_number(columns->items[i]))
            keys->items[keys->count++] = columns->items[i];
    return keys->count || error_set(error, "no sort key is given; add one, such as sym");
}
