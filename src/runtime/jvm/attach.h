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

/* Another of our agents. See runtime/agent_path.h for its folder and file. */
struct jvm_agent {
    const char *folder, *file;
    /* `lease` is a private folder, which is locked until jvm_detach. The result will be freed. */
    char *(*make_options)(const char *lease, const void *context);
    const void *context;
};

/* As jvm_attach, for that agent. */
struct jvm_attachment *jvm_attach_agent(uint32_t pid, const struct jvm_agent *agent,
                                        struct warnings *warnings);

/* Runs the agent's entry point once more, with other options, if the JVM still answers. */
void jvm_attachment_call_again(const struct jvm_attachment *attachment, const char *options);

/* Stops the agent and removes its files; an open dump stays readable. Safe on NULL. */
void jvm_detach(struct jvm_attachment *attachment);

/* The dump's path as the JVM sees it, which is also the name of its marker mapping, if any. */
const char *jvm_attachment_dump_path(const struct jvm_attachment *attachment);
