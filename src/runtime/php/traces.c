#include "runtime/php/traces.h"

/* zend_jit_trace_info has grown even in patch releases, so each known shape is tried. */
struct trace_shape {
    uint32_t size;
    uint32_t code; /* the offset of code_start, which exit_info follows */
};

static const struct trace_shape SHAPES[] = {{80, 56}, {88, 64}, {104, 64}};

/* Likewise for zend_jit_trace_exit_info, which starts with an instruction and its function. */
static const uint32_t EXIT_SIZES[] = {32, 40, 48};

/* Entry 0 is no trace. Its `number` is that of the next trace to be made. */
struct trace {
    struct {
        uint32_t number, root, parent, link, exit_count, child_count, code_size;
    } head;
    uint64_t code, exits;
};

static bool read_trace(const struct php_traces *traces, struct process_memory *memory,
                       uint32_t number, struct trace *trace)
{
    uint64_t address = traces->address + (uint64_t)number * traces->shape->size;
    uint64_t code = address + traces->shape->code;
    struct memory_range ranges[] = {
        {.address = address, .buffer = &trace->head, .size = sizeof trace->head},
        {.address = code, .buffer = &trace->code, .size = sizeof trace->code},
        {.address = code + sizeof code, .buffer = &trace->exits, .size = sizeof trace->exits}};
    return memory_read_ranges(memory, ranges, ARRAY_SIZE(ranges)) && trace->head.number == number;
}

bool php_traces_find(struct php_traces *traces, struct process_memory *memory,
                     struct address_range variables, struct address_range shared)
{
    enum { SEARCHED_BYTES = 1 << 20, MAX_TRIES = 1024 };
    size_t size = MIN(variables.end - variables.start, (uint64_t)SEARCHED_BYTES), tries = 0;
    AUTO_FREE uint64_t *words = xmalloc(size);
    size_t count = memory_read_some(memory, variables.start, words, size) / sizeof *words;
    for (size_t i = 0; i < count && tries < MAX_TRIES; i++) {
        if (!address_range_holds(shared, words[i]))
            continue;
        tries++;
        for (const struct trace_shape *shape = SHAPES; shape < SHAPES + ARRAY_SIZE(SHAPES);
             shape++) {
            struct php_traces candidate = {.address = words[i], .shape = shape};
            struct trace first;
            if (read_trace(&candidate, memory, 1, &first) && first.head.root == 1 &&
                !first.head.parent && address_range_holds(shared, first.code) &&
                first.code > candidate.address && first.code > first.exits) {
                *traces = candidate;
                return true;
            }
        }
    }
    return false;
}

/* Traces are numbered in the order of their code. */
static bool find_trace(const struct php_traces *traces, struct process_memory *memory,
                       uint64_t address, struct trace *trace)
{
    for (uint32_t low = 1, high = memory_read_u32(memory, traces->address); low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (!read_trace(traces, memory, middle, trace))
            return false;
        if (address < trace->code)
            high = middle;
        else if (address - trace->code >= trace->head.code_size)
            low = middle + 1;
        else
            return true;
    }
    return false;
}

uint64_t php_traces_exit_instruction(const struct php_traces *traces, struct process_memory *memory,
                                     struct address_range shared, uint64_t code_address,
                                     uint32_t exit)
{
    struct trace trace;
    if (!traces->address || !find_trace(traces, memory, code_address, &trace) ||
        exit >= trace.head.exit_count)
        return 0;
    if (!exit)
        return memory_read_u64(memory, trace.exits);
    for (const uint32_t *size = EXIT_SIZES; size < EXIT_SIZES + ARRAY_SIZE(EXIT_SIZES); size++) {
        uint64_t second[2];
        if (memory_read(memory, trace.exits + *size, second, sizeof second) &&
            address_range_holds(shared, second[0]) && address_range_holds(shared, second[1]))
            return memory_read_u64(memory, trace.exits + (uint64_t)exit * *size);
    }
    return 0;
}
