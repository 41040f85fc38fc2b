/*
 * One dump, from the agent's start to the end of the JVM or of the lease: what goes into it, with
 * which times, and how failures are told. Any threads may call these. A JVM can have several
 * sessions, and none is ever freed, since a callback may be under way.
 */
#pragma once

#include "code_cache.h"
#include "code_ranges.h"
#include "options.h"

#include <jitdump.h>
#include <jvmti.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MAX_REPORTED_FAILURES = 32 };

struct session {
    struct agent_options options;
    jvmtiEnv *jvmti;
    struct code_cache code_cache;
    bool writes_cfi;
    atomic_bool stopped;
    _Atomic pthread_t replaying_thread; /* or 0 */
    _Atomic uint64_t last_gc_time;      /* or 0; set only where nothing but a GC unloads code */

    pthread_mutex_t lock; /* for the rest */
    struct jitdump *dump;
    char dump_path[PATH_MAX];
    struct code_ranges code;
    uint64_t earliest_time; /* that the next method's load or unload may be given */
    struct failure {
        const char *call;
        int code;
    } failures[MAX_REPORTED_FAILURES];
    size_t failure_count;
};

/* Opens the dump. NULL, with an errno value in `*code`, after saying why if anyone is listening. */
struct session *session_start(const char *options, int *code);
void session_stop(struct session *session);

/* Tells the user: through the dump if Hotline reads it, otherwise on standard error. */
void session_say(struct session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* True for success. Each distinct failure is told once. */
bool session_check(struct session *session, const char *call, jvmtiError error);

#define JVMTI_CALL(session, function, ...)                                                         \
    (*(session)->jvmti)->function((session)->jvmti, __VA_ARGS__)
#define JVMTI_CHECK(session, function, ...)                                                        \
    session_check(session, #function, JVMTI_CALL(session, function, __VA_ARGS__))

/* Frees what JVMTI allocated. Safe on NULL. */
void session_deallocate(struct session *session, void *memory);

/* False if the session has stopped, or if a replay is repeating code that the dump has. */
bool session_wants(struct session *session, const void *address, size_t size);

/* These set the timestamp. `method` is NULL for a stub. */
void session_load(struct session *session, struct jitdump_function *function, jmethodID method);
void session_unload(struct session *session, const void *address, jmethodID method);
