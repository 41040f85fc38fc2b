/* Why the kernel refuses, and what the user can do about it. */
#pragma once

#include "events/syntax/event_list.h"

struct privileges {
    long paranoid;     /* kernel.perf_event_paranoid, or PARANOID_UNKNOWN */
    bool has_perfmon;  /* CAP_PERFMON or CAP_SYS_ADMIN, where it counts: outside user namespaces */
    bool has_ipc_lock; /* CAP_IPC_LOCK, also only outside user namespaces */
    bool has_seccomp;
};

enum { PARANOID_UNKNOWN = -99 };

struct privileges privileges_read(const struct machine *machine);

/* Explains why `request` failed with errno `code`, and what to do. The message omits the event. */
void refusal_explain(const struct machine *machine, const struct open_request *request, int code,
                     struct error *error);

/* Likewise for a failure to map a ring. */
void refusal_explain_ring(int code, size_t ring_bytes, struct error *error);
