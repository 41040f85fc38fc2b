/*
 * Kernel symbols in the form of /proc/kallsyms. The kernel takes tens of milliseconds to print
 * them, so the file is read only as far as a question needs. Any threads may ask at once.
 */
#pragma once

#include "base/error.h"
#include "image/image.h"

struct kallsyms;

/*
 * With `unedited`, the file is known to be as the kernel prints it: its own symbols first, sorted.
 */
struct kallsyms *kallsyms_open(const char *path, bool unedited, struct error *error);
void kallsyms_close(struct kallsyms *table);

/* Between these two calls another thread reads the file, and no other function may be called. */
void kallsyms_start_reading(struct kallsyms *table);
void kallsyms_stop_reading(struct kallsyms *table);
/* False once that thread has read all of the kernel's own symbols. */
bool kallsyms_is_reading(const struct kallsyms *table);

/* The address of a function of the kernel itself; 0 if there is none or addresses are hidden. */
uint64_t kallsyms_address_of(struct kallsyms *table, const char *name);

/*
 * Names those of the rising `addresses` that have no name yet. `module` is such as "[ext4]", or
 * NULL for the kernel itself. No symbol reaches to `limit`.
 */
void kallsyms_find_symbols(struct kallsyms *table, const char *module, uint64_t limit,
                           const uint64_t *addresses, size_t count, struct image_symbol *symbols);
