/* Names in lines of separated values, which scripts and spreadsheets read. */
#pragma once

#include "base/out.h"

/*
 * As out_text, but the name stays text for a spreadsheet. One that would be a formula gets an
 * apostrophe before it, and one with a quote is quoted as CSV demands. The caller has replaced any
 * `separator` in it.
 */
void separated_write_name(struct out *out, const char *name, const char *separator);
