/*
 * At the start, Node.js 24 runs v8_scene.js, and all that the reader reads of it is
 * copied. The input is a list of steps, each of which damages one of those words, or takes a
 * sample.
 */
#include "base/file.h"
#include "os/proc_maps.h"
#include "runtime/installed.h"
#include "runtime/registry.h"
#include "runtime/v8/build.h"
#include "runtime/v8/reader.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum step { SET_BYTE, SET_HALF, COPY_WORD, ADD, SAMPLE, STEP_COUNT };
enum { MAX_STEPS = 32, STACK_SIZE = 2048, MAX_OBJECT_SIZE = 1024 };

static struct scene {
    struct installed_runtime node;
    struct process_memory live; /* Its thread is 0 once the process has gone. */
    uint64_t bias;
    struct arch_regs regs;
    struct map pages; /* copies, by address */
    struct map seen;  /* the addresses of `words` */
    VEC(uint64_t *) words;
} scene;

static uint8_t *find_copy(uint64_t address)
{
    uint64_t start = address / PAGE_SIZE * PAGE_SIZE;
    uint8_t *page = map_get_pointer(&scene.pages, start), bytes[PAGE_SIZE];
    if (!page && scene.live.tid && memory_read(&scene.live, start, bytes, PAGE_SIZE)) {
        page = memcpy(xmalloc(PAGE_SIZE), bytes, PAGE_SIZE);
        map_set_pointer(&scene.pages, start, page);
    }
    return page ? page + address % PAGE_SIZE : NULL;
}

static void note_words(uint64_t address, size_t size)
{
    for (uint64_t at = address / 8 * 8; at < address + size; at += 8) {
        bool is_new;
        map_insert(&scene.seen, at, &is_new);
        if (is_new)
            vec_push(&scene.words, (uint64_t *)(void *)find_copy(at));
    }
}

static bool read_copy(void *context, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, count; done < size; done += count) {
        const uint8_t *copy = find_copy(address + done);
        if (!copy)
            return false;
        count = MIN(size - done, PAGE_SIZE - (address + done) % PAGE_SIZE);
        memcpy((char *)buffer + done, copy, count);
    }
    /* The rest is source text and machine code, in which damage would be wasted. */
    if (scene.live.tid && size <= MAX_OBJECT_SIZE)
        note_words(address, size);
    return true;
}

static struct runtime_process *create_process(void)
{
    return runtime_process_create(&(struct runtime_process){.reader = &v8_reader,
                                                            .build = scene.node.build,
                                                            .bias = scene.bias,
                                                            .functions = function_table_create()});
}

static void destroy_process(struct runtime_process *process)
{
    struct function_table *functions = process->functions;
    runtime_process_destroy(process);
    function_table_destroy(functions);
}

static void follow_frame_pointers(struct runtime_process *process,
                                  const struct sampled_thread *thread, struct stack *native,
                                  enum frame_code *code)
{
    struct address_range text = v8_build_of(process)->text;
    uint64_t record[2] = {arch_regs_fp(&thread->regs), arch_regs_ip(&thread->regs)};
    do {
        struct unwind_rule rule;
        bool is_first = !native->depth;
        bool in_file = record[1] - scene.bias - text.start < text.end - text.start;
        code[native->depth] = in_file ? CODE_IN_FILE : CODE_ANONYMOUS;
        v8_reader.find_rule(process, thread->memory, record[1], is_first, &rule);
        stack_push(native,
                   (struct stack_frame){.address = record[1],
                                        .fp = record[0],
                                        .kind = is_first ? FRAME_INTERRUPTED : FRAME_RETURN});
    } while (native->depth < STACK_SIZE / 16 &&
             sampled_thread_read_stack(thread, record[0], record, sizeof record));
}

/* Appends the name and the tier of each function. */
static void take_sample(struct runtime_process *process, bool captures, struct out *names)
{
    static struct stack native, mixed;
    enum frame_code code[STACK_SIZE / 16];
    uint8_t stack[STACK_SIZE] = {0};
    struct process_memory memory = {.read_fake = read_copy};
    struct sampled_thread thread = {.tid = 1,
                                    .time = monotonic_ns(),
                                    .regs = scene.regs,
                                    .stack = {.data = stack, .size = sizeof stack},
                                    .memory = &memory};
    for (size_t at = 0; at < sizeof stack; at += MAX_OBJECT_SIZE)
        read_copy(NULL, arch_regs_sp(&scene.regs) + at, stack + at, MAX_OBJECT_SIZE);

    CLEANUP(out_deinit) struct out snapshot = {0};
    void *cache = runtime_process_borrow_cache(process);
    if (captures)
        v8_reader.capture(cache, &thread, &snapshot);
    runtime_process_return_cache(process, cache);
    native.depth = mixed.depth = 0;
    follow_frame_pointers(process, &thread, &native, code);
    struct splice_input input = {
        .thread = &thread,
        .native = &native,
        .code = code,
        .snapshot = {.data = (uint8_t *)snapshot.data, .size = snapshot.size},
        .vouched = captures};
    v8_reader.splice(process, &input, &mixed);

    for (const struct stack_frame *frame = mixed.frames; frame < mixed.frames + mixed.depth;
         frame++) {
        struct runtime_function function;
        CLEANUP(jit_line_table_deinit) struct jit_line_table lines = {0};
        if (frame->kind != FRAME_RUNTIME)
            continue;
        if (!runtime_function_decode(
                function_table_encoded(process->functions, runtime_frame_function(frame)),
                &function, &lines))
            abort();
        out_printf(names, "%s %s\n", function.name, function.tier ?: "");
    }
}

static void find_bias(pid_t pid)
{
    CLEANUP(out_deinit) struct out maps = {0};
    AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
    const struct elf_file *elf = scene.node.binary->elf;
    struct proc_mapping mapping;
    file_read(path, &maps, &(struct error){0});
    for (char *text = (char *)out_string(&maps); proc_maps_next(&text, &mapping);) {
        if (str_equal(mapping.path, elf->path)) {
            scene.bias = mapping.start - (elf_segment_at_address(elf, 0) ? 0 : mapping.start);
            return;
        }
    }
}

/* Stops the process and reads it. True, and it stays stopped, if it had built its whole stack. */
static bool copy_scene(pid_t pid, struct out *names)
{
    struct user_regs_struct user = {0};
    ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    waitpid(pid, NULL, 0);
    ptrace(PTRACE_GETREGS, pid, 0, &user);
    const struct arch *arch = scene.regs.arch = arch_by_elf_machine(EM_X86_64);
    arch_regs_set(&scene.regs, arch->regs.ip, user.rip);
    arch_regs_set(&scene.regs, arch->regs.sp, user.rsp);
    arch_regs_set(&scene.regs, arch->regs.fp, user.rbp);
    find_bias(pid);

    struct runtime_process *process = create_process();
    names->size = 0;
    take_sample(process, true, names);
    take_sample(process, true, names);
    destroy_process(process);
    static const char *const WANTED[] = {"RegExp:(a+)+b",     "optimized optimized",
                                         "in_wasm",           "maglev maglev",
                                         "baseline baseline", "interpreted_π interpreted"};
    bool is_whole = true;
    for (size_t i = 0; i < ARRAY_SIZE(WANTED); i++)
        is_whole &= strstr(out_string(names), WANTED[i]) != NULL;
    return is_whole;
}

static void drop_copies(void)
{
    struct map_slot pair;
    for (size_t at = 0; map_next(&scene.pages, &at, &pair);)
        free((void *)(uintptr_t)pair.value);
    map_deinit(&scene.pages);
    map_deinit(&scene.seen);
    scene.pages = scene.seen = (struct map){0};
    scene.words.count = 0;
}

/* The seed script installs it. */
static void put_node_on_path(void)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    AUTO_FREE char *folder = xasprintf("%s%s/hotline/runtimes/node24/bin", cache ?: getenv("HOME") ?: "", cache ? "" : "/.cache");
    setenv("PATH", folder, 1);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    CLEANUP(out_deinit) struct out names = {0};
    put_node_on_path();
    installed_runtime_init(&scene.node, runtime_from_path("node"));
    pid_t pid = scene.node.build && !scene.node.build->refusal ? fork() : -1;
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp("node", "node", "--allow-natives-syntax", "tests/fuzz/v8_scene.js", NULL);
        _exit(EXIT_FAILURE);
    }
    scene.live.tid = (uint32_t)pid;
    bool is_traced = pid > 0 && ptrace(PTRACE_SEIZE, pid, 0, 0) == 0;
    for (int tries = 0; is_traced && tries < 300; tries++) {
        usleep(100000);
        if (copy_scene(pid, &names)) {
            kill(pid, SIGKILL);
            waitpid(pid, NULL, 0);
            scene.live.tid = 0;
            return 0;
        }
        drop_copies();
        is_traced = ptrace(PTRACE_CONT, pid, 0, 0) == 0;
    }
    fprintf(stderr, "cannot read all frames of tests/fuzz/v8_scene.js in Node.js 24; found:\n%s",
            out_string(&names));
    exit(EXIT_FAILURE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct {
        uint64_t *word, before;
    } changes[MAX_STEPS];
    size_t count = 0;
    CLEANUP(out_deinit) struct out names = {0};
    struct runtime_process *process = create_process();
    for (struct cursor input = cursor_make(data, size, false);
         count < MAX_STEPS && cursor_left(&input); count++) {
        uint8_t kind = cursor_u8(&input), part = kind / STEP_COUNT % 8;
        uint64_t *word = scene.words.items[cursor_u16(&input) % scene.words.count];
        uint32_t value = cursor_u32(&input);
        changes[count].word = word;
        changes[count].before = *word;
        if (kind % STEP_COUNT == SET_BYTE)
            ((uint8_t *)word)[part] = (uint8_t)value;
        else if (kind % STEP_COUNT == SET_HALF)
            memcpy((char *)word + part / 4 * 4, &value, sizeof value);
        else if (kind % STEP_COUNT == COPY_WORD)
            *word = *scene.words.items[value % scene.words.count];
        else if (kind % STEP_COUNT == ADD)
            *word += (uint64_t)(int8_t)value << part * 8;
        else if (count < 4) /* Samples are slow. */
            take_sample(process, part % 2, &names);
    }
    take_sample(process, true, &names);
    destroy_process(process);
    while (count--)
        *changes[count].word = changes[count].before;
    return 0;
}
