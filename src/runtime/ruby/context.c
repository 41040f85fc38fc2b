#include "runtime/ruby/context.h"

#include "runtime/ruby/objects.h"

enum {
    WORD = 8,
    MAX_FRAMES = 16384,          /* A stack of the default size has room for about 12,000. */
    MAX_VALUE_BYTES = 256 << 10, /* Environments beyond these are read one by one. */
    SPARE_BYTES = 1024,          /* by which a stack may grow between samples at no extra cost */
    LOOP_FRAME_WORDS = 64,       /* rb_vm_exec has had frames of 22 to 47 words. */
    NATIVE_PIECE = 32 << 10,
    MAX_NATIVE_BYTES = 512 << 10,
};

/* The start of rb_execution_context_t. */
struct context {
    uint64_t stack, stack_words, top_frame;
    uint64_t tag; /* the innermost jump buffer, which is on the native stack; or 0 */
    uint64_t rest[21];
};

void ruby_contexts_deinit(struct ruby_contexts *contexts)
{
    out_deinit(&contexts->frame_copy.bytes);
    out_deinit(&contexts->values.bytes);
    out_deinit(&contexts->native_stack);
}

static uint64_t stack_end_of(const struct context *context)
{
    return context->stack + context->stack_words * WORD;
}

/* A context that has ended has no Ruby stack, so it is not mistaken for its successor. */
static bool runs_at(const struct context *context, const struct ruby_layout *layout, uint64_t sp)
{
    const uint64_t *machine =
        context->rest + (layout->machine_stack - offsetof(struct context, rest)) / WORD;
    uint64_t native_top = machine[0], native_size = machine[2], end = stack_end_of(context);
    return sp < native_top && native_top - sp <= native_size &&
           (!context->tag || (context->tag >= sp && context->tag < native_top)) &&
           ruby_is_pointer(context->stack) && context->stack_words < UINT32_MAX &&
           context->top_frame > context->stack && context->top_frame < end &&
           (end - context->top_frame) % layout->frame_size == 0;
}

/* Tries all the words of what may be a frame of the loop. Gives the context's address, or 0. */
static uint64_t search_loop_frame(const struct runtime_process *process,
                                  const struct sampled_thread *thread, const unaligned_u64 *words,
                                  size_t count, struct context *found)
{
    enum { AT_ONCE = 8 };
    uint64_t sp = arch_regs_sp(&thread->regs);
    struct context contexts[AT_ONCE];
    struct memory_range ranges[AT_ONCE];
    for (size_t next = 0; next < count;) {
        size_t used = 0;
        for (; next < count && used < AT_ONCE; next++) {
            uint64_t word = words[next];
            if (!ruby_is_pointer(word) || ruby_binary_holds(process, word) ||
                word - sp < NATIVE_PIECE)
                continue;
            ranges[used] = (struct memory_range){
                .address = word, .buffer = &contexts[used], .size = sizeof *contexts};
            used++;
        }
        memory_read_ranges(thread->memory, ranges, used);
        for (size_t i = 0; i < used; i++) {
            if (ranges[i].was_read && runs_at(&contexts[i], ruby_build_of(process)->layout, sp)) {
                *found = contexts[i];
                return ranges[i].address;
            }
        }
    }
    return 0;
}

struct context_search {
    const struct runtime_process *process;
    const struct sampled_thread *thread;
    unsigned loops; /* how many addresses in the loop were met; some may be left over */
    uint64_t address;
    struct context context;
};

static bool is_loop(const struct context_search *search, uint64_t address)
{
    return runtime_process_is_loop(
        search->process, &(struct stack_frame){.address = address, .kind = FRAME_INTERRUPTED});
}

/* A frame of the loop starts after a return address into it. True if the search is over. */
static bool search_stack(struct context_search *search, struct bytes stack, bool starts_in_loop)
{
    enum { MAX_LOOPS = 8 };
    const unaligned_u64 *words = (const unaligned_u64 *)stack.data;
    size_t count = stack.size / WORD;
    for (size_t i = 0; i < count; i++) {
        if (!(i == 0 && starts_in_loop) && !is_loop(search, words[i]))
            continue;
        search->address =
            search_loop_frame(search->process, search->thread, words + i,
                              MIN(count - i, (size_t)LOOP_FRAME_WORDS), &search->context);
        if (search->address || ++search->loops == MAX_LOOPS)
            return true;
    }
    return false;
}

/* Deep in C code, the loop's frame lies beyond the kernel's copy of the stack. */
static void search_context(struct context_search *search, struct out *buffer)
{
    const struct sampled_thread *thread = search->thread;
    if (search_stack(search, thread->stack, is_loop(search, arch_regs_ip(&thread->regs))))
        return;
    size_t overlap = (size_t)LOOP_FRAME_WORDS * WORD, searched = thread->stack.size / WORD * WORD;
    for (size_t at = searched - MIN(searched, overlap); at < MAX_NATIVE_BYTES;
         at += NATIVE_PIECE - overlap) {
        struct bytes piece = {.data = (uint8_t *)out_reserve(buffer, NATIVE_PIECE)};
        piece.size = memory_read_some(thread->memory, arch_regs_sp(&thread->regs) + at,
                                      buffer->data, NATIVE_PIECE);
        if (search_stack(search, piece, false) || piece.size < NATIVE_PIECE)
            return;
    }
}

static struct memory_range range_for(struct memory_copy *copy, uint64_t address, size_t size)
{
    copy->address = address;
    copy->bytes.size = 0;
    return (struct memory_range){
        .address = address, .buffer = out_reserve(&copy->bytes, size), .size = size};
}

/* Reads the context, and as much of its stack as the hint expects. False if it is not the one. */
static bool copy_as_hinted(struct ruby_contexts *contexts, const struct context_hint *hint,
                           const struct runtime_process *process,
                           const struct sampled_thread *thread, struct context *context)
{
    struct memory_range ranges[] = {
        {.address = hint->context, .buffer = context, .size = sizeof *context},
        range_for(&contexts->frame_copy, hint->stack_end - hint->frame_bytes, hint->frame_bytes),
        range_for(&contexts->values, hint->stack_start, hint->value_bytes),
    };
    if (!memory_read_ranges(thread->memory, ranges, ARRAY_SIZE(ranges)))
        return false;
    contexts->frame_copy.bytes.size = hint->frame_bytes;
    contexts->values.bytes.size = hint->value_bytes;
    return runs_at(context, ruby_build_of(process)->layout, arch_regs_sp(&thread->regs));
}

static bool has_all_frames(const struct context_hint *hint, const struct context *context)
{
    return context->stack == hint->stack_start && stack_end_of(context) == hint->stack_end &&
           hint->stack_end - context->top_frame <= hint->frame_bytes;
}

/* A size that shrinks slowly, since a stack that was deep is likely to be so again. */
static uint64_t next_size(uint64_t last, uint64_t needed, uint64_t limit)
{
    return MIN(MAX(needed + SPARE_BYTES, last - last / 8) / WORD * WORD, limit);
}

static void update_hint(struct context_hint *hint, const struct context *context,
                        uint64_t value_bytes)
{
    uint64_t size = context->stack_words * WORD;
    hint->stack_start = context->stack;
    hint->stack_end = stack_end_of(context);
    hint->frame_bytes = next_size(hint->frame_bytes, hint->stack_end - context->top_frame, size);
    hint->value_bytes =
        next_size(hint->value_bytes, value_bytes, MIN(size, (uint64_t)MAX_VALUE_BYTES));
}

bool ruby_contexts_copy_stack(struct ruby_contexts *contexts, const struct runtime_process *process,
                              const struct sampled_thread *thread)
{
    struct context_hint *hint = &contexts->hints[thread->tid % ARRAY_SIZE(contexts->hints)];
    struct context context;
    contexts->frames = (struct bytes){0};
    if (hint->tid != thread->tid || !copy_as_hinted(contexts, hint, process, thread, &context)) {
        struct context_search search = {.process = process, .thread = thread};
        search_context(&search, &contexts->native_stack);
        *hint = (struct context_hint){0};
        if (!search.address)
            return !search.loops && !thread->memory->failure;
        *hint = (struct context_hint){.tid = thread->tid, .context = search.address};
        context = search.context;
    }
    if (!has_all_frames(hint, &context)) {
        uint64_t bytes = stack_end_of(&context) - context.top_frame;
        if (bytes / ruby_build_of(process)->layout->frame_size > MAX_FRAMES)
            return false;
        /* A frame has about as many bytes of values as it has itself. */
        update_hint(hint, &context, 2 * bytes);
        if (!copy_as_hinted(contexts, hint, process, thread, &context) ||
            !has_all_frames(hint, &context))
            return false;
    }

    size_t unused = context.top_frame - contexts->frame_copy.address;
    contexts->frames = (struct bytes){.data = (uint8_t *)contexts->frame_copy.bytes.data + unused,
                                      .size = contexts->frame_copy.bytes.size - unused};
    struct control_frame top;
    memcpy(&top, contexts->frames.data, sizeof top);
    update_hint(hint, &context, MIN(top.sp - context.stack, (uint64_t)MAX_VALUE_BYTES));
    return true;
}
