/*
 * A very small JIT for x86-64, which shows how to describe generated code with libjitdump.
 *
 *     cc -O2 -g example_jit.c $(pkg-config --cflags --libs jitdump) -o example-jit
 *     hotline record -g ./example-jit shuffle.calc
 *
 * Its language works on one number. "def NAME" starts a function, and the last one is run again and
 * again for some CPU time. The statements are "add N", "mul N", "div N", "native" (call C code) and
 * "repeat N NAME". The code keeps no frame pointer, so stacks are whole only through its unwind
 * data.
 */
#include <jitdump.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { MAX_FUNCTIONS = 32, MAX_STATEMENTS = 64, NAME_SIZE = 64 };
/* Each function gets a slot: perf needs room after the code, where it imagines the unwind data. */
enum { SLOT_SIZE = 4096 };

typedef uint64_t compiled_function(uint64_t);

struct function {
    char name[NAME_SIZE];
    uint8_t *code;
    size_t size;
    struct jitdump_line lines[MAX_STATEMENTS];
    size_t line_count;
};

struct compiler {
    struct jitdump *dump;
    char *path;
    uint32_t line;
    uint8_t *memory;
    struct function functions[MAX_FUNCTIONS];
    size_t count;
};

__attribute__((noinline)) static uint64_t native_scramble(uint64_t value)
{
    for (int i = 0; i < 16; i++)
        value = (value ^ value >> 29) * 0x9E3779B97F4A7C15U;
    return value;
}

__attribute__((noreturn)) static void fail(const struct compiler *compiler, const char *what)
{
    fprintf(stderr, "%s:%u: %s\n", compiler->path, compiler->line, what);
    exit(1);
}

static void emit(struct function *function, const void *bytes, size_t size)
{
    memcpy(function->code + function->size, bytes, size);
    function->size += size;
}

#define EMIT(function, text) emit(function, text, sizeof(text) - 1)

static void emit_call(struct function *function, uint64_t target)
{
    EMIT(function, "\x48\x89\xC7\x48\xB8"); /* mov rdi, rax; mov rax, target */
    emit(function, &target, sizeof target);
    EMIT(function, "\xFF\xD0"); /* call rax */
}

static void emit_repeat(struct function *function, uint32_t count, const struct function *callee)
{
    EMIT(function, "\xBB"); /* mov ebx, count */
    emit(function, &count, sizeof count);
    size_t loop = function->size;
    emit_call(function, (uintptr_t)callee->code);
    EMIT(function, "\xFF\xCB\x75"); /* dec ebx; jnz loop */
    emit(function, &(uint8_t){loop - function->size - 1}, 1);
}

static void emit_arithmetic(const struct compiler *compiler, struct function *function,
                            const char *operation, uint32_t operand)
{
    EMIT(function, "\xB9"); /* mov ecx, operand */
    emit(function, &operand, sizeof operand);
    if (strcmp(operation, "add") == 0)
        EMIT(function, "\x48\x01\xC8"); /* add rax, rcx */
    else if (strcmp(operation, "mul") == 0)
        EMIT(function, "\x48\x0F\xAF\xC1"); /* imul rax, rcx */
    else if (strcmp(operation, "div") == 0 && operand)
        EMIT(function, "\x31\xD2\x48\xF7\xF1\x90"); /* xor edx, edx; div rcx; nop */
    else
        fail(compiler, "not a statement");
}

static void mark_line(const struct compiler *compiler, struct function *function)
{
    if (function->line_count == MAX_STATEMENTS)
        fail(compiler, "the function is too long");
    function->lines[function->line_count++] = (struct jitdump_line){
        .offset = function->size, .line = compiler->line, .file = compiler->path};
}

/* Ends the function, and tells profilers about it before it can run. */
static void finish_function(const struct compiler *compiler, struct function *function)
{
    EMIT(function, "\x5B"); /* pop rbx */
    uint16_t body_size = function->size - 1;
    EMIT(function, "\xC3"); /* ret */

    // clang-format off
    const uint8_t cfi[] = {
        0x41,                                   /* after push rbx: */
        0x0E, 16,                               /*   the frame has 16 bytes, */
        0x83, 2,                                /*   and rbx is in its second word */
        0x03, body_size & 0xFF, body_size >> 8, /* after pop rbx: */
        0x0E, 8,                                /*   only the return address is left, */
        0xC3,                                   /*   and rbx is back */
    };
    // clang-format on
    struct jitdump_function description = {
        .size = sizeof description,
        .name = function->name,
        .address = (uintptr_t)function->code,
        .code_size = function->size,
        .lines = function->lines,
        .line_count = function->line_count,
        .cfi = cfi,
        .cfi_size = sizeof cfi,
    };
    int result = compiler->dump ? jitdump_load(compiler->dump, &description, NULL) : 0;
    if (result)
        fprintf(stderr, "profilers will not know %s: %s\n", function->name, strerror(-result));
}

static void start_function(struct compiler *compiler, const char *name)
{
    if (compiler->count == MAX_FUNCTIONS)
        fail(compiler, "too many functions");
    if (compiler->count)
        finish_function(compiler, &compiler->functions[compiler->count - 1]);
    struct function *function = &compiler->functions[compiler->count];
    function->code = compiler->memory + compiler->count++ * SLOT_SIZE;
    snprintf(function->name, sizeof function->name, "%s", name);
    mark_line(compiler, function);
    EMIT(function, "\x53\x48\x89\xF8"); /* push rbx; mov rax, rdi */
}

static const struct function *find_function(const struct compiler *compiler, const char *name)
{
    for (size_t i = 0; i + 1 < compiler->count; i++) {
        if (strcmp(compiler->functions[i].name, name) == 0)
            return &compiler->functions[i];
    }
    fail(compiler, "no earlier function has that name");
}

static void compile_line(struct compiler *compiler, const char *text)
{
    char word[NAME_SIZE], first[NAME_SIZE] = "", second[NAME_SIZE] = "";
    if (sscanf(text, "%63s %63s %63s", word, first, second) < 1 || word[0] == '#')
        return;
    if (strcmp(word, "def") == 0) {
        start_function(compiler, first);
        return;
    }
    if (!compiler->count)
        fail(compiler, "a statement outside a function");
    struct function *function = &compiler->functions[compiler->count - 1];
    uint32_t number = strtoul(first, NULL, 0);
    mark_line(compiler, function);
    if (strcmp(word, "native") == 0)
        emit_call(function, (uintptr_t)native_scramble);
    else if (strcmp(word, "repeat") == 0 && number)
        emit_repeat(function, number, find_function(compiler, second));
    else
        emit_arithmetic(compiler, function, word, number);
}

static compiled_function *compile(struct compiler *compiler, FILE *source)
{
    size_t size = (size_t)MAX_FUNCTIONS * SLOT_SIZE;
    compiler->memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (compiler->memory == MAP_FAILED)
        fail(compiler, "out of memory");
    for (char text[256]; fgets(text, sizeof text, source);) {
        compiler->line++;
        compile_line(compiler, text);
    }
    if (!compiler->count)
        fail(compiler, "no function");
    struct function *last = &compiler->functions[compiler->count - 1];
    finish_function(compiler, last);
    if (mprotect(compiler->memory, size, PROT_READ | PROT_EXEC) != 0)
        fail(compiler, "cannot make the code executable");
    return (compiled_function *)last->code;
}

__attribute__((noinline)) static uint64_t run_program(compiled_function *entry, double seconds)
{
    uint64_t value = 1;
    while ((double)clock() / CLOCKS_PER_SEC < seconds)
        value = entry(value);
    return value;
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("usage: example-jit PROGRAM [CPU-SECONDS]\n", stderr);
        return 2;
    }
    static struct compiler compiler; /* On the stack it would outgrow what a profiler copies. */
    compiler.path = realpath(argv[1], NULL);
    FILE *source = compiler.path ? fopen(compiler.path, "r") : NULL;
    if (!source) {
        perror(argv[1]);
        return 1;
    }
    int result = jitdump_open(NULL, &compiler.dump);
    if (result)
        fprintf(stderr, "running without a jitdump: %s\n", strerror(-result));

    compiled_function *entry = compile(&compiler, source);
    fclose(source);
    printf("%llx\n", (unsigned long long)run_program(entry, argc > 2 ? atof(argv[2]) : 1));

    jitdump_close(compiler.dump);
    free(compiler.path);
    return 0;
}
