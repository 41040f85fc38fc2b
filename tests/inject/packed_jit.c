/*
 * A JIT whose functions lie back to back and keep no frame pointer: outer calls middle calls a
 * leaf. It then does what makes perf lose JIT code: it grows its anonymous mapping, reuses the
 * leaf's address, and moves middle.
 *
 * With an argument, it describes its first functions only after they have run.
 */
#include "jitdump.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

enum { PAGE = 4096, COLD_FUNCTIONS = 50 };

typedef void caller_code(void *next, void *last);

/* push rbp; xor ebp, ebp; mov rax, rdi; mov rdi, rsi; call rax; pop rbp; ret */
static const unsigned char CALLER[] = {0x55, 0x31, 0xed, 0x48, 0x89, 0xf8, 0x48,
                                       0x89, 0xf7, 0xff, 0xd0, 0x5d, 0xc3};
/* After the push: CFA = rsp + 16, with rbp below the return address. After the pop: rsp + 8. */
static const unsigned char CALLER_CFI[] = {0x41, 0x0e, 16, 0x86, 2, 0x4b, 0x0e, 8, 0xc6};
/* mov ecx, 0x100000; again: dec ecx; jnz again; ret */
static const unsigned char LEAF[] = {0xb9, 0, 0, 0x10, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
static const unsigned char LEAF_CFI[] = {0};

static struct jitdump *dump;

static uint64_t describe(const char *name, const unsigned char *code, bool is_leaf, uint32_t line,
                         uint64_t since)
{
    /* The second line is the loop, or the call. */
    struct jitdump_line lines[] = {
        {.offset = 0, .line = line, .file = "/src/packed.toy"},
        {.offset = is_leaf ? 5 : 9, .line = line + 1, .file = "/src/packed.toy"},
        {.offset = is_leaf ? 9 : 11, .line = line + 2, .file = "/src/packed.toy"}};
    struct jitdump_function function = {
        .size = sizeof function,
        .name = name,
        .address = (uintptr_t)code,
        .code_size = is_leaf ? sizeof LEAF : sizeof CALLER,
        .timestamp = since,
        .lines = lines,
        .line_count = 3,
        .cfi = is_leaf ? LEAF_CFI : CALLER_CFI,
        .cfi_size = is_leaf ? sizeof LEAF_CFI : sizeof CALLER_CFI,
    };
    uint64_t id;
    if (jitdump_load(dump, &function, &id) != 0)
        exit(1);
    return id;
}

/* A virtual machine may count a stall as CPU time, though no sample falls in it. */
static __attribute__((noinline)) void run_jit(void *outer, void *middle, void *leaf)
{
    for (clock_t left = CLOCKS_PER_SEC / 12; left > 0;) {
        clock_t start = clock();
        ((caller_code *)outer)(middle, leaf);
        clock_t spent = clock() - start;
        left -= MIN(spent, CLOCKS_PER_SEC / 500);
    }
}

static unsigned char *map_code(void *address)
{
    void *code = mmap(address, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    if (code == MAP_FAILED)
        exit(1);
    return code;
}

int main(int argc, char **argv)
{
    struct jitdump_options options = {.size = sizeof options, .directory = "."};
    if (jitdump_open(&options, &dump) != 0)
        return 1;
    unsigned char *outer =
        map_code(mmap(NULL, (size_t)2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    unsigned char *middle = outer + sizeof CALLER, *leaf = middle + sizeof CALLER;
    memcpy(outer, CALLER, sizeof CALLER);
    memcpy(middle, CALLER, sizeof CALLER);
    memcpy(leaf, LEAF, sizeof LEAF);

    uint64_t since = jitdump_now(dump);
    for (int i = 0; i < (argc > 1 ? 6 : 0); i++)
        run_jit(outer, middle, leaf);
    describe("outer", outer, false, 10, since);
    uint64_t middle_id = describe("middle", middle, false, 20, since);
    describe("first_leaf", leaf, true, 30, since);
    for (size_t i = 1; i <= COLD_FUNCTIONS; i++)
        describe("cold", memcpy(leaf + i * sizeof LEAF, LEAF, sizeof LEAF), true, 90, since);
    run_jit(outer, middle, leaf);

    unsigned char *second_page = map_code(outer + PAGE);
    run_jit(outer, middle, leaf);

    describe("second_leaf", leaf, true, 40, 0);
    memcpy(second_page, CALLER, sizeof CALLER);
    jitdump_move(dump, middle_id, (uintptr_t)middle, (uintptr_t)second_page, sizeof CALLER);
    run_jit(outer, second_page, leaf);
    return jitdump_close(dump) != 0;
}
