/* What can be learned about a JVM from outside, without disturbing it. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct jvm_process {
    uint32_t pid;
    uint32_t inner_pid; /* in its own PID namespace */
    uid_t uid;          /* effective */
    gid_t gid;
    int proc; /* /proc/PID, which stays with this process even if its number is reused */
    int root; /* these two as the process sees them */
    int tmp;
};

/* False with an empty message if the process is no JVM, or is gone. Needs deinit either way. */
bool jvm_process_init(struct jvm_process *jvm, uint32_t pid, struct error *error);
void jvm_process_deinit(struct jvm_process *jvm);

/*
 * True only if SIGQUIT would make it listen for an attach; otherwise that signal would end it, or
 * make it print its threads. `*may_change` says whether it may only be starting.
 */
bool jvm_process_awaits_signal(const struct jvm_process *jvm, bool *may_change,
                               struct error *error);

/* Both are false once the process has ended. */
bool jvm_process_signal(const struct jvm_process *jvm, int signal);
bool jvm_process_is_stopped(const struct jvm_process *jvm);

/* While it lasts, the calling thread has the JVM's user and group, if we may take them. */
struct jvm_identity {
    uid_t uid; /* ours */
    gid_t gid;
};

struct jvm_identity jvm_identity_assume(const struct jvm_process *jvm);
void jvm_identity_restore(const struct jvm_identity *identity);

#define AS_USER_OF(jvm)                                                                            \
    CLEANUP(jvm_identity_restore)                                                                  \
    __attribute__((unused)) struct jvm_identity identity = jvm_identity_assume(jvm)
