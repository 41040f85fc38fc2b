#include "datatype/code/jump_tables.h"

enum {
    MAX_TABLE_ENTRIES = 1 << 16,
    /* How far before a jump the load of its table, or the function's epilogue, is looked for. */
    MAX_LOOK_BACK = 24,
};

void jump_tables_deinit(struct jump_tables *tables)
{
    vec_for_each (table, tables) {
        vec_deinit(&table->jumps);
        vec_deinit(&table->targets);
    }
    vec_deinit(tables);
}

static bool is_indirect_jump(const struct instruction *instruction)
{
    return instruction->operation == OP_JUMP && !instruction_has_target(instruction);
}

/* The address that the instruction names, if it may be that of a table or a label; else 0. */
static uint64_t mentioned_address(const struct instruction *instruction,
                                  const struct linkage *linkage)
{
    const struct memory_operand *memory = &instruction->memory;
    if (memory->base == OPERAND_IP)
        return instruction->operation == OP_ADDRESS ? (uint64_t)memory->displacement : 0;
    if (!linkage->fixed_addresses)
        return 0;
    if (memory->base == OPERAND_NONE && memory->index != OPERAND_NONE)
        return (uint64_t)memory->displacement;
    return instruction->operation == OP_MOVE && instruction->source == OPERAND_IMMEDIATE
               ? (uint64_t)instruction->immediate
               : 0;
}

/* Reads pointers, or else distances from the table, for as long as they lead into the function. */
static void read_entries(struct jump_table *table, const struct flow_graph *graph,
                         const struct linkage *linkage, uint64_t limit, bool relative)
{
    struct bytes data = image_data(linkage->image, table->address);
    size_t entry_size = relative ? sizeof(int32_t) : ARCH_POINTER_SIZE;
    size_t count = MIN(MIN(data.size, limit - table->address) / entry_size, MAX_TABLE_ENTRIES);
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        if (relative) {
            int32_t distance;
            memcpy(&distance, data.data + i * entry_size, sizeof distance);
            address = table->address + (uint64_t)distance;
        } else {
            address = linkage_read_pointer(linkage, table->address + i * entry_size);
        }
        uint32_t target = flow_graph_find(graph, address);
        /* A case that cannot happen is null, or points just past the code. */
        if (target != NO_ID)
            vec_push(&table->targets, target);
        else if (address && flow_graph_find_covering(graph, address - 1) == NO_ID)
            return;
    }
}

/* Every address that the function names and that leads back into it, as a label or as a table. */
static void collect_tables(struct jump_tables *tables, const struct flow_graph *graph,
                           const struct linkage *linkage, struct u32s *labels)
{
    AUTO_VEC struct u64s addresses = {0};
    vec_for_each (instruction, &graph->instructions) {
        uint64_t address = mentioned_address(instruction, linkage);
        if (address)
            vec_push(&addresses, address);
    }
    vec_sort(&addresses, u64s_compare);
    for (size_t i = 0; i < addresses.count; i++) {
        struct jump_table table = {.address = addresses.items[i]};
        uint64_t limit = i + 1 < addresses.count ? addresses.items[i + 1] : UINT64_MAX;
        uint32_t label = flow_graph_find(graph, table.address);
        if (label != NO_ID) {
            if (label != graph->entry)
                vec_push(labels, label);
            continue;
        }
        read_entries(&table, graph, linkage, limit, true);
        if (!table.targets.count)
            read_entries(&table, graph, linkage, limit, false);
        if (table.targets.count)
            vec_push(tables, table);
    }
}

static int compare_tables(const void *a, const void *b)
{
    return COMPARE(((const struct jump_table *)a)->address,
                   ((const struct jump_table *)b)->address);
}

/* The table that the jump's operand is computed from, in the straight code before it. */
static struct jump_table *trace_table(const struct jump_tables *tables,
                                      const struct flow_graph *graph, const struct linkage *linkage,
                                      uint32_t jump)
{
    uint32_t needed = 0;
    for (uint32_t back = 0; tables->count && back <= MIN(jump, MAX_LOOK_BACK); back++) {
        const struct instruction *instruction = &graph->instructions.items[jump - back];
        if (back && !instruction_falls_through(instruction))
            break;
        if (back && !(instruction->regs_written & needed))
            continue;
        struct jump_table key = {.address = mentioned_address(instruction, linkage)};
        struct jump_table *table =
            bsearch(&key, tables->items, tables->count, sizeof key, compare_tables);
        if (table)
            return table;
        needed = (needed & ~instruction->regs_written) | instruction->regs_read;
    }
    return NULL;
}

static bool is_tail_call(const struct flow_graph *graph, uint32_t jump)
{
    for (uint32_t back = 1; back <= MIN(jump, MAX_LOOK_BACK); back++) {
        const struct instruction *instruction = &graph->instructions.items[jump - back];
        uint8_t operation = instruction->operation;
        if (!instruction_falls_through(instruction) || operation == OP_BRANCH ||
            operation == OP_CALL)
            break;
        if (operation == OP_POP || operation == OP_LEAVE ||
            (operation == OP_ADD && instruction->destination == graph->arch->regs.sp))
            return true;
    }
    return graph->instructions.items[jump].memory.base == OPERAND_IP;
}

void jump_tables_find(struct jump_tables *tables, const struct flow_graph *graph,
                      const struct linkage *linkage)
{
    AUTO_VEC struct u32s jumps = {0};
    for (uint32_t i = 0; i < graph->instructions.count; i++)
        if (is_indirect_jump(&graph->instructions.items[i]))
            vec_push(&jumps, i);
    if (!jumps.count)
        return;

    struct jump_table anywhere = {0};
    collect_tables(tables, graph, linkage, &anywhere.targets);
    vec_for_each (jump, &jumps) {
        struct jump_table *table = trace_table(tables, graph, linkage, *jump);
        if (table)
            vec_push(&table->jumps, *jump);
        else if (!is_tail_call(graph, *jump))
            vec_push(&anywhere.jumps, *jump);
    }
    vec_for_each (table, tables) {
        if (anywhere.jumps.count)
            vec_extend(&anywhere.targets, table->targets.items, table->targets.count);
        if (!table->jumps.count)
            table->targets.count = 0;
    }
    if (!anywhere.jumps.count)
        anywhere.targets.count = 0;
    vec_push(tables, anywhere);
}
