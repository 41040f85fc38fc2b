/* An instruction sequence (iseq) is the bytecode of one method, block or script, with its lines. */
#pragma once

#include "runtime/ruby/objects.h"

enum { ISEQ_BODY_POINTER = 16, ISEQ_BODY_LOCATION = 64, ISEQ_BODY_SIZE = 184 };

struct ruby_iseq {
    uint64_t body;
    uint64_t bytecode;
    uint32_t size;       /* of the bytecode, in words */
    uint64_t path;       /* a string, or an array of the given path and the real one */
    uint64_t label;      /* such as "block in foo" */
    uint64_t base_label; /* such as "foo" */
    uint64_t method;     /* the iseq of the method that it lies in, or else of its scope */
    uint32_t first_line;
    bool is_eval;
    uint64_t raw_body[ISEQ_BODY_SIZE / sizeof(uint64_t)];

    struct u32s lines; /* one for each run of instructions; empty if they are unknown */
    struct u64s runs;  /* says where each run starts */
};

/* The iseq needs a deinit also if this fails. */
bool ruby_iseq_read(struct ruby_heap *heap, uint64_t address, struct ruby_iseq *iseq);
void ruby_iseq_deinit(struct ruby_iseq *iseq);

/* A frame's pc points after the instruction that runs, so it may be at the very end. */
static inline bool ruby_iseq_holds(const struct ruby_iseq *iseq, uint64_t pc)
{
    return pc >= iseq->bytecode && (pc - iseq->bytecode) / sizeof(uint64_t) <= iseq->size;
}

/* The line of a frame with this pc; 0 if it is unknown. */
uint32_t ruby_iseq_line(const struct ruby_iseq *iseq, uint64_t pc);
