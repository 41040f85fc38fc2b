/* Fetching memory before it is needed. */
#pragma once

enum { CACHE_LINE = 64 };

/* For a function that only prefetches: gcc finds no effect in a call of it, and drops the call. */
#define PREFETCHER inline __attribute__((always_inline))
