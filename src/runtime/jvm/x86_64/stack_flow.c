#include "stack_flow.h"

#include "instruction.h"

enum { WORD = 8, MAX_FRAME_SIZE = 1 << 24 };

enum {
    OP_PUSH_REGISTER = 0x50,
    OP_POP_REGISTER = 0x58,
    OP_PUSH_IMM32 = 0x68,
    OP_PUSH_IMM8 = 0x6A,
    OP_BRANCH_SHORT = 0x70,
    OP_ARITHMETIC_IMM32 = 0x81,
    OP_ARITHMETIC_IMM8 = 0x83,
    OP_MOV_TO_RM = 0x89,
    OP_MOV_TO_REG = 0x8B,
    OP_LEA = 0x8D,
    OP_POP_MEMORY = 0x8F,
    OP_PUSHF = 0x9C,
    OP_POPF = 0x9D,
    OP_MOV_IMMEDIATE = 0xB8,
    OP_RET_IMM16 = 0xC2,
    OP_RET = 0xC3,
    OP_LEAVE = 0xC9,
    OP_INT3 = 0xCC,
    OP_JMP = 0xE9,
    OP_JMP_SHORT = 0xEB,
    OP_HLT = 0xF4,
    OP_INDIRECT = 0xFF,
    OP_UD2 = OPCODE_TWO_BYTE | 0x0B,
    OP_BRANCH = OPCODE_TWO_BYTE | 0x80,
};

/* Opcode extensions. */
enum { ARITHMETIC_ADD = 0, ARITHMETIC_SUB = 5, ARITHMETIC_CMP = 7 };
enum { INDIRECT_JMP = 4, INDIRECT_PUSH = 6 };

struct branch {
    size_t offset;
    struct frame_shape shape;
};

bool stack_flow_init(struct stack_flow *flow, const uint8_t *code, size_t size)
{
    *flow =
        (struct stack_flow){.code = code, .size = size, .marks = calloc(size, 1), .shape_count = 1};
    return flow->marks;
}

void stack_flow_deinit(struct stack_flow *flow)
{
    free(flow->marks);
    buffer_deinit(&flow->branches);
}

/* `from` is 0 if unknown. So is the result once the return address has been popped. */
static int32_t deepen(int32_t from, int64_t bytes)
{
    return from && from + bytes >= WORD && from + bytes < MAX_FRAME_SIZE ? from + bytes : 0;
}

static void set_sp(struct frame_shape *shape, int32_t depth)
{
    shape->sp = depth;
    shape->saved_sp = shape->slot = 0;
    if (depth && depth < shape->saved_fp)
        shape->saved_fp = shape->fp = 0; /* Its slot is given up only after rbp is restored. */
}

static int32_t depth_in(const struct frame_shape *shape, int reg)
{
    return reg == REG_RSP ? shape->sp : reg == REG_RBP ? shape->fp : 0;
}

static void assign(struct frame_shape *shape, int reg, int32_t depth)
{
    if (reg == REG_RSP)
        set_sp(shape, depth);
    else if (reg == REG_RBP)
        shape->fp = depth;
}

static void push(struct frame_shape *shape, int reg)
{
    set_sp(shape, deepen(shape->sp, WORD));
    if (reg == REG_RBP && !shape->saved_fp)
        shape->saved_fp = shape->sp;
}

static void pop(struct frame_shape *shape, int reg)
{
    set_sp(shape, deepen(shape->sp, -WORD));
    assign(shape, reg, 0);
}

static void apply_arithmetic(struct frame_shape *shape, const struct frame_instruction *instruction)
{
    int operation = instruction->reg & 7;
    int32_t before = instruction->wide ? depth_in(shape, instruction->rm) : 0;
    if (operation == ARITHMETIC_ADD)
        assign(shape, instruction->rm, deepen(before, -instruction->immediate));
    else if (operation == ARITHMETIC_SUB)
        assign(shape, instruction->rm, deepen(before, instruction->immediate));
    else if (operation != ARITHMETIC_CMP)
        assign(shape, instruction->rm, 0);
}

/* The opcodes below 0x38 that end in 1 or 3: add, or, adc, sbb, and, sub, xor. */
static bool is_register_arithmetic(uint16_t opcode)
{
    return opcode < 0x38 && (opcode & 5) == 1;
}

static void apply(struct frame_shape *shape, const struct frame_instruction *instruction)
{
    int opcode = instruction->opcode, reg = instruction->reg, rm = instruction->rm;
    int64_t displacement = instruction->displacement;
    /* Not every write to rax is noticed, so its value is trusted only while rsp is adjusted. */
    int32_t rax = shape->rax;
    if (rm != REG_RSP || (opcode != OP_ARITHMETIC_IMM32 && opcode != OP_ARITHMETIC_IMM8))
        shape->rax = 0;
    switch (opcode) {
    case OP_PUSH_REGISTER ... OP_PUSH_REGISTER + 7:
    case OP_PUSH_IMM32:
    case OP_PUSH_IMM8:
    case OP_PUSHF:
        push(shape, rm);
        break;
    case OP_INDIRECT:
        if ((reg & 7) == INDIRECT_PUSH)
            push(shape, rm);
        break;
    case OP_POP_REGISTER ... OP_POP_REGISTER + 7:
    case OP_POP_MEMORY:
    case OP_POPF:
        pop(shape, rm);
        break;
    case OP_LEAVE:
        set_sp(shape, shape->fp);
        pop(shape, REG_RBP);
        break;
    case OP_ARITHMETIC_IMM32:
    case OP_ARITHMETIC_IMM8:
        apply_arithmetic(shape, instruction);
        break;
    case OP_MOV_TO_RM:
        /* C2 saves rbp with a store when it has no need to probe the stack. */
        if (reg == REG_RBP && instruction->base == REG_RSP && !shape->saved_fp)
            shape->saved_fp = deepen(shape->sp, -displacement);
        if (reg == REG_RAX && instruction->base == REG_RSP && rax && !shape->sp &&
            displacement >= 0) {
            shape->saved_sp = rax;
            shape->slot = instruction->displacement;
        }
        assign(shape, rm, instruction->wide ? depth_in(shape, reg) : 0);
        break;
    case OP_MOV_TO_REG:
        if (reg == REG_RSP && instruction->base == REG_RSP && displacement == shape->slot)
            set_sp(shape, shape->saved_sp);
        else
            assign(shape, reg, instruction->wide ? depth_in(shape, rm) : 0);
        if (reg == REG_RAX && rm == REG_RSP && instruction->wide)
            shape->rax = shape->sp;
        break;
    case OP_LEA:
        assign(shape, reg, deepen(depth_in(shape, instruction->base), -displacement));
        break;
    case OP_MOV_IMMEDIATE ... OP_MOV_IMMEDIATE + 7:
        assign(shape, rm, 0);
        break;
    default:
        if (is_register_arithmetic(opcode))
            assign(shape, opcode & 2 ? reg : rm, 0);
    }
}

static bool has_target(const struct frame_instruction *instruction)
{
    int opcode = instruction->opcode;
    return opcode == OP_JMP || opcode == OP_JMP_SHORT || (opcode & ~0xF) == OP_BRANCH_SHORT ||
           (opcode & ~0xF) == OP_BRANCH;
}

static bool falls_through(const struct frame_instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_RET:
    case OP_RET_IMM16:
    case OP_JMP:
    case OP_JMP_SHORT:
    case OP_INT3:
    case OP_HLT:
    case OP_UD2:
        return false;
    case OP_INDIRECT:
        return (instruction->reg & 7) != INDIRECT_JMP;
    default:
        return true;
    }
}

/* 0 if the shape does not lead to the caller, or there are too many. */
static uint8_t mark_for(struct stack_flow *flow, struct frame_shape shape)
{
    if (!shape.sp && !shape.fp && !shape.rax && !shape.saved_sp)
        return 0;
    for (size_t i = 1; i < flow->shape_count; i++) {
        if (frame_shape_equal(flow->shapes[i], shape))
            return i;
    }
    if (flow->shape_count == MAX_FRAME_SHAPES)
        return 0;
    flow->shapes[flow->shape_count] = shape;
    return flow->shape_count++;
}

static void follow_straight(struct stack_flow *flow, size_t at, struct frame_shape shape)
{
    uint8_t mark = mark_for(flow, shape);
    struct frame_instruction instruction;
    while (mark && at < flow->size && !flow->marks[at] &&
           instruction_decode(flow->code + at, flow->size - at, &instruction)) {
        memset(flow->marks + at, mark, instruction.size);
        at += instruction.size;
        if (has_target(&instruction)) {
            struct branch branch = {at + instruction.immediate, shape};
            buffer_add(&flow->branches, &branch, sizeof branch);
        }
        if (!falls_through(&instruction))
            return;
        apply(&shape, &instruction);
        if (!frame_shape_equal(shape, flow->shapes[mark]))
            mark = mark_for(flow, shape);
    }
}

void stack_flow_follow(struct stack_flow *flow, size_t offset, struct frame_shape shape)
{
    follow_straight(flow, offset, shape);
    while (flow->branches.size) {
        struct branch branch;
        flow->branches.size -= sizeof branch;
        memcpy(&branch, flow->branches.data + flow->branches.size, sizeof branch);
        follow_straight(flow, branch.offset, branch.shape);
    }
}
