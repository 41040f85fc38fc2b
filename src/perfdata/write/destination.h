/* Opening the path that a recording goes to, in a folder that others may be able to write to. */
#pragma once

#include "base/error.h"

/*
 * Gives a descriptor, or -1. A device or FIFO is opened as it is, and `*is_file` is false.
 * Anything else at `path`, a link included, becomes PATH.old, and a new file takes its place.
 */
int destination_open(const char *path, bool *is_file, struct error *error);
