/*
 * A JIT whose code has no frame pointer, and which describes it only after it has run.
 * Usage: late_jit FUNCTIONS MILLISECONDS. Each function runs for that much CPU time, or with 0
 * until there is a file called "enough". With NO_CFI set, the description has no unwind data.
 */
#include "jitdump.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push rbp; xor ebp, ebp; call rdi; pop rbp; ret */
static const unsigned char CODE[16] = {0x55, 0x31, 0xed, 0xff, 0xd7, 0x5d, 0xc3};
/* After 1 byte the CFA is at 16, with rbp below the return address; 5 bytes on it is at 8. */
static const unsigned char CFI[] = {0x41, 0x0e, 16, 0x86, 2, 0x45, 0x0e, 8, 0xc6};

static clock_t ticks;

static void spin(void)
{
    for (clock_t end = clock() + ticks; ticks ? clock() < end : access("enough", F_OK) != 0;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static __attribute__((noinline, used)) int run_then_describe(struct jitdump *dump, void *code)
{
    memcpy(code, CODE, sizeof CODE);
    struct jitdump_function function = {.size = sizeof function,
                                        .name = "generated",
                                        .address = (uintptr_t)code,
                                        .code_size = sizeof CODE,
                                        .timestamp = jitdump_now(dump),
                                        .cfi = CFI,
                                        .cfi_size = getenv("NO_CFI") ? 0 : sizeof CFI};
    char mark[] = "bytes of the stack";
    __asm__ volatile("" ::"r"(mark) : "memory");
    ((void (*)(void (*)(void)))code)(spin);
    return jitdump_load(dump, &function, NULL);
}

int main(int argc, char **argv)
{
    struct jitdump *dump;
    struct jitdump_options options = {.size = sizeof options, .directory = "."};
    if (argc != 3 || jitdump_open(&options, &dump) != 0)
        return 1;
    size_t count = strtoul(argv[1], NULL, 10);
    ticks = atol(argv[2]) * (CLOCKS_PER_SEC / 1000);
    char *memory = mmap(NULL, count * sizeof CODE, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < count; i++)
        if (run_then_describe(dump, memory + i * sizeof CODE) != 0)
            return 1;
    return jitdump_close(dump) != 0;
}
