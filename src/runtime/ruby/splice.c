#include "runtime/ruby/splice.h"

#include "runtime/reader/interpreter.h"
#include "runtime/ruby/capture.h"
#include "runtime/ruby/jit.h"

struct splice {
    const struct runtime_process *process;
    const struct splice_input *input;
    const struct captured_frame *next, *end; /* the Ruby frames that are not placed yet */
    size_t native;                           /* the first native frame that is not placed yet */
    struct stack *mixed;
};

static const struct stack_frame *native_frame(const struct splice *splice, size_t index)
{
    return &splice->input->native->frames[index];
}

static enum ruby_tier tier_of(const struct splice *splice, size_t index)
{
    if (splice->input->code[index] == CODE_IN_FILE)
        return TIER_INTERPRETED;
    return ruby_jit_tier_at(splice->process, splice->input->thread->memory,
                            frame_code_address(native_frame(splice, index)));
}

/* The index of the next frame of the loop, or the depth of the stack. */
static size_t find_loop(const struct splice *splice, size_t from)
{
    while (from < splice->input->native->depth &&
           !runtime_process_is_loop(splice->process, native_frame(splice, from)))
        from++;
    return from;
}

/* The frame after the group that starts at `first`. */
static const struct captured_frame *find_group_end(const struct splice *splice,
                                                   const struct captured_frame *first)
{
    while (first < splice->end && !first++->ends_group)
        continue;
    return first;
}

/* Generated code that is left here only enters or leaves a frame, and stands for no function. */
static void place_native(struct splice *splice, size_t end)
{
    for (; splice->native < end; splice->native++)
        if (tier_of(splice, splice->native) == TIER_INTERPRETED ||
            splice->input->native->depth == 1)
            stack_push(splice->mixed, *native_frame(splice, splice->native));
}

static void place_ruby(struct splice *splice, enum ruby_tier tier, uint32_t line)
{
    stack_push(splice->mixed, runtime_frame(splice->next->numbers[tier], line));
    splice->next++;
}

static bool is_in_ruby_binary(const struct splice *splice, size_t index)
{
    return ruby_binary_holds(splice->process, frame_code_address(native_frame(splice, index)));
}

/*
 * The index of the native frame that is right outside the next Ruby frame, a C method that another
 * C method has called; at most `limit`. One of Ruby's own belongs to the innermost run of frames in
 * Ruby's binary. That of an extension belongs to the frame that is nearest after its entry point.
 */
static size_t find_inner_c_method(const struct splice *splice, size_t limit)
{
    enum { LARGEST_FUNCTION = 16 << 10 };
    uint64_t entry = splice->next->c_function;
    size_t index = splice->native;
    if (ruby_binary_holds(splice->process, entry)) {
        while (index < limit && !is_in_ruby_binary(splice, index))
            index++;
        while (index < limit && is_in_ruby_binary(splice, index))
            index++;
        return index;
    }
    size_t place = limit;
    for (uint64_t nearest = LARGEST_FUNCTION; index < limit; index++) {
        uint64_t distance = frame_code_address(native_frame(splice, index)) - entry;
        if (distance < nearest) {
            nearest = distance;
            place = index + 1;
        }
    }
    return place;
}

/* The native frames of C methods lie before `limit`. The outermost C method is left for later. */
static void place_inner_c_methods(struct splice *splice, const struct captured_frame *end,
                                  size_t limit)
{
    const struct captured_frame *last_extension = splice->next;
    for (const struct captured_frame *frame = splice->next; frame < end && frame->is_c_method;
         frame++)
        if (!ruby_binary_holds(splice->process, frame->c_function))
            last_extension = frame;
    while (splice->next < last_extension) {
        place_native(splice, find_inner_c_method(splice, limit));
        place_ruby(splice, TIER_INTERPRETED, 0);
    }
}

/* Puts the frames that the generated code at native frame `index` runs in that frame's place. */
static void place_compiled(struct splice *splice, const struct captured_frame *end, size_t index)
{
    enum ruby_tier tier = tier_of(splice, index);
    place_native(splice, index);
    splice->native = index + 1;
    bool is_calling = splice->next < end && splice->next->is_c_method;
    while (splice->next < end && splice->next->is_c_method)
        place_ruby(splice, tier, 0);
    if (splice->next == end)
        return;

    uint32_t line = 0;
    if (tier == TIER_YJIT && !is_calling)
        line = ruby_jit_find_line(splice->process, splice->input->thread->memory,
                                  native_frame(splice, index), splice->next->iseq,
                                  splice->next->bytecode);
    place_ruby(splice, tier, line ?: splice->next->line);
    while (splice->next < end && splice->next[-1].has_yjit_caller)
        place_ruby(splice, tier, splice->next->line);
}

static size_t find_generated(const struct splice *splice, size_t limit)
{
    size_t index = splice->native;
    while (index < limit && tier_of(splice, index) == TIER_INTERPRETED)
        index++;
    return index;
}

/* Places the Ruby frames before `end`, and the native frames before `limit`, which run them. */
static void place_group(struct splice *splice, const struct captured_frame *end, size_t limit)
{
    size_t generated = find_generated(splice, limit);
    place_inner_c_methods(splice, end, generated);
    /* ZJIT has a native frame for each of Ruby's, and then one for its entry code. */
    for (bool is_first = true; generated < limit && splice->next < end; is_first = false) {
        bool is_entry = generated + 1 == limit || tier_of(splice, generated + 1) != TIER_ZJIT;
        if (!is_first && is_entry)
            break;
        place_compiled(splice, end, generated);
        generated = find_generated(splice, limit);
    }
    place_native(splice, limit);
    while (splice->next < end)
        place_ruby(splice, TIER_INTERPRETED, splice->next->line);
}

/*
 * The native stack of a fiber, and from Ruby 3.3 that of a Ractor's thread, starts in a function of
 * Ruby's that has no return address.
 */
static bool ends_in_coroutine_entry(const struct splice *splice)
{
    const struct stack *native = splice->input->native;
    size_t last = native->depth - 1;
    return native->end == STACK_BAD_FRAME && last && is_in_ruby_binary(splice, last) &&
           !runtime_process_is_loop(splice->process, native_frame(splice, last));
}

/*
 * The innermost loop has no group while it is being left, and the innermost group has no loop
 * while it is being entered. A stack that is cut may lack any number of the outer loops.
 */
static bool place_all(struct splice *splice)
{
    const struct stack *native = splice->input->native;
    size_t groups = 0, loops = 0;
    for (const struct captured_frame *frame = splice->next; frame < splice->end; frame++)
        groups += frame->ends_group;
    for (size_t i = find_loop(splice, 0); i < native->depth; i = find_loop(splice, i + 1))
        loops++;
    if (groups && loops >= groups && ends_in_coroutine_entry(splice))
        splice->mixed->end = STACK_REACHED_ROOT;
    bool is_whole = splice->mixed->end == STACK_REACHED_ROOT;
    if (loops > groups + 1 || (is_whole && groups > loops + 1))
        return false;
    if (loops > groups)
        place_native(splice, find_loop(splice, 0) + 1);
    else if (is_whole && groups > loops)
        splice->next = find_group_end(splice, splice->next);

    for (size_t loop; (loop = find_loop(splice, splice->native)) < native->depth;)
        place_group(splice, find_group_end(splice, splice->next), loop + 1);
    if (is_whole && loops) {
        /* What is left are C methods that the program's C code has called. */
        place_group(splice, splice->end, splice->native);
    } else if (!is_whole) {
        place_group(splice, find_group_end(splice, splice->next), native->depth);
        place_group(splice, splice->end, native->depth);
    }
    place_native(splice, native->depth);
    return true;
}

/* One mark stands for all of Ruby's frames, among them those of generated code without a name. */
static void mark_unread(const struct splice *splice)
{
    const struct stack *native = splice->input->native;
    splice->mixed->depth = 0;
    splice->mixed->end = native->end;
    bool has_mark = false;
    for (size_t i = 0; i < native->depth; i++) {
        bool is_nameless =
            splice->input->code[i] == CODE_ANONYMOUS && tier_of(splice, i) != TIER_INTERPRETED;
        if (!is_nameless)
            stack_push(splice->mixed, native->frames[i]);
        if (!has_mark &&
            (is_nameless || runtime_process_is_loop(splice->process, &native->frames[i]))) {
            stack_push(splice->mixed, (struct stack_frame){.kind = FRAME_UNREAD});
            has_mark = true;
        }
    }
}

void ruby_splice(struct runtime_process *process, const struct splice_input *input,
                 struct stack *mixed)
{
    struct splice splice = {.process = process, .input = input, .mixed = mixed};
    if (input->snapshot.data && input->vouched) {
        splice.next = (const struct captured_frame *)input->snapshot.data;
        splice.end = splice.next + input->snapshot.size / sizeof *splice.next;
        if (place_all(&splice))
            return;
    }
    mark_unread(&splice);
}
