/* Follows PHP's chain of call frames, which are of the type zend_execute_data. */
#pragma once

#include "runtime/php/build.h"
#include "runtime/reader/mirror.h"

struct php_frame {
    uint64_t address;
    uint64_t function;    /* a zend_function */
    uint64_t instruction; /* as last saved; it may be stale, or not yet set */
    bool is_called_from_c;
};

struct php_frames {
    VEC_MEMBERS(struct php_frame);
};

/* Adds the frames from `top` outwards. False if the chain makes no sense. */
bool php_read_frames(const struct php_layout *layout, struct mirror *mirror, uint64_t top,
                     struct php_frames *frames);
