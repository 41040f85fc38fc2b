/* Whether a file is the one that was mapped, and where else that one can be found. */
#pragma once

#include "image/native.h"

/* The file behind an image of a recording, or NULL with `native->problem` set. */
struct elf_file *identity_find_file(struct native_image *native);
struct elf_file *identity_find_vdso(struct native_image *native);

/* Whether the recording says that it was made under our host name and kernel release. */
bool recorded_on_this_host(const struct perf_info *recording);
