/*
 * Names the functions of PHP's frames, and finds their lines.
 *
 * Without opcache, PHP frees all code at the end of each request and gives the addresses to other
 * code, and a closure has a copy of its function in each object. So nothing is remembered by
 * address: each capture reads the names again, and only their numbers are kept.
 */
#pragma once

#include "runtime/php/frames.h"

enum { PHP_INSTRUCTION_LINE = 24, PHP_INSTRUCTION_SIZE = 32 }; /* zend_op */

enum php_tier { PHP_INTERPRETED, PHP_COMPILED, PHP_TIER_COUNT };

enum php_function_kind {
    PHP_USER_FUNCTION,
    PHP_INTERNAL_FUNCTION, /* written in C */
    PHP_FIBER_BOTTOM,      /* It has no name, and its caller is the code that resumed the fiber. */
};

struct php_function {
    enum php_function_kind kind;
    uint32_t numbers[PHP_TIER_COUNT]; /* in the function table */
    struct address_range instructions;
};

/* Is ready once its first three members are set. */
struct php_functions {
    const struct php_layout *layout;
    struct mirror *mirror;
    struct function_table *table;
    struct map numbers; /* both tiers', by a hash of all that a function shows */
    struct out name, file;
};

void php_functions_deinit(struct php_functions *functions);

/* Gets what the two functions below need of all these frames, with three system calls. */
void php_functions_fetch(struct php_functions *functions, const struct php_frames *frames);

/* `is_outermost` tells the main script from an included one. False if there is no such function. */
bool php_functions_read(struct php_functions *functions, uint64_t address, bool is_outermost,
                        struct php_function *function);

static inline bool php_is_instruction(struct address_range range, uint64_t address)
{
    return address_range_holds(range, address) &&
           (address - range.start) % PHP_INSTRUCTION_SIZE == 0;
}

/* 0 if the instruction is not one of those in `range`. */
uint32_t php_instruction_line(struct mirror *mirror, struct address_range range,
                              uint64_t instruction);
