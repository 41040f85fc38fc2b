/* The fields of /proc/PID/status and /proc/PID/stat. */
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

/* Fields of a stat file, numbered as in proc(5). */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_USER_TICKS = 14,
    STAT_KERNEL_TICKS = 15,
    STAT_THREADS = 20,
    STAT_START_TICKS = 22, /* since the boot */
};

/* The text of a stat file from that field on, or "". */
const char *proc_stat_field(const char *stat, enum stat_field field);
uint64_t proc_stat_number(const char *stat, enum stat_field field);

uint64_t proc_ticks_to_ns(uint64_t ticks);
