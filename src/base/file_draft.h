/*
 * Writing a file as a draft, which takes the file's place only once it is complete. A draft has no
 * name, so however the program ends before that, it leaves the earlier file and nothing else.
 */
#pragma once

#include "base/error.h"

/* False for what cannot wait for a draft, such as a pipe or a terminal. */
bool file_draft_suits(const char *path);

/* Gives the descriptor of a draft for `path`, or -1. */
int file_draft_open(const char *path, struct error *error);

/* Puts the draft at `path`. An earlier file keeps its owner, its mode and its links. */
bool file_draft_publish(int draft, const char *path, struct error *error);
