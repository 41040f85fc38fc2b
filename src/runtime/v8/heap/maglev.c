#include "runtime/v8/heap/maglev.h"

#include "base/search.h"

/* The numbers in this file are those of this version. */
enum { KNOWN_VERSION = 1306 };
enum { DATA_TRANSLATIONS = 0, DATA_FIRST_POINT = 12, POINT_FIELDS = 3, POINT_TRANSLATION = 1 };
enum { MAX_SAFEPOINTS = 16384, MAX_STEPS = 1 << 20 };

/*
 * A translation lists the frames and values at one deoptimization point, outermost first. Each of
 * its instructions is a byte, followed by as many operands in LEB128 as this text has at its index.
 */
static const char OPERAND_COUNTS[] = "643321343331003311101111111111111111101111121";
enum {
    LAST_INTERPRETED_FRAME = 1, /* operands: the offset in the bytecode, and the function */
    LAST_JAVASCRIPT_FRAME = 3,
    FIRST_BEGIN = 14, /* operands: the distance back to its basis, all frames, JavaScript frames */
    LAST_BEGIN = 15,
    /* So many instructions are the same as those at the same place in the basis. Any higher byte is
     * a short form that includes the number. */
    MATCH_BASIS = 44,
};

struct instruction {
    uint8_t opcode;
    uint32_t operands[6];
};

struct translation {
    struct cursor own, basis;
    uint32_t matches_left;
};

struct call_reader {
    struct v8_heap *heap;
    struct v8_sources *sources;
    struct v8_code *code;
    struct out data, literals, translations;
    struct map bytecode;  /* by the index of its function among the literals; may be NULL */
    struct map inlinings; /* their numbers, by function and call */
    uint32_t steps;
};

/* The sign is the lowest bit. */
static int64_t as_signed(uint32_t operand)
{
    return operand & 1 ? -(int64_t)(operand >> 1) : operand >> 1;
}

static struct instruction read_instruction(struct cursor *cursor)
{
    struct instruction instruction = {.opcode = cursor_u8(cursor)};
    if (instruction.opcode > MATCH_BASIS)
        return (struct instruction){.opcode = MATCH_BASIS,
                                    .operands = {instruction.opcode - MATCH_BASIS - 1U}};
    for (int i = 0; i < OPERAND_COUNTS[instruction.opcode] - '0'; i++)
        instruction.operands[i] = cursor_uleb_u32(cursor);
    return instruction;
}

/* A translation may be longer than its basis, so only a match needs that to be readable. */
static struct instruction next_instruction(struct translation *translation)
{
    struct instruction of_basis = read_instruction(&translation->basis);
    if (!translation->matches_left) {
        struct instruction own = read_instruction(&translation->own);
        if (own.opcode != MATCH_BASIS)
            return own;
        translation->matches_left = own.operands[0];
    }
    translation->matches_left--;
    translation->own.failed |= translation->basis.failed;
    return of_basis;
}

/* Gives the number of its JavaScript frames, or 0. */
static int64_t begin_translation(struct translation *translation, const struct out *all,
                                 uint64_t start)
{
    struct cursor cursor = cursor_make(all->data, all->size, false);
    *translation = (struct translation){.own = cursor, .basis = cursor};
    cursor_seek(&translation->own, start);
    struct instruction begin = read_instruction(&translation->own);
    cursor_seek(&translation->basis, start - begin.operands[0]);
    read_instruction(&translation->basis);
    bool is_begin = begin.opcode >= FIRST_BEGIN && begin.opcode <= LAST_BEGIN;
    return is_begin ? as_signed(begin.operands[2]) : 0;
}

static const struct v8_code *bytecode_of(struct call_reader *reader, int64_t literal)
{
    bool is_new;
    map_insert(&reader->bytecode, (uint64_t)literal, &is_new);
    struct v8_object shared, bytecode;
    struct v8_identity identity;
    const struct v8_function *function =
        is_new && v8_read(reader->heap, v8_item_at(&reader->literals, literal), &shared)
            ? v8_sources_find(reader->sources, reader->heap, &shared, &identity)
            : NULL;
    if (function && v8_find_bytecode(reader->heap, v8_field(&shared, V8_SHARED_DATA), &bytecode))
        map_set_pointer(&reader->bytecode, (uint64_t)literal,
                        v8_code_from_bytecode(reader->heap, &bytecode, function));
    return map_get_pointer(&reader->bytecode, (uint64_t)literal);
}

/* An offset below 0 stands for the function's entry. */
static uint32_t position_at(const struct v8_code *bytecode, int64_t offset)
{
    size_t begun = COUNT_LEADING(i, bytecode->rows.count, bytecode->rows.items[i].offset <= offset);
    if (offset < 0)
        return bytecode->function->position;
    return begun && offset < bytecode->size ? bytecode->rows.items[begun - 1].position.in_script
                                            : V8_NO_POSITION;
}

static uint32_t number_inlining(struct call_reader *reader, const struct v8_function *function,
                                struct v8_position call)
{
    uint64_t key = hash_mix((uintptr_t)function, (uint64_t)call.inlining << 32 | call.in_script);
    uint64_t *number = map_insert(&reader->inlinings, key, NULL);
    if (!*number) {
        vec_push(&reader->code->inlinings,
                 (struct v8_inlining){.function = function, .call = call});
        *number = reader->code->inlinings.count;
    }
    return (uint32_t)*number;
}

/* The position in the innermost frame of a deoptimization point. */
static bool find_position(struct call_reader *reader, int64_t point, struct v8_position *position)
{
    v8_value start =
        v8_item_at(&reader->data, DATA_FIRST_POINT + point * POINT_FIELDS + POINT_TRANSLATION);
    struct translation translation;
    int64_t frames_left = begin_translation(&translation, &reader->translations, start >> 32);
    bool is_outermost = true;
    while (frames_left > 0) {
        struct instruction instruction = next_instruction(&translation);
        if (translation.own.failed || ++reader->steps > MAX_STEPS)
            return false;
        frames_left -= instruction.opcode <= LAST_JAVASCRIPT_FRAME;
        if (instruction.opcode > LAST_INTERPRETED_FRAME)
            continue;
        const struct v8_code *bytecode = bytecode_of(reader, as_signed(instruction.operands[1]));
        if (!bytecode || (is_outermost && bytecode->function != reader->code->function))
            return false;
        *position = (struct v8_position){
            .in_script = position_at(bytecode, as_signed(instruction.operands[0])),
            .inlining = is_outermost ? 0 : number_inlining(reader, bytecode->function, *position)};
        is_outermost = false;
    }
    return !is_outermost;
}

static uint32_t read_field(struct cursor *cursor, unsigned size)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= i < sizeof value ? (uint32_t)cursor_u8(cursor) << i * 8 : 0;
    return value;
}

/* Only the last byte of a call has a position, which is where a return address is looked up. */
static void add_call(struct v8_code *code, uint32_t return_offset, struct v8_position position)
{
    vec_push(&code->rows, (struct v8_row){.offset = return_offset - 1, .position = position});
    vec_push(&code->rows,
             (struct v8_row){.offset = return_offset, .position.in_script = V8_NO_POSITION});
}

/*
 * The table of safepoints follows the instructions. An entry has the offset of a return address, 1
 * plus its deoptimization point, another offset, and registers. The header gives their sizes.
 */
static void read_safepoints(struct call_reader *reader)
{
    struct v8_code *code = reader->code;
    struct {
        uint32_t stack_slots, count, sizes, tagged_slots;
    } header;
    uint64_t address = code->address + code->size;
    if (!memory_read(reader->heap->memory, address, &header, sizeof header) ||
        !(header.sizes & 1) || header.count > MAX_SAFEPOINTS)
        return;
    unsigned offset_size = header.sizes >> 4 & 7, point_size = header.sizes >> 7 & 7;
    unsigned rest_size = offset_size + 1 + (header.sizes >> 1 & 7);
    size_t size = (size_t)header.count * (offset_size + point_size + rest_size);
    AUTO_FREE uint8_t *entries = xmalloc(size + 1);
    if (!memory_read(reader->heap->memory, address + sizeof header, entries, size))
        return;
    for (struct cursor cursor = cursor_make(entries, size, false); cursor_left(&cursor);) {
        uint32_t offset = read_field(&cursor, offset_size), point = read_field(&cursor, point_size);
        struct v8_position position = {0};
        cursor_take(&cursor, rest_size);
        if (point && offset && offset <= code->size && find_position(reader, point - 1, &position))
            add_call(code, offset, position);
    }
}

void v8_add_maglev_calls(struct v8_heap *heap, struct v8_sources *sources,
                         const struct v8_code_object *object, struct v8_code *code)
{
    const struct v8_layout *layout = heap->layout;
    if (layout->version != KNOWN_VERSION || code->tier != V8_MAGLEV || code->rows.count)
        return;
    struct call_reader reader = {.heap = heap, .sources = sources, .code = code};
    code->inlinings.count = 0;
    vec_push(&code->rows, (struct v8_row){.position.in_script = V8_NO_POSITION});
    if (v8_read_array(heap, v8_field(&object->object, layout->code_data), 8, &reader.data) &&
        v8_read_array(heap, v8_item_at(&reader.data, DATA_TRANSLATIONS), 1, &reader.translations) &&
        v8_read_array(heap, v8_item_at(&reader.data, layout->literals_index), 8, &reader.literals))
        read_safepoints(&reader);

    struct map_slot pair;
    for (size_t at = 0; map_next(&reader.bytecode, &at, &pair);)
        if (pair.value)
            v8_code_destroy((struct v8_code *)(uintptr_t)pair.value);
    map_deinit(&reader.bytecode);
    map_deinit(&reader.inlinings);
    out_deinit(&reader.data);
    out_deinit(&reader.literals);
    out_deinit(&reader.translations);
}
