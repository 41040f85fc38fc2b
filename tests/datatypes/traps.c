/*
 * Accesses whose type is easy to get wrong. Each function has one access at MARK bytes from a
 * pointer, and assembly fixes the registers where the case depends on them.
 */
#include "workload.h"

enum { MARK = 0x48 };

struct apple {
    long pad[9], pips, more[6];
};
struct pear {
    long pad[9], stalk, more[6];
};
struct basket {
    struct pear *pear;
    void *anything;
    uintptr_t number;
};
struct header {
    long kind, size;
};

volatile long sink;
struct apple apple;
struct pear pear;

/* Copies the apple to %rcx, of which DWARF says nothing, runs `code`, and loads through %rcx. */
#define DEFINE_TRAP(name, code)                                                                    \
    NOINLINE long name(struct apple *first, struct basket *basket, long flag)                      \
    {                                                                                              \
        long result;                                                                               \
        __asm__ volatile("mov %%rdi, %%rcx; " code "; mov 0x48(%%rcx), %0"                         \
                         : "=&a"(result)                                                           \
                         : "D"(first), "S"(basket), "d"(flag)                                      \
                         : "rcx", "xmm0", "memory");                                               \
        return result;                                                                             \
    }

DEFINE_TRAP(kept, "nop")
DEFINE_TRAP(reloaded_typed, "mov (%%rsi), %%rcx")
DEFINE_TRAP(reloaded_void, "mov 8(%%rsi), %%rcx")
DEFINE_TRAP(reloaded_number, "mov 16(%%rsi), %%rcx")
DEFINE_TRAP(through_vector, "movq (%%rsi), %%xmm0; movq %%xmm0, %%rcx")
DEFINE_TRAP(exchanged, "mov 8(%%rsi), %%rax; xchg %%rax, %%rcx")
DEFINE_TRAP(scrambled, "mov %%rdi, %%rax; xor 16(%%rsi), %%rax; xor %%rax, %%rcx")
DEFINE_TRAP(moved_by_bytes, "add %%rdx, %%rcx")
DEFINE_TRAP(branches_disagree, "test %%rdx, %%rdx; jz 1f; mov (%%rsi), %%rcx; 1: nop")
DEFINE_TRAP(branches_agree, "test %%rdx, %%rdx; jz 1f; lea apple(%%rip), %%rcx; 1: nop")
DEFINE_TRAP(select_disagrees, "test %%rdx, %%rdx; cmovz (%%rsi), %%rcx")
DEFINE_TRAP(spilled, "push %%rcx; xor %%ecx, %%ecx; pop %%rcx")
DEFINE_TRAP(spill_replaced, "push %%rcx; mov 8(%%rsi), %%rax; mov %%rax, (%%rsp); pop %%rcx")

/* The compiler says that the apple is in %rdi until the end of the assembly. */
NOINLINE long replaced_in_assembly(struct apple *first, struct basket *basket, long count)
{
    __asm__ volatile("mov 8(%1), %%rdi; 1: addq $1, 0x48(%%rdi); dec %0; jnz 1b"
                     : "+r"(count)
                     : "r"(basket)
                     : "rdi", "memory");
    return count;
}

NOINLINE void *find_anything(struct basket *basket)
{
    return basket->anything;
}

NOINLINE struct pear *find_pear(struct basket *basket)
{
    return basket->pear;
}

NOINLINE long returned_void(struct apple *first, struct basket *basket, long flag)
{
    return *(long *)((char *)find_anything(basket) + MARK);
}

NOINLINE long returned_typed(struct apple *first, struct basket *basket, long flag)
{
    return find_pear(basket)->stalk;
}

/* Past the end of a struct there need not be another of its kind. */
NOINLINE long beyond_header(struct header *header)
{
    return ((struct pear *)header)->stalk;
}

NOINLINE long cast_from_bytes(const char *bytes)
{
    return ((const struct pear *)bytes)->stalk;
}

/* The pointer reaches the load only through the table of a switch, or of a computed goto. */
NOINLINE long after_switch(struct apple *first, struct basket *basket, long flag)
{
    void *untyped = basket->pear;
    __asm__ volatile("" : "+r"(flag), "+r"(untyped)::"memory");
    switch (flag) {
    case 0:
        return sink * 3;
    case 1:
        return *(long *)((char *)untyped + MARK);
    case 2:
        return sink / 5;
    case 3:
        return sink ^ 9;
    case 4:
        return sink << 4;
    case 5:
        return -sink;
    default:
        return 0;
    }
}

NOINLINE long after_goto(struct apple *first, struct basket *basket, long flag)
{
    static const void *const LABELS[] = {&&other, &&load, &&other};
    void *untyped = basket->pear;
    __asm__ volatile("" : "+r"(flag), "+r"(untyped)::"memory");
    goto *LABELS[flag];
load:
    return *(long *)((char *)untyped + MARK);
other:
    return sink;
}

NOINLINE __attribute__((cold)) void complain(void)
{
    sink = 1;
}

/* GCC moves the unlikely branch to another section. */
NOINLINE long in_cold_part(struct apple *first, struct basket *basket, long flag)
{
    void *untyped = basket->pear;
    __asm__ volatile("" : "+r"(untyped)::"memory");
    if (flag) {
        complain();
        return *(long *)((char *)untyped + MARK) * sink;
    }
    return 0;
}

/* The program is only read, never run. */
int main(void)
{
    return 0;
}
