/* Opening and reading files whose paths and contents cannot be trusted. */
#pragma once

#include "base/file_write.h"
#include "base/out.h"

#include <fcntl.h>

/* The times of files lag the wall clock by up to a tick. */
#define FILE_TIME_LAG_NS (20 * NS_PER_MS)

/*
 * Opens a regular file for reading and gives its descriptor, or -1. A FIFO or device is refused
 * without being opened. With a `root` other than AT_FDCWD, the path and every link on it resolve
 * as if that directory were "/", and cannot leave it.
 */
int file_open_regular(int root, const char *path, struct error *error);

/* An O_PATH descriptor for `path`, resolved as above, or -1 with errno set. */
int file_resolve(int root, const char *path, int extra_flags);

/* Maps a whole file read-only; `path` is for messages. An empty file gives size 0. */
bool file_map_fd(int fd, const char *path, struct bytes *contents, struct error *error);
bool file_map(int root, const char *path, struct bytes *contents, struct error *error);
void file_unmap(struct bytes *contents);

/* Appends a file of unknown size, such as one in /proc or /sys, to `text`. */
bool file_read(const char *path, struct out *text, struct error *error);

/* Reads a small file into `line`, without its trailing white space. */
bool file_read_line(const char *path, char *line, size_t size);

/* From now on, a mapped file that shrinks ends the program with its name and status 1. */
void file_guard_mappings(void);
