/*
 * The one way to report a failure. A function that can fail takes `struct error *` last and
 * returns false or NULL. The message is one line: what failed, on what, and what the user can do.
 */
#pragma once

#include "base/util.h"

struct error {
    int code; /* errno, or 0 */
    char message[1024];
};

void error_format(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* Both evaluate to false, for `return error_set(...)`. An argument may be the old message. */
#define error_set(error, ...) (error_format(error, 0, __VA_ARGS__), error_false())
/* Appends ": " and the text of the errno value `code`. */
#define error_set_errno(error, code, ...) (error_format(error, code, __VA_ARGS__), error_false())

static inline bool error_false(void)
{
    return false;
}
