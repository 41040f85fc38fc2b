/*
 * The backup feature table. The regular table follows the data, so it is lost when the recorder
 * dies or the file is truncated. Our files have a second one, which ends with this footer just
 * before the data.
 */
#pragma once

#include "perfdata/format.h"

#define PERF_BACKUP_MAGIC UINT64_C(0x31454e494c544f48) /* "HOTLINE1" when little-endian */

struct perf_backup_footer {
    uint64_t features; /* bits 0 to 63; the table has a section for each that is set */
    uint64_t finished; /* 0 until the writer has written everything */
    uint64_t magic;
};
