/* Finds the files that runtimes load from us, and puts them where another user can read them. */
#pragma once

#include "base/error.h"

/*
 * The absolute path of `file` of the agent called `agent`, such as ("jvm", "libhotline-jvm.so"):
 * in agents/AGENT/ beside the program, as in a build folder, or in ../lib/hotline, as installed.
 * The caller frees it. NULL if there is none.
 */
char *agent_path_find(const char *agent, const char *file, struct error *error);

/* Whether every user can read the file at the absolute `path`, going by the modes on the way. */
bool agent_path_is_public(const char *path);

/*
 * Copies the file at `path` to a new file `name` in the directory `folder`, which may lie in a
 * container, for all to read. An existing file or link of that name is an error.
 */
bool agent_path_copy(const char *path, int folder, const char *name, struct error *error);
