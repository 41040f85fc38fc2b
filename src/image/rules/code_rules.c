#include "image/rules/code_rules.h"

#include "arch/instruction.h"
#include "base/map.h"
#include "base/vec.h"

enum { WORD = ARCH_POINTER_SIZE, MAX_FRAME_SIZE = 1 << 28 };

/* A value in terms of the registers at the start of the search. */
struct value {
    enum { UNKNOWN, FIRST_SP, FIRST_FP } base;
    int32_t offset;
};

/* One way through the code, and the state before its next instruction. */
struct path {
    const struct arch_registers *regs;
    uint64_t address;
    struct value sp, fp;
    struct value fp_saved_at;    /* where it pushed the first fp */
    struct value fp_loaded_from; /* where it popped fp from, unless it had pushed that itself */
    struct value highest_call;   /* the highest sp at which it made a call */
    bool cleared_fp;
};

struct exploration {
    const struct elf_file *elf;
    VEC(struct path) paths; /* still to be followed */
    struct map seen;
};

static struct value plus(struct value value, int64_t amount)
{
    int64_t limit = MAX_FRAME_SIZE;
    if (amount < -limit - value.offset || amount > limit - value.offset)
        return (struct value){UNKNOWN, 0};
    return (struct value){value.base, (int32_t)(value.offset + amount)};
}

static bool same(struct value a, struct value b)
{
    return a.base != UNKNOWN && a.base == b.base && a.offset == b.offset;
}

static bool has_first_fp(const struct path *path)
{
    return same(path->fp, (struct value){FIRST_FP, 0});
}

static struct value read_register(const struct path *path, uint8_t operand)
{
    if (operand == path->regs->sp)
        return path->sp;
    return operand == path->regs->fp ? path->fp : (struct value){UNKNOWN, 0};
}

/* What an instruction leaves in its destination. */
static struct value result_of(const struct path *path, const struct instruction *instruction)
{
    const struct memory_operand *memory = &instruction->memory;
    struct value old = read_register(path, instruction->destination);
    bool by_constant = instruction->source == OPERAND_IMMEDIATE;
    if (instruction->width != WORD)
        return (struct value){UNKNOWN, 0};
    if (instruction->operation == OP_MOVE)
        return read_register(path, instruction->source);
    if (instruction->operation == OP_ADDRESS && memory->index == OPERAND_NONE)
        return plus(read_register(path, memory->base), memory->displacement);
    if (instruction->operation == OP_ADD && by_constant)
        return plus(old, instruction->immediate);
    if (instruction->operation == OP_SUBTRACT && by_constant)
        return plus(old, -instruction->immediate);
    return (struct value){UNKNOWN, 0};
}

static void pop(struct path *path, uint8_t destination)
{
    if (destination == path->regs->fp && same(path->sp, path->fp_saved_at)) {
        path->fp = (struct value){FIRST_FP, 0};
        path->fp_saved_at.base = path->fp_loaded_from.base = UNKNOWN;
    } else if (destination == path->regs->fp) {
        path->fp.base = UNKNOWN;
        path->fp_loaded_from = path->sp;
    }
    path->sp = destination == path->regs->sp ? (struct value){UNKNOWN, 0} : plus(path->sp, WORD);
}

static void note_call(struct path *path)
{
    if (path->sp.base != path->highest_call.base || path->sp.offset > path->highest_call.offset)
        path->highest_call = path->sp;
}

static void execute(struct path *path, const struct instruction *instruction)
{
    uint8_t operation = instruction->operation, destination = instruction->destination;
    path->address += instruction->length;
    if (operation == OP_PUSH) {
        path->sp = plus(path->sp, -WORD);
        if (instruction->source == path->regs->fp && has_first_fp(path) && !path->fp_saved_at.base)
            path->fp_saved_at = path->sp;
    } else if (operation == OP_POP) {
        pop(path, destination);
    } else if (operation == OP_LEAVE) {
        path->sp = path->fp;
        pop(path, path->regs->fp);
    } else if (operation == OP_CALL) {
        note_call(path);
    } else {
        struct value result = result_of(path, instruction), unknown = {UNKNOWN, 0};
        if (instruction->regs_written >> path->regs->sp & 1)
            path->sp = destination == path->regs->sp ? result : unknown;
        if (instruction->regs_written >> path->regs->fp & 1) {
            path->fp = destination == path->regs->fp ? result : unknown;
            path->cleared_fp = operation == OP_XOR && instruction->source == path->regs->fp;
        }
    }
}

static void exploration_deinit(struct exploration *search)
{
    vec_deinit(&search->paths);
    map_deinit(&search->seen);
}

/* Gives the next instruction that is reached, and the state before it. False after the last. */
static bool explore(struct exploration *search, struct path *path, struct instruction *instruction)
{
    while (search->paths.count && search->seen.count < CODE_RULE_MAX_STEPS) {
        *path = search->paths.items[--search->paths.count];
        struct bytes code = elf_bytes_at(search->elf, path->address);
        bool is_new = false;
        map_insert(&search->seen, path->address, &is_new);
        if (!is_new || !code.size)
            continue;
        *instruction = elf_arch(search->elf)->decoder.decode(code, path->address);
        struct path after = *path;
        execute(&after, instruction);
        if (instruction_falls_through(instruction))
            vec_push(&search->paths, after);
        after.address = (uint64_t)instruction->immediate;
        if (instruction_has_target(instruction) && instruction->operation != OP_CALL)
            vec_push(&search->paths, after);
        return true;
    }
    return false;
}

static struct path path_from(const struct elf_file *elf, uint64_t address)
{
    return (struct path){
        .regs = &elf_arch(elf)->regs, .address = address, .sp = {FIRST_SP, 0}, .fp = {FIRST_FP, 0}};
}

/* `path` is about to return, so its sp points at the return address. */
static bool rule_at_return(const struct path *path, struct unwind_rule *rule)
{
    struct value sp = path->sp, slot = path->fp_loaded_from, call = path->highest_call;
    bool restores_fp = !has_first_fp(path);
    if (sp.base == UNKNOWN || sp.offset < 0 || (restores_fp && slot.base != sp.base))
        return false;
    /* After a call that never returns, the path has run on into the next function. */
    if (call.base == sp.base && call.offset >= sp.offset)
        return false;
    *rule = (struct unwind_rule){.kind = sp.base == FIRST_SP ? UNWIND_SP : UNWIND_FP,
                                 .cfa_offset = sp.offset + WORD,
                                 .fp_saved = restores_fp,
                                 .fp_offset = restores_fp ? slot.offset - sp.offset - WORD : 0};
    return true;
}

bool code_rule_from_return(const struct elf_file *elf, uint64_t address, bool interrupted,
                           struct unwind_rule *rule)
{
    struct path path = path_from(elf, address + !interrupted);
    if (elf_arch(elf)->frames.is_signal_return(elf_bytes_at(elf, path.address))) {
        *rule = (struct unwind_rule){.kind = UNWIND_SIGNAL};
        return true;
    }
    if (!elf_arch(elf)->decoder.decode)
        return false;
    if (!interrupted)
        note_call(&path);
    CLEANUP(exploration_deinit) struct exploration search = {.elf = elf};
    vec_push(&search.paths, path);
    for (struct instruction instruction; explore(&search, &path, &instruction);)
        if (instruction.operation == OP_RETURN && rule_at_return(&path, rule))
            return true;
    return false;
}

/* `path` began at the function's entry, where sp pointed at the return address. */
static bool rule_after_entry(const struct path *path, struct unwind_rule *rule)
{
    /* A new thread marks its outermost frame by clearing fp, which it has no need to save. */
    if (path->cleared_fp && !path->fp_saved_at.base) {
        *rule = (struct unwind_rule){.kind = UNWIND_ROOT};
        return true;
    }
    bool by_sp = path->sp.base == FIRST_SP, saved_fp = path->fp_saved_at.base == FIRST_SP;
    struct value anchor = by_sp ? path->sp : path->fp;
    if (anchor.base != FIRST_SP || anchor.offset > 0 || (!saved_fp && !has_first_fp(path)))
        return false;
    *rule = (struct unwind_rule){.kind = by_sp ? UNWIND_SP : UNWIND_FP,
                                 .cfa_offset = WORD - anchor.offset,
                                 .fp_saved = saved_fp,
                                 .fp_offset = saved_fp ? path->fp_saved_at.offset - WORD : 0};
    return true;
}

bool code_rule_from_entry(const struct elf_file *elf, uint64_t entry, uint64_t next,
                          struct unwind_rule *rule)
{
    if (!elf_arch(elf)->decoder.decode)
        return false;
    CLEANUP(exploration_deinit) struct exploration search = {.elf = elf};
    struct path path = path_from(elf, entry);
    vec_push(&search.paths, path);
    for (struct instruction instruction; explore(&search, &path, &instruction);)
        if (path.address == next)
            return rule_after_entry(&path, rule);
    return false;
}
