#include "runtime/v8/heap/regexp.h"

#include "runtime/v8/heap/strings.h"

/* Up to Node.js 22, the data of a JSRegExp is a fixed array. Later it is an IrRegExpData. */
enum { REGEXP_DATA = 24, ARRAY_PATTERN = 24, DATA_PATTERN = 16, FIRST_CODE = 40, LAST_CODE = 64 };
enum { WRAPPED_CODE = 8, WORDS_SEARCHED = 6 };

/* There is code for one-byte and for two-byte subjects, which may each be in a wrapper. */
static bool has_code(struct v8_heap *heap, const struct v8_object *data, v8_value code)
{
    for (int offset = FIRST_CODE; offset <= LAST_CODE; offset += 8)
        if (v8_field(data, offset) == code)
            return true;
    for (int offset = FIRST_CODE; offset <= FIRST_CODE + 8; offset += 8)
        if (v8_is_object(v8_field(data, offset)) &&
            memory_read_u64(heap->memory, v8_address(v8_field(data, offset)) + WRAPPED_CODE) ==
                code)
            return true;
    return false;
}

bool v8_read_regexp_label(struct v8_heap *heap, const struct sampled_thread *thread, uint64_t frame,
                          const struct v8_code_object *code, struct out *label)
{
    const struct v8_types *types = &heap->layout->types;
    v8_value words[WORDS_SEARCHED];
    if (!sampled_thread_read_stack(thread, frame, words, sizeof words))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        struct v8_object data;
        if (!v8_read(heap, words[i], &data) ||
            (data.type == types->regexp && !v8_read(heap, v8_field(&data, REGEXP_DATA), &data)) ||
            (data.type != types->fixed_array && data.type != types->regexp_data) ||
            !has_code(heap, &data, code->object.value))
            continue;
        int pattern = data.type == types->fixed_array ? ARRAY_PATTERN : DATA_PATTERN;
        out_str(label, "RegExp:");
        return v8_string_read(heap, v8_field(&data, pattern), FUNCTION_MAX_NAME, label);
    }
    return false;
}
