/* Talks to HotSpot's attach listener, a thread that serves a socket in the JVM's /tmp. */
#pragma once

#include "runtime/jvm/process.h"

/*
 * Has the JVM load the agent at `path`, in its own view of the file system. If it does not
 * listen yet but is ready to, it gets a signal first. On failure
 * `error->code` is ELIBACC if it could not load that file.
 */
bool jvm_listener_load_agent(const struct live_process *jvm, const char *path, const char *options,
                             struct error *error);
