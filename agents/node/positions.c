#include "positions.h"

#include <stdlib.h>

enum { MAX_CODE_HEADER = 256, MAX_INLINING_DEPTH = 64 };

/* An item of the array in deoptimization data that says where each inlined function is called. */
struct inlining {
    uint64_t call_position;
    int32_t literal; /* the callee's index among the literals, or -1 for the compiled function */
};

/* One function in the code: the compiled one, or one inlined call. */
struct scope {
    bool ready;
    const struct function *function; /* NULL if unknown */
    struct v8_array line_ends;
    int32_t first_line;
    uint32_t caller; /* a frame */
};

struct reading {
    struct positions *positions;
    const struct heap_layout *layout;
    const struct functions *functions;
    const struct optimized_code *code;
    struct v8_array table;
    v8_value literals;
    const struct inlining *inlinings;
    struct scope *scopes; /* the compiled function, then one for each inlining */
    size_t scope_count;
};

/* A position packs a flag, then an offset in the script and an inlining, each plus 1. */
static int32_t position_offset(uint64_t position)
{
    return (int32_t)(position >> 1 & 0x3fffffff) - 1;
}

static size_t position_scope(uint64_t position)
{
    return position >> 31 & 0xffff;
}

/* The object whose header precedes the instructions. */
static v8_value find_code_header(const struct heap_layout *layout, uint64_t address)
{
    for (uint64_t distance = 16; distance <= MAX_CODE_HEADER; distance += 16) {
        v8_value object = address - distance + 1;
        int type = v8_type(layout, object);
        if (type == layout->instruction_stream_type || type == layout->code_type)
            return object;
    }
    return 0;
}

/* In a Code object, the deoptimization data is followed by the table of positions. */
static bool find_tables(struct reading *reading)
{
    const struct heap_layout *layout = reading->layout;
    v8_value holder = find_code_header(layout, reading->code->address);
    if (v8_type(layout, holder) == layout->instruction_stream_type)
        holder = v8_field(holder, 8);
    if (v8_type(layout, holder) != layout->code_type)
        return false;
    int offset = layout->code_deoptimization;
    v8_value deoptimization = v8_field(holder, offset);
    struct v8_array inlinings =
        v8_array(v8_array_item(deoptimization, (size_t)layout->inlining_positions_index), 1);
    reading->table = v8_array(v8_field(holder, offset + 8), 1);
    reading->literals = v8_array_item(deoptimization, (size_t)layout->literals_index);
    reading->inlinings = inlinings.items;
    reading->scope_count = 1 + inlinings.count / sizeof(struct inlining);
    return reading->table.count && inlinings.count % sizeof(struct inlining) == 0;
}

/* 0 if the position lies outside the script. */
static uint32_t find_line(const struct scope *scope, int32_t offset)
{
    const v8_value *ends = scope->line_ends.items;
    size_t low = 0, high = scope->line_ends.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (v8_integer(ends[middle]) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t line = (int64_t)low + scope->first_line;
    return offset >= 0 && low < scope->line_ends.count && line > 0 ? (uint32_t)line : 0;
}

static uint32_t add_frame(struct reading *reading, uint64_t position, int depth);

static void prepare_scope(struct reading *reading, size_t index, int depth)
{
    struct scope *scope = &reading->scopes[index];
    *scope = (struct scope){.ready = true, .caller = JITDUMP_NO_FRAME};
    v8_value shared_info = reading->code->shared_info;
    if (index > 0) {
        const struct inlining *inlining = &reading->inlinings[index - 1];
        if (inlining->literal >= 0)
            shared_info = v8_array_item(reading->literals, (size_t)inlining->literal);
        scope->caller = add_frame(reading, inlining->call_position, depth + 1);
        if (scope->caller == JITDUMP_NO_FRAME)
            return;
    }
    const struct heap_layout *layout = reading->layout;
    v8_value script = v8_script_of(layout, shared_info);
    scope->function =
        functions_find(reading->functions, layout, reading->code->isolate, shared_info);
    scope->line_ends = v8_array(v8_field(script, layout->script_line_ends), sizeof(v8_value));
    /* The number of lines before the script follows its name. */
    scope->first_line = 1 + v8_integer(v8_field(script, layout->script_name + 8));
}

/* The frame for a position, after those of its callers; JITDUMP_NO_FRAME if it is unknown. */
static uint32_t add_frame(struct reading *reading, uint64_t position, int depth)
{
    size_t index = position_scope(position);
    if (position & 1 || index >= reading->scope_count || depth > MAX_INLINING_DEPTH)
        return JITDUMP_NO_FRAME;
    const struct scope *scope = &reading->scopes[index];
    if (!scope->ready)
        prepare_scope(reading, index, depth);
    if (!scope->function)
        return JITDUMP_NO_FRAME;

    struct positions *positions = reading->positions;
    positions->has_inlining |= index > 0;
    positions->frames[positions->frame_count] = (struct jitdump_frame){
        .function = scope->function->name,
        .file = scope->function->file,
        .line = find_line(scope, position_offset(position)),
        .caller = scope->caller,
    };
    return (uint32_t)positions->frame_count++;
}

static void add_range(struct positions *positions, uint32_t offset, uint32_t frame)
{
    struct jitdump_line line = {.offset = offset, .file = ""};
    if (frame != JITDUMP_NO_FRAME) {
        line.line = positions->frames[frame].line;
        line.file = positions->frames[frame].file;
    }
    if (positions->count && positions->ranges[positions->count - 1].offset == offset)
        positions->count--;
    positions->lines[positions->count] = line;
    positions->ranges[positions->count++] =
        (struct jitdump_range){.offset = offset, .frame = frame};
}

/* Seven bits to a byte, the lowest first. */
static bool take_number(struct v8_array table, size_t *at, uint64_t *number)
{
    const uint8_t *bytes = table.items;
    uint64_t value = 0;
    for (unsigned shift = 0; *at < table.count && shift < 64; shift += 7) {
        uint8_t byte = bytes[(*at)++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            *number = value;
            return true;
        }
    }
    return false;
}

/* An entry is two steps: in the code, above some flags; and in position, above its sign. */
static bool decode_table(struct reading *reading)
{
    struct positions *positions = reading->positions;
    /* What comes before the first entry is the prologue, which belongs to the definition. */
    uint32_t prologue = add_frame(reading, 0, 0);
    if (prologue == JITDUMP_NO_FRAME)
        return false;
    positions->frames[prologue].line = reading->scopes[0].function->line;
    add_range(positions, 0, prologue);

    uint64_t offset = 0, position = 0;
    for (size_t at = 0; at < reading->table.count;) {
        uint64_t offset_step, position_step;
        if (!take_number(reading->table, &at, &offset_step) ||
            !take_number(reading->table, &at, &position_step))
            return false;
        offset += offset_step >> reading->layout->position_flag_bits;
        position += position_step >> 1 ^ -(position_step & 1);
        if (offset > reading->code->size || position_scope(position) >= reading->scope_count)
            return false;
        if (offset < reading->code->size)
            add_range(positions, (uint32_t)offset, add_frame(reading, position, 0));
    }
    return true;
}

bool positions_read(struct positions *positions, const struct heap_layout *layout,
                    const struct functions *functions, const struct optimized_code *code)
{
    *positions = (struct positions){0};
    struct reading reading = {positions, layout, functions, code};
    if (!layout->known || !find_tables(&reading))
        return false;

    size_t most_entries = reading.table.count / 2 + 1;
    positions->lines = calloc(most_entries, sizeof *positions->lines);
    positions->ranges = calloc(most_entries, sizeof *positions->ranges);
    positions->frames = calloc(most_entries + reading.scope_count, sizeof *positions->frames);
    reading.scopes = calloc(reading.scope_count, sizeof *reading.scopes);
    bool read = positions->lines && positions->ranges && positions->frames && reading.scopes &&
                decode_table(&reading);
    free(reading.scopes);
    if (!read)
        positions_deinit(positions);
    return read;
}

void positions_deinit(struct positions *positions)
{
    free(positions->lines);
    free(positions->ranges);
    free(positions->frames);
    *positions = (struct positions){0};
}
