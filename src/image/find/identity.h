/* Whether a file is the one that was mapped, and where else that one can be found. */
#pragma once

#include "image/native.h"

/* The file behind an image of a recording, or NULL with `native->problem` set. */
struct elf_file *identity_find_file(struct native_image *native);
struct elf_file *identity_find_vdso(struct native_image *native);

/* A descriptor for the file at a mapping's path, under --symfs if that is given; or -1. */
int identity_open_path(const struct search *search, const char *path);

/* Whether the recording says that it was made under our host name and kernel release. */
bool recorded_on_this_host(const struct perf_info *recording);
