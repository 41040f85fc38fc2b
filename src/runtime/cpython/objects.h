/* Reads Python objects of the few types that describe code, and checks that they are of those. */
#pragma once

#include "runtime/cpython/layout.h"
#include "runtime/reader/mirror.h"

struct cpython_objects {
    const struct cpython_layout *layout;
    struct mirror *mirror;
    uint64_t code_type, string_type, bytes_type; /* once they have been seen */
};

/* Where an object keeps its contents. */
struct cpython_contents {
    uint64_t address;
    size_t size;             /* in bytes */
    uint32_t character_size; /* of a string: 1, 2 or 4 */
};

bool cpython_is_code_type(struct cpython_objects *objects, uint64_t type);

/* False if there is no such object at `address`. A long string is cut to what a name can hold. */
bool cpython_find_string(struct cpython_objects *objects, uint64_t address,
                         struct cpython_contents *contents);
bool cpython_find_bytes(struct cpython_objects *objects, uint64_t address,
                        struct cpython_contents *contents);

/* Appends the contents of a string as UTF-8. */
void cpython_string_to_utf8(struct bytes characters, uint32_t character_size, struct out *text);
