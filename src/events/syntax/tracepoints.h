/* Tracepoints by name. */
#pragma once

#include "base/directory.h"
#include "events/syntax/event_list.h"

/* As tracefs_open. A test's machine has its own tree, in the usual place. */
int tracepoints_open(const struct machine *machine, struct error *error);

/* Appends "SYSTEM:NAME" for each tracepoint that matches both wildcard patterns. */
void tracepoints_list(int tracefs, const char *systems, const char *names, struct names *found);

/* Appends the events that "SYSTEM:NAME", with or without wildcards, stands for. */
bool tracepoints_add(struct event_list *list, int tracefs, const char *pattern,
                     struct error *error);
