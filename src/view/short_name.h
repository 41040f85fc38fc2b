/* Fits the name of a function into a column, keeping the part that tells most. */
#pragma once

#include "base/out.h"

/*
 * Appends `name` as raw text. While it is wider than `columns`, it loses the folders of a path in
 * parentheses, then template arguments, the deepest first, and then namespaces and classes from
 * the left. The function's own name stays, so the caller may still have to cut the result.
 */
void short_name_write(struct out *text, const char *name, size_t columns);
