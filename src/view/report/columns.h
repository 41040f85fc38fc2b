/* The columns that `report -F` and `-s` name: sort keys, and perf's words for the numbers. */
#pragma once

#include "profile/query/sort_keys.h"

/* A column is an `enum sort_key`, or one of these. */
enum {
    COLUMN_TOTAL = SORT_KEY_COUNT,
    COLUMN_SELF,
    COLUMN_WEIGHT,
    COLUMN_SAMPLES,
    COLUMN_PERIOD,
    COLUMN_COUNT,
};

struct report_columns {
    uint8_t items[COLUMN_COUNT];
    size_t count;
    bool are_all; /* Otherwise the usual numbers come before them. */
};

static inline bool column_is_number(unsigned column)
{
    return column >= SORT_KEY_COUNT;
}

/* Either text may be NULL. The keys of both go to `keys`. */
bool report_columns_parse(struct report_columns *columns, struct sort_keys *keys,
                          const char *fields, const char *sort, struct error *error);

bool report_columns_has(const struct report_columns *columns, unsigned column);

/* Does nothing if the column is there. */
void report_columns_add(struct report_columns *columns, unsigned column);

/* The number by which rows are ordered: the first of -F, or else COLUMN_SELF. */
unsigned report_columns_order(const struct report_columns *columns);
