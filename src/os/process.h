/*
 * A running process, seen from outside through /proc. It may be in a container, with a root, a
 * /tmp and pids of its own, and it may end at any moment: what cannot be read is then empty.
 */
#pragma once

#include "base/out.h"

#include <sys/types.h>

struct live_process {
    uint32_t pid;
    uint32_t inner_pid;  /* in its own PID namespace, as in the names of the files that it writes */
    uint32_t parent_pid; /* 0 if unknown */
    uid_t uid;           /* effective */
    gid_t gid;
    uid_t file_uid; /* owns the files that it creates */
    /* Descriptors of folders, or -1. The last two take the permission to read its memory. */
    int proc; /* /proc/PID, which stays with this process even if its number is reused */
    int root;
    int tmp; /* It is held open because a container's mounts come apart when the container ends. */
};

/* One that holds nothing, on which deinit is safe. */
#define LIVE_PROCESS_NONE ((struct live_process){.proc = -1, .root = -1, .tmp = -1})

/* False if there is no such process, and the ids are then ours. Needs deinit either way. */
bool live_process_init(struct live_process *process, uint32_t pid);
void live_process_deinit(struct live_process *process);

/* Reads the ids again, since a process may change its user. False, with no change, if it is gone.
 */
bool live_process_update_ids(struct live_process *process);

/* Replaces `text` with the file /proc/PID/NAME, and gives it as a string. */
const char *live_process_read(const struct live_process *process, const char *name,
                              struct out *text);

/* The same for "cmdline" and "environ", with a space after each entry. */
const char *live_process_read_words(const struct live_process *process, const char *name,
                                    struct out *text);

/* The id that one of its threads has in the process's own PID namespace; 0 if it is gone. */
uint32_t live_process_inner_tid(const struct live_process *process, uint32_t tid);

/* When it was forked, by the wall clock and never too late; 0 if unknown. */
uint64_t live_process_birth_time(const struct live_process *process);

/* How far the monotonic clock of its time namespace is ahead, modulo 2^64. */
uint64_t live_process_clock_offset(const struct live_process *process);

/* How far our own `clock` is ahead of the samples', which is that of the first time namespace. */
uint64_t own_clock_offset(clockid_t clock);

/* These open a regular file for reading even if it has been deleted, or give -1. */
int live_process_open_program(const struct live_process *process);
/* This one takes privileges. */
int live_process_open_mapping(const struct live_process *process, uint64_t start, uint64_t size);
/* Finds the file among those that the process has open. */
int live_process_open_inode(const struct live_process *process, uint64_t inode);

/* All three are false once the process has ended. */
bool live_process_signal(const struct live_process *process, int signal);
bool live_process_is_stopped(const struct live_process *process);
/* `prefix` is compared with the kernel's name of each thread, which has at most 15 bytes. */
bool live_process_has_thread(const struct live_process *process, const char *prefix);
