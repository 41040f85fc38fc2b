#include "session.h"

#include "lease.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long before its load event a method may have started to run. */
#define MAX_BACKDATING_NS UINT64_C(1000000000)

enum { MESSAGE_SIZE = PATH_MAX + 256 };

static bool is_leased(const struct session *session)
{
    return session->options.lease[0];
}

void session_say(struct session *session, const char *format, ...)
{
    char text[MESSAGE_SIZE] = "JVM agent: ";
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, sizeof text - length, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&session->lock);
    bool noted = session->options.extended && jitdump_note(session->dump, text) == 0;
    pthread_mutex_unlock(&session->lock);
    if (!noted && !session->stopped)
        dprintf(STDERR_FILENO, "hotline: %s\n", text);
}

static bool is_new_failure(struct session *session, const char *call, int code)
{
    pthread_mutex_lock(&session->lock);
    bool is_new = session->failure_count < MAX_REPORTED_FAILURES;
    for (size_t i = 0; is_new && i < session->failure_count; i++)
        is_new = session->failures[i].code != code || strcmp(session->failures[i].call, call) != 0;
    if (is_new)
        session->failures[session->failure_count++] = (struct failure){.call = call, .code = code};
    pthread_mutex_unlock(&session->lock);
    return is_new;
}

bool session_check(struct session *session, const char *call, jvmtiError error)
{
    if (error == JVMTI_ERROR_NONE || !is_new_failure(session, call, error))
        return error == JVMTI_ERROR_NONE;
    char *name = NULL;
    if (JVMTI_CALL(session, GetErrorName, error, &name) == JVMTI_ERROR_NONE && name) {
        session_say(session, "%s failed: %s", call, name);
        session_deallocate(session, name);
    } else {
        session_say(session, "%s failed: JVMTI error %d", call, error);
    }
    return false;
}

void session_deallocate(struct session *session, void *memory)
{
    if (memory)
        JVMTI_CHECK(session, Deallocate, memory);
}

static int open_dump(struct session *session)
{
    struct jitdump_options options = {
        .size = sizeof options,
        .directory = session->options.directory[0] ? session->options.directory : NULL,
        .flags = session->options.extended ? JITDUMP_EXTENSIONS : 0,
    };
    int result = jitdump_open(&options, &session->dump);
    if (result && is_leased(session)) {
        /* The recorder's folder may be closed to our user. It finds the dump by its marker. */
        struct jitdump_options elsewhere = options;
        elsewhere.directory = "/tmp";
        result = jitdump_open(&elsewhere, &session->dump);
    }
    if (result == -EPERM && is_leased(session)) {
        /* On a noexec mount there can be no marker, but a recorder that attached knows the path. */
        options.flags |= JITDUMP_NO_MARKER;
        result = jitdump_open(&options, &session->dump);
    }
    if (result) {
        session_say(session, "cannot create a jitdump in %s: %s; Java code will have no names",
                    options.directory ? options.directory : "$JITDUMPDIR or /tmp",
                    strerror(-result));
    }
    snprintf(session->dump_path, sizeof session->dump_path, "%s", jitdump_path(session->dump));
    return -result;
}

void session_stop(struct session *session)
{
    pthread_mutex_lock(&session->lock);
    session->stopped = true;
    jitdump_close(session->dump);
    session->dump = NULL;
    code_ranges_deinit(&session->code);
    pthread_mutex_unlock(&session->lock);
}

/* The recorder may have been killed, so its files are ours to remove. */
static void expire(void *context)
{
    struct session *session = context;
    unlink(session->dump_path);
    session_stop(session);
    if (strcmp(session->options.lease, session->options.directory) == 0)
        rmdir(session->options.directory);
}

static int start_writing(struct session *session)
{
    if (!is_leased(session))
        return open_dump(session);
    int lease = lease_open(session->options.lease);
    if (lease < 0)
        return ENOLCK; /* Our options have outlived their recording: nobody is listening. */
    int code = open_dump(session);
    if (code) {
        close(lease);
        return code;
    }
    code = lease_watch(lease, expire, session);
    if (code) {
        session_say(session, "cannot start a thread: %s", strerror(code));
        expire(session);
    }
    return code;
}

struct session *session_start(const char *options, int *code)
{
    struct session *session = calloc(1, sizeof *session);
    *code = ENOMEM;
    if (!session)
        return NULL;
    pthread_mutex_init(&session->lock, NULL);
    const char *unknown = agent_options_parse(options, &session->options);
    *code = start_writing(session);
    if (*code) {
        free(session);
        return NULL;
    }
    if (unknown)
        session_say(session, "ignoring the option '%.*s'", (int)strcspn(unknown, ","), unknown);
    return session;
}

bool session_wants(struct session *session, const void *address, size_t size)
{
    if (session->stopped || !size)
        return false;
    if (!pthread_equal(session->replaying_thread, pthread_self()))
        return true;
    /* This also drops the blobs that hold stubs, whose names would hide those of the stubs. */
    pthread_mutex_lock(&session->lock);
    bool known = code_ranges_find(
        &session->code, (struct compiled_range){.start = (uintptr_t)address, .size = size});
    pthread_mutex_unlock(&session->lock);
    return !known;
}

/*
 * A service thread delivers the events about methods, late but in order. So each is dated as early
 * as it can have happened, and always after the one before: a load never precedes the unload that
 * made room for it.
 */
static uint64_t date_event(struct session *session, uint64_t estimate)
{
    uint64_t time = estimate > session->earliest_time ? estimate : session->earliest_time;
    session->earliest_time = time + 1;
    return time;
}

static void check_write(struct session *session, int result)
{
    if (result && is_new_failure(session, "write", result))
        session_say(session, "cannot write %s: %s; some Java code will have no name",
                    session->dump_path, strerror(-result));
}

void session_load(struct session *session, struct jitdump_function *function, jmethodID method)
{
    int result = 0;
    pthread_mutex_lock(&session->lock);
    if (session->dump) {
        uint64_t now = jitdump_now(session->dump);
        if (!session->earliest_time)
            session->earliest_time = now; /* Earlier, the code cache may not have been mapped. */
        function->timestamp = method ? date_event(session, now - MAX_BACKDATING_NS) : now;
        result = jitdump_load(session->dump, function, NULL);
        code_ranges_add(&session->code, (struct compiled_range){.start = function->address,
                                                                .size = function->code_size,
                                                                .method = method});
    }
    pthread_mutex_unlock(&session->lock);
    check_write(session, result);
}

void session_unload(struct session *session, const void *address, jmethodID method)
{
    int result = 0;
    pthread_mutex_lock(&session->lock);
    struct compiled_range *range = code_ranges_find(
        &session->code, (struct compiled_range){.start = (uintptr_t)address, .size = 1});
    if (range && range->method == method) {
        uint64_t gc_time = session->last_gc_time;
        uint64_t time = date_event(session, gc_time ? gc_time : jitdump_now(session->dump));
        result = jitdump_unload(session->dump, range->start, range->size, time);
        code_ranges_remove(&session->code, range);
    }
    pthread_mutex_unlock(&session->lock);
    check_write(session, result);
}
