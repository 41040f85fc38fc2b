/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A small seeded generator, so that property tests repeat. */
uint64_t random_below(uint64_t *state, uint64_t limit);
