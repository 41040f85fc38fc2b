/*
 * Reads objects on V8's heap. Their layout comes from the `v8dbg_` constants that Node.js exports
 * for debuggers. Nothing is trusted: a wrong offset gives a wrong type and no answer, not a crash.
 * Use it only inside a code event, while the collector cannot move anything.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A tagged pointer or a small integer. 0, which is the integer 0, also stands for "none". */
typedef uint64_t v8_value;

struct heap_layout {
    bool known;
    int map_type;
    int code_type, instruction_stream_type, script_type, shared_info_type, debug_info_type;
    int shared_info_script, shared_info_flags;
    int script_name, script_line_ends;
    int string_length;
    int code_deoptimization;
    int position_flag_bits;
    int literals_index, inlining_positions_index; /* in deoptimization data */
};

/* `version` is V8's major one. */
void heap_layout_init(struct heap_layout *layout, long version);

/* Copies our own memory. False if it is not mapped. */
bool v8_read(uint64_t address, void *buffer, size_t size);

/* The word at `offset` in an object; a weak reference comes back as a strong one. */
v8_value v8_field(v8_value object, int offset);

/* The instance type, or -1 if this is no object. */
int v8_type(const struct heap_layout *layout, v8_value object);

static inline int32_t v8_integer(v8_value value)
{
    return (int32_t)(value >> 32);
}

/* The elements of any kind of fixed array, in place. */
struct v8_array {
    const void *items;
    size_t count;
};

/* Empty if `object` cannot be such an array. */
struct v8_array v8_array(v8_value object, size_t item_size);
v8_value v8_array_item(v8_value array, size_t index);

/* The script of a SharedFunctionInfo, which is V8's record of a function in the source. */
v8_value v8_script_of(const struct heap_layout *layout, v8_value shared_info);

/* Tells a function from all others in its isolate, wherever the collector moves it. 0 if unknown.
 */
uint64_t v8_function_id(const struct heap_layout *layout, v8_value shared_info);

/* In UTF-16 units; 0 if the script has no name. */
size_t v8_script_name_length(const struct heap_layout *layout, v8_value script);
