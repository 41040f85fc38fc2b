/*
 * CPython's frame reader on invented memory. An input has 64-bit numbers and bytes:
 *
 *   minor version, address of _PyRuntime, thread id, stack pointer, count of patches
 *   patches   address and word: the memory has these in every second capture
 *   pieces    address, size and bytes; the rest of a page that holds one reads as zeros
 */
#include "runtime/cpython/build.h"
#include "runtime/cpython/reader.h"
#include "runtime/reader/interpreter.h"

enum { PAGE = 4096, MAX_PATCHES = 8, MAX_PIECES = 512, CAPTURES = 4, LOOP_ADDRESS = 0x1000 };

struct piece {
    uint64_t address;
    struct bytes bytes;
};

struct pieces {
    VEC_MEMBERS(struct piece);
};

struct invented_memory {
    struct pieces pieces, patches;
    bool is_patched;
};

/* True if one of the pieces starts or continues in the page of `address`. */
static bool overlay(const struct pieces *pieces, uint64_t address, uint8_t *buffer, size_t size)
{
    bool is_mapped = false;
    vec_for_each (piece, pieces) {
        uint64_t into_piece = address - piece->address, into_buffer = piece->address - address;
        if (into_piece < piece->bytes.size)
            memcpy(buffer, piece->bytes.data + into_piece,
                   MIN(size, piece->bytes.size - into_piece));
        else if (into_buffer < size)
            memcpy(buffer + into_buffer, piece->bytes.data,
                   MIN(size - into_buffer, piece->bytes.size));
        is_mapped |= address / PAGE - piece->address / PAGE <=
                     (piece->address % PAGE + piece->bytes.size) / PAGE;
    }
    return is_mapped;
}

static bool read_invented(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct invented_memory *memory = context;
    memset(buffer, 0, size);
    bool is_mapped = overlay(&memory->pieces, address, buffer, size);
    if (memory->is_patched)
        overlay(&memory->patches, address, buffer, size);
    return is_mapped;
}

static void take_piece(struct cursor *input, struct pieces *pieces, bool is_word)
{
    uint64_t address = cursor_u64(input), size = is_word ? sizeof address : cursor_u64(input);
    const uint8_t *data = cursor_take(input, size);
    if (data)
        vec_push(pieces, (struct piece){address, {.data = data, .size = size}});
}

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

    /* Every function that reaches a stack must be one that can be written to a file. */
    struct runtime_function function;
    for (const struct stack_frame *frame = mixed.frames; frame < mixed.frames + mixed.depth;
         frame++)
        if (frame->kind == FRAME_RUNTIME &&
            !runtime_function_decode(
                function_table_encoded(process->functions, runtime_frame_function(frame)),
                &function, NULL))
            abort();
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
    struct invented_memory invented = {0};
    for (uint64_t count = cursor_u64(&input) % MAX_PATCHES; count; count--)
        take_piece(&input, &invented.patches, true);
    while (cursor_left(&input) && invented.pieces.count < MAX_PIECES)
        take_piece(&input, &invented.pieces, false);

    uint8_t runtime[PAGE];
    read_invented(&invented, build.runtime, runtime, sizeof runtime);
    vec_push(&build.base.loop,
             (struct address_range){.start = LOOP_ADDRESS, .end = LOOP_ADDRESS + 1});
    if (cpython_layout_for_version(minor, &build.layout) ||
        cpython_layout_from_debug_offsets((struct bytes){.data = runtime, .size = sizeof runtime},
                                          &build.layout))
        capture_repeatedly(&build, &invented, tid, sp);
    vec_deinit(&build.base.loop);
    vec_deinit(&invented.pieces);
    vec_deinit(&invented.patches);
    return 0;
}
