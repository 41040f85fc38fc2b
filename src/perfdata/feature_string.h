/* Strings in feature sections: a u32 size, then that many bytes of text, NUL and padding. */
#pragma once

#include "base/cursor.h"
#include "base/out.h"

/* The string in place; "" if it is cut short or has no NUL, which fails the cursor. */
static inline const char *perf_string_take(struct cursor *cursor)
{
    struct cursor field = cursor_slice(cursor, cursor_u32(cursor));
    if (field.size == 0)
        return "";
    const char *text = cursor_string(&field);
    cursor->failed |= field.failed;
    return text;
}

static inline void perf_string_write(struct out *out, const char *text)
{
    size_t length = strlen(text), size = ALIGN_UP(length + 1, 64);
    out_u32(out, (uint32_t)size);
    out_bytes(out, text, length);
    out_repeat(out, 0, size - length);
}
