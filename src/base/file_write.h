/* Writing to a descriptor that may take only a part at a time, such as a pipe. */
#pragma once

#include "base/util.h"

/* Writes all of `data`, and waits where it must. Returns false, with errno set, on failure. */
bool file_write_all(int fd, const void *data, size_t size);
