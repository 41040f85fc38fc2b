/*
 * To run on huge pages, a program maps memory over its own code and copies the code into it. The
 * kernel then reports anonymous memory, as it does for a JIT that reuses the addresses of a library
 * that was unloaded. This tells the two apart, and gives the mapping of the file that was copied.
 */
#pragma once

#include "os/proc_maps.h"
#include "process/timeline.h"

/*
 * Call for each sideband record, after timeline_apply. If the result is true, `original` must be
 * applied next. With `is_live`, the process's memory is compared with the file. Where that cannot
 * be done, only the program's own code counts as copied, since that is never unloaded; a warning
 * says so.
 */
bool copied_text_find(const struct timeline *timeline, const struct perf_sideband *sideband,
                      bool is_live, struct perf_sideband *original, struct warnings *warnings);

/*
 * For a process that already runs. If `memory` holds a copy of the code that belongs there in the
 * file of `neighbour`, it becomes a mapping of that file.
 */
bool copied_text_identify(uint32_t pid, struct proc_mapping *memory,
                          const struct proc_mapping *neighbour);
