#include "v8_heap.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FIRST_KNOWN_VERSION = 10, LAST_KNOWN_VERSION = 14 };
enum {
    OBJECT_TAG = 1,
    WEAK_TAG = 2,
    ARRAY_LENGTH = 8,
    ARRAY_ITEMS = 16,
    FIRST_NON_STRING_TYPE = 128,
};

static int constant(const char *name, int otherwise)
{
    char symbol[128];
    snprintf(symbol, sizeof symbol, "v8dbg_%s", name);
    const int *value = dlsym(RTLD_DEFAULT, symbol);
    return value ? *value : otherwise;
}

/* The constant's name holds the field's C++ type, which has changed twice. */
static int shared_info_script_offset(void)
{
    int offset = constant("class_SharedFunctionInfo__script_or_debug_info__HeapObject", -1);
    offset = constant("class_SharedFunctionInfo__script__HeapObject", offset);
    return constant("class_SharedFunctionInfo__script__Tagged_HeapObject_", offset);
}

void heap_layout_init(struct heap_layout *layout, long version)
{
    *layout = (struct heap_layout){
        .map_type = constant("class_Map__instance_type__uint16_t", -1),
        .code_type = constant("type_Code__CODE_TYPE", -2),
        .instruction_stream_type = constant("type_InstructionStream__INSTRUCTION_STREAM_TYPE", -2),
        .script_type = constant("type_Script__SCRIPT_TYPE", -2),
        .shared_info_type = constant("type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", -2),
        .debug_info_type = constant("type_DebugInfo__DEBUG_INFO_TYPE", -2),
        .shared_info_script = shared_info_script_offset(),
        .shared_info_flags = constant("class_SharedFunctionInfo__flags__int", -1),
        .script_name = constant("class_Script__name__Object", -1),
        .script_line_ends = constant("class_Script__line_ends__Object", -1),
        .string_length = constant("class_String__length__int32_t", -1),
        .code_deoptimization =
            constant("class_Code__deoptimization_data__FixedArray", version <= 10 ? 16 : 8),
        .position_flag_bits = version <= 13 ? 1 : 2,
        /* Node.js 18 does not export these two. */
        .literals_index = constant("DeoptimizationDataLiteralArrayIndex", 2),
        .inlining_positions_index = constant("DeoptimizationDataInliningPositionsIndex", 7),
    };
    layout->known = version >= FIRST_KNOWN_VERSION && version <= LAST_KNOWN_VERSION &&
                    constant("TaggedSize", 0) == sizeof(v8_value) &&
                    constant("SmiShiftSize", 0) == 31 && layout->map_type >= 0 &&
                    layout->shared_info_script >= 0 && layout->shared_info_flags >= 0 &&
                    layout->script_name >= 0 && layout->script_line_ends >= 0 &&
                    layout->string_length >= 0;
}

bool v8_read(uint64_t address, void *buffer, size_t size)
{
    struct iovec to = {buffer, size}, from = {(void *)(uintptr_t)address, size};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)size;
}

static bool read_field(v8_value object, int offset, void *buffer, size_t size)
{
    return (object & 7) == OBJECT_TAG && v8_read(object - OBJECT_TAG + offset, buffer, size);
}

v8_value v8_field(v8_value object, int offset)
{
    v8_value value;
    if (!read_field(object, offset, &value, sizeof value))
        return 0;
    return value & OBJECT_TAG ? value & ~(v8_value)WEAK_TAG : value;
}

int v8_type(const struct heap_layout *layout, v8_value object)
{
    uint16_t type;
    return read_field(v8_field(object, 0), layout->map_type, &type, sizeof type) ? type : -1;
}

struct v8_array v8_array(v8_value object, size_t item_size)
{
    v8_value length = v8_field(object, ARRAY_LENGTH);
    if ((uint32_t)length != 0 || v8_integer(length) <= 0)
        return (struct v8_array){0};
    uint64_t items = object - OBJECT_TAG + ARRAY_ITEMS;
    size_t count = (size_t)v8_integer(length);
    char last;
    if (!v8_read(items + count * item_size - 1, &last, 1))
        return (struct v8_array){0};
    return (struct v8_array){.items = (const void *)(uintptr_t)items, .count = count};
}

v8_value v8_array_item(v8_value array, size_t index)
{
    if (index >= v8_array(array, sizeof(v8_value)).count)
        return 0;
    return v8_field(array, (int)(ARRAY_ITEMS + index * sizeof(v8_value)));
}

v8_value v8_script_of(const struct heap_layout *layout, v8_value shared_info)
{
    enum { DEBUG_INFO_SCRIPT = 24 };
    if (!layout->known || v8_type(layout, shared_info) != layout->shared_info_type)
        return 0;
    v8_value script = v8_field(shared_info, layout->shared_info_script);
    int type = v8_type(layout, script);
    if (type == layout->debug_info_type) {
        script = v8_field(script, DEBUG_INFO_SCRIPT);
        type = v8_type(layout, script);
    }
    return type == layout->script_type ? script : 0;
}

/* A script's id follows its line ends, and a function's number in it follows its flags. */
uint64_t v8_function_id(const struct heap_layout *layout, v8_value shared_info)
{
    v8_value script_id = v8_field(v8_script_of(layout, shared_info), layout->script_line_ends + 8);
    uint32_t number;
    if (!script_id || (uint32_t)script_id != 0 ||
        !read_field(shared_info, layout->shared_info_flags + 4, &number, sizeof number))
        return 0;
    return script_id | number;
}

size_t v8_script_name_length(const struct heap_layout *layout, v8_value script)
{
    v8_value name = v8_field(script, layout->script_name);
    int type = v8_type(layout, name);
    uint32_t length;
    if (type < 0 || type >= FIRST_NON_STRING_TYPE ||
        !read_field(name, layout->string_length, &length, sizeof length))
        return 0;
    return length;
}
