/*
 * CPython's frame reader on invented memory. An input has these 64-bit numbers, and then the
 * memory: minor version, address of _PyRuntime, thread id, stack pointer.
 */
#include "invented_memory.h"
#include "runtime/cpython/build.h"
#include "runtime/cpython/reader.h"
#include "runtime/reader/interpreter.h"

enum { CAPTURES = 4, LOOP_ADDRESS = 0x1000 };

/* The native stack has a loop for each group, but for as many as `missing` says. */
static void splice_snapshot(struct runtime_process *process, const struct sampled_thread *thread,
                            struct bytes snapshot, size_t missing)
{
    static struct stack native, mixed;
    static const enum frame_code CODE[STACK_MAX_DEPTH];
    native.depth = mixed.depth = 0;
    const struct interpreted_frame *frames = (const struct interpreted_frame *)snapshot.data;
    for (size_t i = 0; i < snapshot.size / sizeof *frames; i++)
        if (frames[i].ends_group)
            stack_push(&native, (struct stack_frame){.address = LOOP_ADDRESS + 1,
                                                     .sp = frames[i].stack_address});
    native.depth -= MIN(native.depth, missing);
    stack_push(&native, (struct stack_frame){.sp = UINT64_MAX});
    mixed.end = native.end = missing > 1 ? STACK_COPY_ENDED : STACK_REACHED_ROOT;
    struct splice_input input = {
        .thread = thread, .native = &native, .code = CODE, .snapshot = snapshot, .vouched = true};
    cpython_reader.splice(process, &input, &mixed);
    check_functions(process->functions, &mixed);
}

static void capture_repeatedly(const struct cpython_build *build, struct invented_memory *invented,
                               uint32_t tid, uint64_t sp)
{
    struct function_table *functions = function_table_create();
    /* No process has the id 0, so nothing is learnt from /proc. */
    struct runtime_process *process = runtime_process_create(&(struct runtime_process){
        .reader = &cpython_reader, .build = &build->base, .functions = functions});
    void *cache = runtime_process_borrow_cache(process);
    uint8_t stack[PAGE];
    bool has_stack = read_invented(invented, sp, stack, sizeof stack);

    for (size_t i = 0; i < CAPTURES; i++) {
        invented->is_patched = i % 2;
        struct process_memory memory = {.read_fake = read_invented, .context = invented};
        struct sampled_thread thread = {
            .tid = tid, .regs = {.arch = arch_host()}, .memory = &memory};
        arch_regs_set(&thread.regs, arch_host()->regs.sp, sp);
        if (has_stack && i >= CAPTURES / 2)
            thread.stack = (struct bytes){.data = stack, .size = sizeof stack};
        CLEANUP(out_deinit) struct out snapshot = {0};
        if (cpython_reader.capture(cache, &thread, &snapshot))
            splice_snapshot(process, &thread,
                            (struct bytes){.data = (uint8_t *)snapshot.data, .size = snapshot.size},
                            i);
    }
    runtime_process_return_cache(process, cache);
    runtime_process_destroy(process);
    function_table_destroy(functions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_make(data, size, false);
    uint32_t minor = (uint32_t)cursor_u64(&input);
    struct cpython_build build = {.runtime = cursor_u64(&input)};
    uint32_t tid = (uint32_t)cursor_u64(&input);
    uint64_t sp = cursor_u64(&input);
    CLEANUP(invented_memory_deinit) struct invented_memory invented = take_memory(&input);

    uint8_t runtime[PAGE];
    read_invented(&invented, build.runtime, runtime, sizeof runtime);
    vec_push(&build.base.loop,
             (struct address_range){.start = LOOP_ADDRESS, .end = LOOP_ADDRESS + 1});
    if (cpython_layout_for_version(minor, &build.layout) ||
        cpython_layout_from_debug_offsets((struct bytes){.data = runtime, .size = sizeof runtime},
                                          &build.layout))
        capture_repeatedly(&build, &invented, tid, sp);
    vec_deinit(&build.base.loop);
    return 0;
}
