/* The URLs by which scripts and source maps refer to one another. */
#pragma once

#include "base/out.h"

/* A "file:" URL becomes a path, and anything else stays as it is. The caller frees the result. */
char *url_to_path(const char *url);

/*
 * `url` as seen from the file at `base`, which may be NULL. The result is a path without "." and
 * "..", unless it is a URL of another scheme. The caller frees it.
 */
char *url_resolve(const char *base, const char *url);

/* Appends the contents of a "data:" URL. False if it is none, or is damaged. */
bool url_decode_data(const char *url, struct out *contents);

/* The value of a digit of base 64, or -1. */
int base64_value(char digit);
