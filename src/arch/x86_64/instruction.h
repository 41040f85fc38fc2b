/* Machine instructions, reduced to what control-flow and dataflow analysis need, and their text. */
#pragma once

#include "arch/x86_64/registers.h"
#include "base/error.h"

/* As a recording names the CPU. */
#define ARCH_NAME "x86_64"

/* Operands below ARCH_GENERAL_REGS are general registers, by their DWARF numbers. */
enum {
    ARCH_GENERAL_REGS = 16,
    OPERAND_NONE = ARCH_GENERAL_REGS,
    OPERAND_MEMORY,
    OPERAND_IMMEDIATE,
    OPERAND_IP,
    OPERAND_VECTOR, /* or any other register that holds no addresses */
};

/* The calling convention. Sets of registers have a bit for each. */
enum {
    ARCH_POINTER_SIZE = 8,
    ARCH_CACHE_LINE_SIZE = 64,
    ARCH_CANARY_OFFSET = 0x28, /* from the thread pointer */
    ARCH_REG_FIRST_ARGUMENT = 5,
    ARCH_RESULT_REGS = 0x0003,
    ARCH_CALLER_SAVED_REGS = 0x0f37,
};

enum operation {
    OP_OTHER,
    OP_INVALID, /* one byte that begins no instruction */
    OP_NOP,
    OP_MOVE,   /* also with zero or sign extension */
    OP_SELECT, /* a conditional move */
    OP_EXCHANGE,
    OP_ADDRESS, /* computes the address of its memory operand, and touches nothing */
    OP_ADD,
    OP_SUBTRACT,
    OP_NEGATE,
    OP_MULTIPLY, /* `source` by `immediate` */
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_COMPARE,
    OP_TEST,
    OP_PUSH,
    OP_POP,
    OP_LEAVE,
    OP_CALL,
    OP_JUMP,
    OP_BRANCH, /* a conditional jump */
    OP_RETURN,
    OP_TRAP, /* nothing follows it */
};

enum segment { SEGMENT_FLAT, SEGMENT_THREAD, SEGMENT_OTHER };

/* The address is base + index * scale + displacement. */
struct memory_operand {
    int64_t displacement; /* with OPERAND_IP as base, the whole address */
    uint16_t size;        /* in bytes; 0 for what has none, such as a prefetch or a block copy */
    uint8_t base, index, scale;
    uint8_t segment;
    bool reads, writes; /* neither if the instruction has no such operand */
    bool is_float;      /* one floating-point number */
};

struct instruction {
    uint64_t address;
    int64_t immediate;            /* for a direct jump or call, the target */
    struct memory_operand memory; /* not the stack slot of a push, pop, call or return */
    uint16_t regs_read, regs_written;
    uint8_t length;
    uint8_t operation;
    uint8_t destination, source; /* a jump, call or push has only a source */
    uint8_t width, source_width; /* of those two, in bytes */
    bool repeats;                /* It can be interrupted, and then resumes at its own address. */
};

enum syntax { SYNTAX_ATT, SYNTAX_INTEL };
enum { INSTRUCTION_MAX_LENGTH = 15, INSTRUCTION_TEXT_SIZE = 160 };

/* False, with the reason, in a build without a disassembler. */
bool instruction_decoder_available(struct error *error);

/* Decodes the start of `code`, which is not empty. The result is at least one byte long. */
struct instruction instruction_decode(struct bytes code, uint64_t address);

void instruction_format(struct bytes code, uint64_t address, enum syntax syntax,
                        char text[INSTRUCTION_TEXT_SIZE]);

static inline bool operand_is_register(uint8_t operand)
{
    return operand < ARCH_GENERAL_REGS;
}

static inline bool instruction_accesses_memory(const struct instruction *instruction)
{
    return instruction->memory.reads || instruction->memory.writes;
}

static inline bool instruction_uses_stack(const struct instruction *instruction)
{
    uint8_t operation = instruction->operation;
    return operation == OP_PUSH || operation == OP_POP || operation == OP_LEAVE ||
           operation == OP_CALL || operation == OP_RETURN;
}

static inline bool instruction_falls_through(const struct instruction *instruction)
{
    uint8_t operation = instruction->operation;
    return operation != OP_JUMP && operation != OP_RETURN && operation != OP_TRAP &&
           operation != OP_INVALID;
}

/* Whether it jumps to, or calls, the address in `immediate`. */
static inline bool instruction_has_target(const struct instruction *instruction)
{
    uint8_t operation = instruction->operation;
    return (operation == OP_JUMP || operation == OP_BRANCH || operation == OP_CALL) &&
           instruction->source == OPERAND_IMMEDIATE;
}

/* Whether CPUs retire it as one with a conditional jump that follows. */
static inline bool instruction_fuses_with_branch(const struct instruction *instruction)
{
    return instruction->operation == OP_COMPARE || instruction->operation == OP_TEST;
}
