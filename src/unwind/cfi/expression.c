#include "unwind/cfi/dwarf_codes.h"
#include "unwind/step.h"

enum { MAX_VALUES = 32, MAX_OPERATIONS = 512 };

struct machine {
    struct cursor code;
    const struct arch_regs *regs;
    const struct stack_copy *stack;
    enum step_status status; /* the first failure */
    size_t count;
    uint64_t values[MAX_VALUES];
};

static void note(struct machine *machine, enum step_status status)
{
    if (machine->status == STEP_OK)
        machine->status = status;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->count == MAX_VALUES)
        note(machine, STEP_INVALID);
    else
        machine->values[machine->count++] = value;
}

static uint64_t peek(struct machine *machine, size_t depth)
{
    if (depth < machine->count)
        return machine->values[machine->count - 1 - depth];
    note(machine, STEP_INVALID);
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->count -= machine->count > 0;
    return value;
}

static uint64_t register_plus_offset(struct machine *machine, uint64_t reg)
{
    uint64_t value = 0;
    note(machine, regs_read(machine->regs, reg, &value));
    return value + (uint64_t)cursor_sleb(&machine->code);
}

static uint64_t binary_operation(struct machine *machine, uint8_t opcode)
{
    uint64_t b = pop(machine);
    uint64_t a = pop(machine);
    switch (opcode) {
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_PLUS:
        return a + b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_SHL:
        return b < 64 ? a << b : 0;
    case OP_SHR:
        return b < 64 ? a >> b : 0;
    case OP_SHRA:
        return (uint64_t)((int64_t)a >> MIN(b, 63U));
    case OP_EQ:
        return a == b;
    case OP_NE:
        return a != b;
    case OP_GE:
        return (int64_t)a >= (int64_t)b;
    case OP_GT:
        return (int64_t)a > (int64_t)b;
    case OP_LE:
        return (int64_t)a <= (int64_t)b;
    case OP_LT:
        return (int64_t)a < (int64_t)b;
    default:
        note(machine, STEP_INVALID);
        return 0;
    }
}

/* The result of an operation that pushes one value. */
static uint64_t compute(struct machine *machine, uint8_t opcode)
{
    struct cursor *code = &machine->code;
    if (opcode >= OP_LIT0 && opcode <= OP_LIT31)
        return opcode - OP_LIT0;
    if (opcode >= OP_BREG0 && opcode <= OP_BREG31)
        return register_plus_offset(machine, opcode - OP_BREG0);
    switch (opcode) {
    case OP_BREGX:
        return register_plus_offset(machine, cursor_uleb(code));
    case OP_CONST1U:
        return cursor_u8(code);
    case OP_CONST1S:
        return (uint64_t)(int8_t)cursor_u8(code);
    case OP_CONST2U:
        return cursor_u16(code);
    case OP_CONST2S:
        return (uint64_t)(int16_t)cursor_u16(code);
    case OP_CONST4U:
        return cursor_u32(code);
    case OP_CONST4S:
        return (uint64_t)(int32_t)cursor_u32(code);
    case OP_CONST8U:
    case OP_CONST8S:
        return cursor_u64(code);
    case OP_CONSTU:
        return cursor_uleb(code);
    case OP_CONSTS:
        return (uint64_t)cursor_sleb(code);
    case OP_DUP:
        return peek(machine, 0);
    case OP_OVER:
        return peek(machine, 1);
    case OP_PICK:
        return peek(machine, cursor_u8(code));
    case OP_NEG:
        return -pop(machine);
    case OP_NOT:
        return ~pop(machine);
    case OP_PLUS_UCONST:
        return pop(machine) + cursor_uleb(code);
    case OP_DEREF: {
        uint64_t value = 0;
        note(machine, stack_read(machine->stack, pop(machine), &value));
        return value;
    }
    default:
        return binary_operation(machine, opcode);
    }
}

static void execute(struct machine *machine)
{
    uint8_t opcode = cursor_u8(&machine->code);
    if (opcode == OP_SKIP || opcode == OP_BRA) {
        int16_t distance = (int16_t)cursor_u16(&machine->code);
        if (opcode == OP_SKIP || pop(machine))
            cursor_seek(&machine->code, machine->code.at + (uint64_t)distance);
    } else if (opcode == OP_SWAP) {
        uint64_t top = pop(machine);
        uint64_t second = pop(machine);
        push(machine, top);
        push(machine, second);
    } else if (opcode == OP_DROP) {
        pop(machine);
    } else if (opcode != OP_NOP) {
        push(machine, compute(machine, opcode));
    }
}

enum step_status expression_evaluate(struct bytes expression, const uint64_t *initial,
                                     const struct arch_regs *regs, const struct stack_copy *stack,
                                     uint64_t *value)
{
    struct machine machine = {
        .code = cursor_make(expression.data, expression.size, false), .regs = regs, .stack = stack};
    if (initial)
        push(&machine, *initial);
    for (int i = 0; i < MAX_OPERATIONS && cursor_left(&machine.code); i++)
        execute(&machine);
    if (machine.code.failed || cursor_left(&machine.code))
        note(&machine, STEP_INVALID);
    *value = pop(&machine);
    return machine.status;
}
