/* Counts as text, as separated values and as JSON lines, with the columns and keys of perf stat. */
#pragma once

#include "stat/table.h"
#include "view/stat/options.h"

void stat_view_interval(struct stat_view *view, const struct count_table *table);
void stat_view_totals(struct stat_view *view, const struct count_table *table);
