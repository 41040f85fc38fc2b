#include "runtime/ruby/iseq.h"

/*
 * The starts of the runs are a bit vector, with a bit for each word of bytecode, and with partial
 * counts that make it quick to count the bits up to a position. For the first 54 positions the
 * counts themselves are stored, nine to a word. Then come blocks for 512 positions, each with the
 * count before it, a word of 9-bit counts before each of its later words, and eight words of bits.
 */
enum {
    DIRECT_POSITIONS = 54,
    DIRECT_PER_WORD = 9,
    DIRECT_WORDS = DIRECT_POSITIONS / DIRECT_PER_WORD,
    BLOCK_POSITIONS = 512,
    BLOCK_WORDS = 10,
};

enum { MAX_BYTECODE_WORDS = 1 << 22, MAX_RUNS = 1 << 17 };

static size_t count_run_words(uint32_t size)
{
    if (size <= DIRECT_POSITIONS)
        return (size + DIRECT_PER_WORD - 1) / DIRECT_PER_WORD;
    size_t blocks = (size - DIRECT_POSITIONS + BLOCK_POSITIONS - 1) / BLOCK_POSITIONS;
    return DIRECT_WORDS + blocks * BLOCK_WORDS;
}

/* How many runs start at or before `position`. */
static uint64_t count_runs(const uint64_t *words, uint64_t position)
{
    if (position < DIRECT_POSITIONS)
        return words[position / DIRECT_PER_WORD] >> position % DIRECT_PER_WORD * 7 & 0x7f;
    position -= DIRECT_POSITIONS;
    const uint64_t *block = words + DIRECT_WORDS + position / BLOCK_POSITIONS * BLOCK_WORDS;
    uint64_t word = position % BLOCK_POSITIONS / 64;
    uint64_t before_word = word ? block[1] >> (word - 1) * 9 & 0x1ff : 0;
    return (uint32_t)block[0] + before_word +
           (uint64_t)__builtin_popcountll(block[2 + word] << (63 - position % 64));
}

uint32_t ruby_iseq_line(const struct ruby_iseq *iseq, uint64_t pc)
{
    if (!iseq->lines.count || !ruby_iseq_holds(iseq, pc))
        return 0;
    uint64_t position = (pc - iseq->bytecode) / sizeof(uint64_t);
    uint64_t run = count_runs(iseq->runs.items, position ? position - 1 : 0) - 1;
    return run < iseq->lines.count ? iseq->lines.items[run] : 0;
}

/* `eval` can be told to count from a negative line. */
static uint32_t line_from(int64_t number)
{
    return number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
}

/* `info` is the body's insns_info. */
static bool read_lines(struct ruby_heap *heap, const uint64_t *info, struct ruby_iseq *iseq)
{
    struct run {
        int32_t line, node, events;
    };
    size_t count = (uint32_t)info[2], words = count_run_words(iseq->size);
    if (!count || !words || count > MAX_RUNS)
        return true;
    AUTO_FREE struct run *runs = xcalloc(count, sizeof *runs);
    vec_reserve(&iseq->runs, words);
    struct memory_range ranges[] = {
        {.address = info[0], .buffer = runs, .size = count * sizeof *runs},
        {.address = info[3], .buffer = iseq->runs.items, .size = words * sizeof(uint64_t)},
    };
    if (!memory_read_ranges(heap->memory, ranges, ARRAY_SIZE(ranges)))
        return false;
    iseq->runs.count = words;
    for (size_t i = 0; i < count; i++)
        vec_push(&iseq->lines, line_from(runs[i].line));
    return true;
}

bool ruby_iseq_read(struct ruby_heap *heap, uint64_t address, struct ruby_iseq *iseq)
{
    enum { TYPE_EVAL = 6 };
    *iseq = (struct ruby_iseq){0};
    struct ruby_object object;
    if (!ruby_read_object(heap, address, &object) || !ruby_is_internal(&object, RUBY_ISEQ) ||
        !memory_read(heap->memory, object.fields[1], iseq->raw_body, sizeof iseq->raw_body))
        return false;
    const uint64_t *location = iseq->raw_body + ISEQ_BODY_LOCATION / sizeof(uint64_t);
    const uint64_t *info = iseq->raw_body + heap->layout->line_info / sizeof(uint64_t);
    iseq->body = object.fields[1];
    iseq->is_eval = (uint32_t)iseq->raw_body[0] == TYPE_EVAL;
    iseq->size = (uint32_t)(iseq->raw_body[0] >> 32);
    iseq->bytecode = iseq->raw_body[1];
    iseq->path = location[0];
    iseq->base_label = location[1];
    iseq->label = location[2];
    iseq->first_line =
        line_from(heap->layout->has_tagged_line ? (int64_t)location[3] / 2 : (int32_t)location[3]);
    iseq->method = iseq->raw_body[heap->layout->local_iseq / sizeof(uint64_t)];
    return iseq->size <= MAX_BYTECODE_WORDS && read_lines(heap, info, iseq);
}

void ruby_iseq_deinit(struct ruby_iseq *iseq)
{
    vec_deinit(&iseq->lines);
    vec_deinit(&iseq->runs);
}
