/* The input of fuzz_ruby: this header, then pieces of memory, each a header and its bytes. */
#pragma once

#include "runtime/ruby/build.h"

enum { INPUT_FRAMES = 12 };

struct ruby_input {
    char version[8];
    uint64_t bias;
    struct address_range image, loop;
    uint64_t object_class, vm, zjit_entry, symbol_table;
    uint64_t sp;
    uint64_t frames[INPUT_FRAMES]; /* the native stack, up to the first 0 after the first */
    uint64_t is_cut;
};

struct ruby_input_piece {
    uint64_t address;
    uint16_t size;
} __attribute__((packed));

static inline struct sampled_thread ruby_input_thread(const struct ruby_input *input,
                                                      struct process_memory *memory)
{
    const struct arch *arch = arch_by_elf_machine(EM_X86_64);
    struct sampled_thread thread = {.tid = 1, .regs = {.arch = arch}, .memory = memory};
    arch_regs_set(&thread.regs, arch->regs.sp, input->sp);
    arch_regs_set(&thread.regs, arch->regs.ip, input->frames[0]);
    return thread;
}

/* Finds the rule of each native frame, and splices. What is outside Ruby's binary is anonymous. */
static inline void ruby_input_splice(const struct ruby_input *input,
                                     struct runtime_process *process,
                                     const struct sampled_thread *thread, struct bytes snapshot,
                                     struct stack *mixed)
{
    AUTO_FREE struct stack *native = xmalloc(sizeof *native);
    enum frame_code code[INPUT_FRAMES];
    native->depth = mixed->depth = 0;
    native->end = mixed->end = input->is_cut ? STACK_COPY_ENDED : STACK_REACHED_ROOT;
    for (size_t i = 0; i < INPUT_FRAMES && (i == 0 || input->frames[i]); i++) {
        struct stack_frame frame = {.address = input->frames[i],
                                    .kind = i ? FRAME_RETURN : FRAME_INTERRUPTED};
        struct unwind_rule rule;
        code[i] = ruby_binary_holds(process, frame.address) ? CODE_IN_FILE : CODE_ANONYMOUS;
        process->reader->find_rule(process, thread->memory, frame_code_address(&frame), i == 0,
                                   &rule);
        stack_push(native, frame);
    }
    struct splice_input splice = {
        .thread = thread, .native = native, .code = code, .snapshot = snapshot, .vouched = true};
    process->reader->splice(process, &splice, mixed);
}
