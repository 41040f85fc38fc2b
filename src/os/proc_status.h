/* The fields of /proc/PID/status. */
#pragma once

#include "base/util.h"

/* Columns of the lines that have several: user ids, and a pid in each of its namespaces. */
enum { STATUS_FIRST = 0, STATUS_EFFECTIVE = 1, STATUS_LAST = 64 };

/* What follows "NAME:\t" in the text of a status file, or "". */
const char *proc_status_field(const char *status, const char *name);

/* The number in that column of a field, or in its last if it has fewer. */
uint32_t proc_status_number(const char *status, const char *name, int column, uint32_t otherwise);

/* A set of signals or capabilities; 0 if the field is missing. */
uint64_t proc_status_mask(const char *status, const char *name);
