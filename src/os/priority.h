/* Where and how soon our own threads run. */
#pragma once

#include "base/util.h"

#include <pthread.h>
#include <sys/types.h>

/*
 * As far as it is permitted, has the calling thread and those that it starts scheduled soon after
 * they wake, even among thousands that are busy.
 */
void thread_make_urgent(void);

/* As far as it is permitted, has the calling thread displace any other the moment that it wakes. */
void thread_make_immediate(void);

/* False if we may not run on that CPU. */
bool thread_pin_to_cpu(pthread_t thread, int cpu);

/* Whether one of our threads is waiting in the kernel, and not merely for a CPU. */
bool thread_is_blocked(pid_t tid);
