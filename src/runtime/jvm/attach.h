/* Loads our agent into a HotSpot JVM that is already running. */
#pragma once

#include "base/warnings.h"

struct jvm_attachment;

/*
 * On return the JVM's dump holds all the code compiled so far, and grows until jvm_detach or our
 * death. NULL if the process is not a JVM, which is left untouched, or with a warning if it is one
 * that cannot be attached to. It can take seconds, so call it before sampling starts.
 */
struct jvm_attachment *jvm_attach(uint32_t pid, struct warnings *warnings);

/* Stops the agent and removes its files; an open dump stays readable. Safe on NULL. */
void jvm_detach(struct jvm_attachment *attachment);

/* The dump's path as the JVM sees it, which is also the name of its marker mapping, if any. */
const char *jvm_attachment_dump_path(const struct jvm_attachment *attachment);
