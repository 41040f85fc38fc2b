/* Fetching memory before it is needed. */
#pragma once

enum { CACHE_LINE = 64 };

/* Marks a function that only prefetches. Unless it is inlined, gcc drops calls to it as useless. */
#define PREFETCHER inline __attribute__((always_inline))
