/* What can be learned about a JVM from outside, without disturbing it. */
#pragma once

#include "base/error.h"
#include "os/process.h"

/* As live_process_init. False with an empty message if the process is no JVM, or is gone. */
bool jvm_process_init(struct live_process *jvm, uint32_t pid, struct error *error);

/*
 * True only if SIGQUIT would make it listen for an attach; otherwise that signal would end it, or
 * make it print its threads. `*may_change` says whether it may only be starting.
 */
bool jvm_process_awaits_signal(const struct live_process *jvm, bool *may_change,
                               struct error *error);

/* While it lasts, the calling thread has the JVM's user and group, if we may take them. */
struct jvm_identity {
    uid_t uid; /* ours */
    gid_t gid;
};

struct jvm_identity jvm_identity_assume(const struct live_process *jvm);
void jvm_identity_restore(const struct jvm_identity *identity);

#define AS_USER_OF(jvm)                                                                            \
    CLEANUP(jvm_identity_restore)                                                                  \
    __attribute__((unused)) struct jvm_identity identity = jvm_identity_assume(jvm)
