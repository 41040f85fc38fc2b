/*
 * A JIT that does as it is told: each argument is one step, such as "load 0 alpha". Functions lie
 * in numbered slots at fixed addresses. While one runs, the thread bears the name that its samples
 * should get, so every sample carries its own truth.
 */
#include "dump_writer.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MEMORY ((uint8_t *)0x200000000000)
#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)
#define NOINLINE __attribute__((noinline, noclone))

enum { PAGE = 4096, MEMORY_SIZE = 16 * PAGE, SLOTS = MEMORY_SIZE / CODE_SIZE };

enum { ANONYMOUS, MEMFD, REAL_FILE };

typedef void generated(long rounds, void (*callee)(void));

static struct dump dump = {.version = 1, .header_size = 40, .size = CODE_SIZE};
static unsigned long milliseconds = 40, buffered, backing, unlinked;
static uint64_t indexes[SLOTS];

static void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static NOINLINE void native_callee(void)
{
    for (volatile int i = 0; i < 5000; i++)
        continue;
}

/* A virtual machine may count a stall as CPU time, though no sample falls in it. */
static NOINLINE void call_generated(generated *function, const char *truth)
{
    prctl(PR_SET_NAME, truth);
    const clock_t millisecond = CLOCKS_PER_SEC / 1000;
    for (clock_t left = (clock_t)milliseconds * millisecond; left > 0;) {
        clock_t start = clock();
        for (int i = 0; i < 10; i++)
            function(60000, native_callee);
        clock_t spent = clock() - start;
        left -= MIN(spent, 2 * millisecond);
    }
    prctl(PR_SET_NAME, "jit");
}

static void emit(uint8_t *code, bool frame_pointer)
{
    static const uint8_t open_frame[][4] = {{0x48, 0x83, 0xec, BARE_FRAME},
                                            {0x55, 0x48, 0x89, 0xe5}};
    static const uint8_t close_frame[][5] = {{0x48, 0x83, 0xc4, BARE_FRAME, 0xc3},
                                             {0x90, 0x90, 0x90, 0x5d, 0xc3}};
    static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb}; /* dec rdi; jnz */
    static const uint8_t call[] = {0xff, 0xd6};                   /* call rsi */
    memset(code, 0x90, CODE_SIZE);
    memcpy(code, open_frame[frame_pointer], 4);
    memcpy(code + HOT_LOOP, loop, sizeof loop);
    memcpy(code + AFTER_LOOP, call, sizeof call);
    memcpy(code + CODE_SIZE - 5, close_frame[frame_pointer], 5);
}

/* The kernel merges adjacent pieces, and then reports the whole as a new mapping. */
static void map_memory(size_t offset, size_t size)
{
    static int fd = -1;
    if (backing != ANONYMOUS && fd < 0) {
        fd = backing == MEMFD ? memfd_create("code", 0) : open("code", O_RDWR | O_CREAT, 0600);
        require(ftruncate(fd, 2L * MEMORY_SIZE) == 0, "backing");
    }
    int flags = MAP_FIXED | (fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
    require(mmap(MEMORY + offset, size, RWX, flags, fd, fd >= 0 ? (off_t)offset : 0) != MAP_FAILED,
            "mmap");
}

static void open_dump(const char *folder)
{
    static char buffer[1 << 20];
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/jit-%d.dump", folder, getpid());
    setenv("DUMP", path, 1);
    dump.file = fopen(path, "w+e");
    require(dump.file, path);
    if (unlinked)
        unlink(path);
    setvbuf(dump.file, buffer, _IOFBF, sizeof buffer);
    require(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump.file), 0) !=
                MAP_FAILED,
            "marker");
    dump_header(&dump);
}

static void set_option(const char *name, unsigned long value)
{
    const struct {
        const char *name;
        unsigned long *value;
    } options[] = {
        {"version", &dump.version}, {"header", &dump.header_size},
        {"swap", &dump.swap},       {"tsc", &dump.tsc},
        {"pad", &dump.pad},         {"bias", &dump.bias},
        {"v8", &dump.v8},           {"same_file", &dump.same_file},
        {"size", &dump.size},       {"clock_shift", &dump.clock_shift},
        {"ms", &milliseconds},      {"buffered", &buffered},
        {"backing", &backing},      {"unlink", &unlinked},
    };
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (!strcmp(options[i].name, name)) {
            *options[i].value = value;
            return;
        }
    }
    require(false, name);
}

/* The library is linked for the address of the JIT's memory. */
static void run_library(const char *path)
{
    munmap(MEMORY, MEMORY_SIZE);
    void *function = dlsym(dlopen(path, RTLD_NOW), "in_library");
    require((uintptr_t)function - (uintptr_t)MEMORY < dump.size, "the library's address");
    call_generated((generated *)function, "in_library");
}

static void load_many(unsigned long count)
{
    for (unsigned long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "cold_%lu", i);
        uint8_t *code = MEMORY + MEMORY_SIZE + i * CODE_SIZE;
        if (i % SLOTS == 0)
            map_memory((size_t)(code - MEMORY), MEMORY_SIZE);
        emit(code, true);
        dump_lines(&dump, code, "cold.src", 10);
        dump_load(&dump, code, name);
    }
}

/* An earlier process with this pid may have left one. */
static void start_without_map(void)
{
    char map[64];
    snprintf(map, sizeof map, "/tmp/perf-%d.map", getpid());
    setenv("MAP", map, 1);
    unlink(map);
}

static void run_shell(const char *command)
{
    pid_t child = fork();
    if (!child)
        _exit(execl("/bin/sh", "sh", "-ec", command, NULL));
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, command);
}

/* Steps of the form "VERB NUMBER TEXT". */
static bool take_numbered_step(const char *verb, unsigned long slot, char *text)
{
    static const char *const forms[] = {"frames_first", "header_first", "header_only", "batch"};
    uint8_t *code = MEMORY + slot * CODE_SIZE;
    for (enum unwind_form form = 0; form <= BATCH; form++) {
        if (!strcmp(verb, forms[form])) {
            dump_unwinding(&dump, code, form, form == BATCH ? strtoul(text, NULL, 0) : 1);
            return true;
        }
    }
    if (!strcmp(verb, "emit")) {
        emit(code, strcmp(text, "bare") != 0);
    } else if (!strcmp(verb, "load")) {
        indexes[slot] = dump_load(&dump, code, text);
    } else if (!strcmp(verb, "lines")) {
        const char *file = strsep(&text, ":");
        dump_lines(&dump, code, file, strtoul(text, NULL, 0));
    } else if (!strcmp(verb, "move")) {
        unsigned long to = strtoul(text, NULL, 0);
        memcpy(MEMORY + to * CODE_SIZE, code, CODE_SIZE);
        dump_move(&dump, code, MEMORY + to * CODE_SIZE, indexes[to] = indexes[slot]);
    } else if (!strcmp(verb, "run")) {
        call_generated((generated *)(void *)code, text);
    } else if (!strcmp(verb, "record")) {
        dump_other(&dump, slot, strtoul(text, NULL, 0));
    } else if (!strcmp(verb, "many")) {
        load_many(slot);
    } else {
        return false;
    }
    return true;
}

static void take_step(char *rest)
{
    const char *verb = strsep(&rest, " ");
    if (!strcmp(verb, "set")) {
        const char *name = strsep(&rest, " ");
        set_option(name, strtoul(rest, NULL, 0));
    } else if (!strcmp(verb, "memory")) {
        map_memory(0, MEMORY_SIZE);
    } else if (!strcmp(verb, "grow")) {
        map_memory(MEMORY_SIZE, MEMORY_SIZE);
    } else if (!strcmp(verb, "mprotect")) {
        mprotect(MEMORY, MEMORY_SIZE, PROT_READ | PROT_WRITE);
        mprotect(MEMORY, MEMORY_SIZE, PROT_READ | PROT_EXEC);
    } else if (!strcmp(verb, "open")) {
        open_dump(rest);
    } else if (!strcmp(verb, "rewind")) {
        rewind(dump.file);
    } else if (!strcmp(verb, "library")) {
        run_library(rest);
    } else if (!strcmp(verb, "user")) {
        require(setuid((uid_t)strtoul(rest, NULL, 0)) == 0, "setuid");
    } else if (!strcmp(verb, "sh")) {
        run_shell(rest);
    } else if (!strcmp(verb, "wait")) {
        require(write(1, "waiting\n", 8) == 8 && getchar() == '\n', "wait");
    } else if (!strcmp(verb, "linger")) {
        require(getchar() == EOF, "linger");
    } else {
        unsigned long number = strtoul(rest, &rest, 0);
        require(take_numbered_step(verb, number, rest + (*rest == ' ')), verb);
    }
}

/* A child takes the steps from "fork" to "exit", and then its parent those after that. */
int main(int argc, char **argv)
{
    printf("%d\n", getpid());
    fflush(stdout);
    start_without_map();
    for (char **step = argv + 1; *step; step++) {
        if (!strcmp(*step, "exit"))
            _exit(0);
        if (!strcmp(*step, "exec")) {
            *step = argv[0];
            execv(*step, step);
        }
        if (strcmp(*step, "fork") != 0) {
            take_step(*step);
        } else if (fork()) {
            wait(NULL);
            while (strcmp(*step, "exit") != 0)
                step++;
        } else {
            start_without_map();
        }
        if (dump.file && !buffered)
            fflush(dump.file);
    }
    return 0;
}
