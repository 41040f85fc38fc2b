/* V8's strings, which may be trees of pieces, slices of others, or lie outside its heap. */
#pragma once

#include "runtime/v8/heap/objects.h"

static inline bool v8_is_string(const struct v8_object *object)
{
    enum { FIRST_OTHER_TYPE = 128 };
    return object->type < FIRST_OTHER_TYPE;
}

/* The length in UTF-16 units, in which V8 also counts source positions; -1 if it is no string. */
int64_t v8_string_length(struct v8_heap *heap, v8_value string);

typedef void v8_string_visitor(void *context, const uint16_t *units, size_t count);

/* Offers `count` units from `start` on, in order. False if they could not all be read. */
bool v8_string_visit(struct v8_heap *heap, v8_value string, uint32_t start, uint32_t count,
                     v8_string_visitor *visit, void *context);

/* Appends those units to `text` as UTF-8. */
bool v8_string_read_part(struct v8_heap *heap, v8_value string, uint32_t start, uint32_t count,
                         struct out *text);

/* Appends the string, cut to `limit` units. False if it is no string or cannot be read. */
bool v8_string_read(struct v8_heap *heap, v8_value string, uint32_t limit, struct out *text);
