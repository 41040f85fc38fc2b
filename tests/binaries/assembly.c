/* Functions in assembly without unwind data, each of which treats the stack in its own way. */
#include <time.h>

#define FUNCTION(name, body)                                                                       \
    void name(long);                                                                               \
    __asm__(".text\n.type " #name ",@function\n" #name ":\n" body "\n.size " #name ",.-" #name)
#define SPIN "1: dec %rdi; jnz 1b;"

FUNCTION(bare, SPIN "ret");
FUNCTION(pushes, "push %rbx; push %rbp; xor %ebp,%ebp; sub $40,%rsp;" SPIN
                 "add $40,%rsp; pop %rbp; pop %rbx; ret");
FUNCTION(has_frame, "push %rbp; mov %rsp,%rbp; sub $32,%rsp;" SPIN "leave; ret");
FUNCTION(aligns_by_register, "mov %rsp,%r11; and $-64,%rsp;" SPIN "mov %r11,%rsp; ret");
FUNCTION(aligns_by_slot, "mov %rsp,%rax; sub $64,%rsp; and $-64,%rsp; mov %rax,8(%rsp);"
                         "xor %eax,%eax;" SPIN "mov 8(%rsp),%rsp; ret");
FUNCTION(keeps_size, "mov %rsp,%r11; and $31,%r11; add $64,%r11; sub %r11,%rsp; mov %r11,8(%rsp);"
                     "mov %rbp,16(%rsp); xor %ebp,%ebp; xor %r11,%r11;" SPIN
                     "mov 8(%rsp),%r11; mov 16(%rsp),%rbp; add %r11,%rsp; ret");
FUNCTION(helper, SPIN "ret");
FUNCTION(calls_helper, "call helper; ret");

__attribute__((noinline)) void direct_caller(void (*work)(long))
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        work(1000000);
}

int main(void)
{
    void (*const all[])(long) = {bare,           pushes,     has_frame,   aligns_by_register,
                                 aligns_by_slot, keeps_size, calls_helper};
    for (unsigned i = 0; i < sizeof all / sizeof *all; i++)
        direct_caller(all[i]);
    return 0;
}
