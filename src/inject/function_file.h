/* One JIT function as an ELF file. */
#pragma once

#include "inject/sampled.h"

/*
 * The code's offset in the file, and its link-time address. perf 6.1 finds the unwind data only if
 * this lies in the first page.
 */
enum { FUNCTION_FILE_TEXT = 0x100 };

/* Where in the file the unwind data is. */
uint64_t function_file_unwind_offset(const struct sampled_function *function);

/* Also sets function->build_id. `arch` is as `uname -m` gives it, or NULL. False with errno set. */
bool function_file_write(struct sampled_function *function, const char *arch, int fd);
