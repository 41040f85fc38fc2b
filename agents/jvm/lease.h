/*
 * Ties the agent's work to a recorder's life. The recorder holds an exclusive flock on a file; the
 * kernel releases it however the recorder ends.
 */
#pragma once

/* A descriptor for the file at `path` if someone has it locked, otherwise -1. */
int lease_open(const char *path);

/*
 * Takes over `fd`, and calls `expire` on a thread of its own once the lock is gone. Gives 0 or an
 * errno value.
 */
int lease_watch(int fd, void (*expire)(void *context), void *context);
