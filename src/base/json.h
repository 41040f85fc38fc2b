/*
 * A streaming JSON writer, which adds the commas, quotes and escapes. A value takes the `key` of
 * its member, or NULL in an array and at the top. Keys are our own text and are not escaped.
 *
 *     struct json json = {.out = out};
 *     json_begin_object(&json, NULL);
 *     json_string(&json, "name", name);
 *     json_end_object(&json);
 */
#pragma once

#include "base/out.h"

enum json_spacing {
    JSON_SPACED,  /* {"a": 1, "b": 2} */
    JSON_COMPACT, /* {"a":1,"b":2} */
    JSON_WIDE,    /* {"a" : 1, "b" : 2}, as perf stat prints it */
};

struct json {
    struct out *out;
    enum json_spacing spacing;
    bool needs_comma, needs_new_line;
    unsigned indent;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* Puts the next value, or the next closing bracket, on a new line that has this many spaces. */
void json_new_line(struct json *json, unsigned indent);
/* Ends a document with a line break. Another may follow, as in JSON Lines. */
void json_finish(struct json *json);

/* Takes untrusted text. The result is inert inside a <script>, and invalid UTF-8 becomes U+FFFD. */
void json_string(struct json *json, const char *key, const char *text);
/* Leaves the member out if `text` is NULL. */
void json_optional_string(struct json *json, const char *key, const char *text);

void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
/* An infinity or NaN, for which JSON has no form, becomes null. */
void json_real(struct json *json, const char *key, double value, int decimals);
/* A number that the caller has formatted. */
void json_number_text(struct json *json, const char *key, const char *digits);
/* The string "0x...", since a kernel's address does not fit the numbers of JavaScript. */
void json_address(struct json *json, const char *key, uint64_t address);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
