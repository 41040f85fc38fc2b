#include "runtime/v8/heap/strings.h"

#include "base/text.h"

/* The bits of a string's instance type. */
enum {
    SHAPE_MASK = 7,
    SEQUENTIAL = 0,
    CONCATENATED = 1,
    EXTERNAL = 2,
    SLICED = 3,
    THIN = 5, /* It only points to an equal string. */
    ONE_BYTE = 8,
    UNCACHED = 16, /* Only a virtual function of the embedder knows where the text is. */
};
enum { LENGTH = 12, FIRST_FIELD = 16, SECOND_FIELD = 24 };
enum { MAX_PIECES = 4096, UNITS_PER_READ = 16384 };

struct piece {
    v8_value string;
    uint32_t start, count;
};

static bool read_string(struct v8_heap *heap, v8_value value, struct v8_object *string)
{
    return v8_read(heap, value, string) && v8_is_string(string);
}

int64_t v8_string_length(struct v8_heap *heap, v8_value string)
{
    struct v8_object object;
    return read_string(heap, string, &object) ? (int64_t)v8_field_u32(&object, LENGTH) : -1;
}

static bool visit_flat(struct v8_heap *heap, const struct v8_object *string, struct piece piece,
                       v8_string_visitor *visit, void *context)
{
    bool is_external = (string->type & SHAPE_MASK) == EXTERNAL;
    size_t width = string->type & ONE_BYTE ? 1 : 2;
    uint64_t text =
        is_external ? v8_field(string, SECOND_FIELD) : v8_address(string->value) + FIRST_FIELD;
    bool is_at_hand = !is_external && FIRST_FIELD + ((size_t)piece.start + piece.count) * width <=
                                          sizeof string->words;
    uint16_t units[UNITS_PER_READ];
    uint8_t bytes[UNITS_PER_READ];
    for (size_t done = 0, count; done < piece.count; done += count) {
        count = MIN(piece.count - done, (size_t)UNITS_PER_READ);
        void *buffer = width == 1 ? (void *)bytes : units;
        size_t from = (piece.start + done) * width;
        if (is_at_hand)
            memcpy(buffer, (const char *)string->words + FIRST_FIELD + from, count * width);
        else if (!memory_read(heap->memory, text + from, buffer, count * width))
            return false;
        for (size_t i = 0; width == 1 && i < count; i++)
            units[i] = bytes[i];
        visit(context, units, count);
    }
    /* The program may have run meanwhile, and put something else there. */
    struct v8_object again;
    return is_at_hand || (read_string(heap, string->value, &again) &&
                          v8_field_u32(&again, LENGTH) == v8_field_u32(string, LENGTH));
}

bool v8_string_visit(struct v8_heap *heap, v8_value string, uint32_t start, uint32_t count,
                     v8_string_visitor *visit, void *context)
{
    AUTO_VEC VEC(struct piece) pending = {0};
    vec_push(&pending, (struct piece){string, start, count});
    for (int pieces = 0; pending.count; pieces++) {
        struct piece piece = pending.items[--pending.count];
        struct v8_object object;
        if (!piece.count)
            continue;
        if (pieces > MAX_PIECES || !read_string(heap, piece.string, &object) ||
            (uint64_t)piece.start + piece.count > v8_field_u32(&object, LENGTH))
            return false;
        v8_value first = v8_field(&object, FIRST_FIELD), second = v8_field(&object, SECOND_FIELD);
        int shape = object.type & SHAPE_MASK;
        if (shape == THIN || shape == SLICED) {
            uint32_t offset = shape == SLICED ? (uint32_t)v8_integer(second) : 0;
            vec_push(&pending, (struct piece){first, piece.start + offset, piece.count});
        } else if (shape == CONCATENATED) {
            int64_t middle = v8_string_length(heap, first);
            if (middle < 0)
                return false;
            uint32_t in_first = (uint32_t)MIN(MAX(middle - piece.start, 0), piece.count);
            vec_push(&pending, (struct piece){second, (uint32_t)MAX(piece.start - middle, 0),
                                              piece.count - in_first});
            vec_push(&pending, (struct piece){first, piece.start, in_first});
        } else if ((shape != SEQUENTIAL && shape != EXTERNAL) || object.type & UNCACHED ||
                   !visit_flat(heap, &object, piece, visit, context)) {
            return false;
        }
    }
    return true;
}

struct conversion {
    struct out *text;
    uint32_t high_surrogate; /* that waits for its other half, or 0 */
};

static void append_utf8(void *context, const uint16_t *units, size_t count)
{
    struct conversion *conversion = context;
    struct out *text = conversion->text;
    for (size_t i = 0; i < count; i++) {
        uint32_t code = units[i], high = conversion->high_surrogate;
        conversion->high_surrogate = code >> 10 == 0x36 ? code : 0;
        if (high && code >> 10 == 0x37)
            code = 0x10000 + ((high & 0x3ff) << 10 | (code & 0x3ff));
        if (!conversion->high_surrogate)
            text->size += text_encode(code, out_reserve(text, 4));
    }
}

bool v8_string_read_part(struct v8_heap *heap, v8_value string, uint32_t start, uint32_t count,
                         struct out *text)
{
    struct conversion conversion = {.text = text};
    return v8_string_visit(heap, string, start, count, append_utf8, &conversion);
}

bool v8_string_read(struct v8_heap *heap, v8_value string, uint32_t limit, struct out *text)
{
    int64_t length = v8_string_length(heap, string);
    return length >= 0 && v8_string_read_part(heap, string, 0, (uint32_t)MIN(length, limit), text);
}
