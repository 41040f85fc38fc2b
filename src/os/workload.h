/*
 * Runs the user's command. The child waits before exec, so that events can be opened on it first.
 * It starts with the signals, descriptors and limits that it would have without us.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>

enum { STATUS_SIGNAL_BASE = 128 }; /* plus the signal that ended a command */

/* The original state of what Hotline changes in its own process, to be restored in a child. */
struct inheritance {
    sigset_t mask;
    sigset_t ignored;
    struct rlimit descriptors;
};

/* Call it before touching a signal or opening an event. Open everything with O_CLOEXEC. */
void inheritance_save(struct inheritance *inheritance);

/* The file that exec would run for `name`, to be freed; NULL if there is none. */
char *program_find(const char *name);

struct workload_options {
    char *const *argv;
    char *const *environment; /* NULL for ours; the command is looked up in our PATH */
    bool stdout_to_stderr;    /* when our standard output carries data */
    const struct inheritance *inheritance;
};

/* A zeroed one has no process. */
struct workload {
    int pid;
    const char *name;
    int channel; /* a socket to the child, while that waits */
    bool held, ended;
    int status;          /* once ended: its exit status, 128+N for signal N, 126 or 127 */
    int signal;          /* the signal that ended it, or 0 */
    struct rusage usage; /* once ended */
};

/* Forks a child that waits for workload_start. It also stops this process from ignoring SIGCHLD. */
bool workload_prepare(struct workload *workload, const struct workload_options *options,
                      struct error *error);
/* Ends a child that is still waiting. One that was started is left alone. */
void workload_deinit(struct workload *workload);

/* Returns when the child has called exec. On false it has ended, with status 126 or 127. */
bool workload_start(struct workload *workload, struct error *error);

/* Whether it has ended; with `block`, waits until then. */
bool workload_wait(struct workload *workload, bool block);

/* Does nothing once it has ended. */
void workload_signal(const struct workload *workload, int signal_number);
