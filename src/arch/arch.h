/*
 * What the rest of the program needs to know about a kind of CPU. It is chosen at run time, from a
 * recording or an ELF file, so that a build for one CPU reads the recordings of another. Each CPU
 * has a folder here, and a line in arch.c. Registers have their DWARF numbers.
 */
#pragma once

#include "base/util.h"

enum {
    ARCH_MAX_REGS = 33,              /* arm64 has 31 general registers, sp and pc. */
    ARCH_NO_REG = ARCH_MAX_REGS + 1, /* It is in no set of registers. */
};

/* A set of registers has one bit for each. */
#define ARCH_REG_BIT(reg) (UINT64_C(1) << (reg))

struct arch;

/* The registers of one frame. */
struct arch_regs {
    const struct arch *arch;
    uint64_t known; /* the set of registers whose values are valid */
    uint64_t values[ARCH_MAX_REGS];
};

/* Where a function keeps its caller's state, at one of its instructions. */
struct arch_frame {
    int32_t cfa_offset;    /* The CFA, which is the caller's sp, lies this far above sp. */
    bool fp_saved;         /* The caller's fp is at CFA + fp_offset. Otherwise fp is unchanged. */
    bool return_saved;     /* Likewise. Otherwise the return address is where the call left it. */
    int32_t fp_offset;     /* from the CFA */
    int32_t return_offset; /* from the CFA */
};

struct arch_registers {
    uint8_t count;
    uint8_t ip, sp, fp;
    uint8_t link;          /* Calls put the return address here; ARCH_NO_REG if they push it. */
    uint8_t return_column; /* the column of the return address in call frame information */
    uint8_t result;        /* of a function or a system call */
    uint64_t callee_saved;

    /* perf numbers registers in its own way. */
    uint64_t sample_mask;        /* what to ask for in attr.sample_regs_user */
    const int8_t *dwarf_numbers; /* by perf's number; -1 for a register that we do not follow */
    uint8_t perf_count;
};

/* What stack frames look like where no unwind data describes them. */
struct arch_frames {
    struct arch_frame at_entry; /* at the first instruction of any function */
    /* The frame record that a frame pointer points at. Its cfa_offset counts from fp. */
    struct arch_frame record;

    /* Where a signal frame keeps `reg`, from the sp with which the handler has just returned. */
    uint64_t (*signal_slot)(unsigned reg);
    /* Whether `code` starts with the trampoline that a signal handler returns to. */
    bool (*is_signal_return)(struct bytes code);
    /* Whether `offset` is in the instructions between glibc's clone system call and its return.
     * They have no unwind data, because two threads run them. */
    bool (*is_clone_return)(struct bytes code, size_t offset);
    /* Whether a function starts by setting up a frame pointer. */
    bool (*sets_frame_pointer)(struct bytes code);
    /* Whether the result of the call that returns to `code` is at once the argument of another. */
    bool (*passes_result_on)(struct bytes code);
    /* For a function that keeps a frame pointer: true if it is in its prologue or epilogue at
     * `offset`, so that fp is still the caller's. With `whole_function`, `code` starts at the
     * function's entry, which tells more. */
    bool (*find_without_fp)(struct bytes code, size_t offset, bool whole_function,
                            struct arch_frame *frame);
};

struct arch_system_calls {
    uint8_t instruction_size;
    /* Whether a thread with these user registers is inside a system call. */
    bool (*is_running)(const struct arch_regs *regs);
    /* Whether `code` starts with the instruction that makes one. */
    bool (*is_instruction)(struct bytes code);
};

struct arch {
    const char *name; /* as uname and perf.data have it */
    uint16_t elf_machine;
    struct arch_registers regs;
    struct arch_frames frames;
    struct arch_system_calls system_calls;
};

/* These give NULL for a CPU that we do not know. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf_machine(uint16_t machine);
const struct arch *arch_host(void);

/* From a sample's registers, of which there is one for each bit of `mask`. False without ip and
 * sp. */
bool arch_regs_from_sample(struct arch_regs *regs, const struct arch *arch, uint64_t mask,
                           const unaligned_u64 *values);

static inline bool arch_regs_has(const struct arch_regs *regs, unsigned reg)
{
    return reg < ARCH_MAX_REGS && (regs->known & ARCH_REG_BIT(reg));
}

static inline void arch_regs_set(struct arch_regs *regs, unsigned reg, uint64_t value)
{
    regs->values[reg] = value;
    regs->known |= ARCH_REG_BIT(reg);
}

static inline uint64_t arch_regs_ip(const struct arch_regs *regs)
{
    return regs->values[regs->arch->regs.ip];
}

static inline uint64_t arch_regs_sp(const struct arch_regs *regs)
{
    return regs->values[regs->arch->regs.sp];
}

/* 0 if it is not known. */
static inline uint64_t arch_regs_fp(const struct arch_regs *regs)
{
    unsigned fp = regs->arch->regs.fp;
    return arch_regs_has(regs, fp) ? regs->values[fp] : 0;
}
