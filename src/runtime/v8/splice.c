#include "runtime/v8/splice.h"

#include "runtime/v8/process.h"
#include "runtime/v8/walk.h"

struct splice {
    const struct splice_input *input;
    struct v8_describer *describer;
    struct v8_isolate *isolate;
    struct stack *mixed;
    struct v8_frames answers; /* those of the snapshot, and then those that were read late */
    size_t captured;          /* how many are the snapshot's */
    size_t next;              /* Answers are in the order of the stack, so a search starts here. */
};

static enum v8_frame_kind classify(const struct splice *splice, const struct v8_frame *frame)
{
    return v8_classify_frame(splice->isolate, splice->input->thread, frame);
}

static struct v8_frame frame_at(const struct splice *splice, size_t index)
{
    const struct stack_frame *native = &splice->input->native->frames[index];
    struct v8_frame frame = {.pc = native->address,
                             .fp = native->fp,
                             .role = native->kind == FRAME_RETURN ? V8_CALLER : V8_SAMPLED,
                             .is_generated = splice->input->code[index] != CODE_IN_FILE};
    frame.is_interpreted = classify(splice, &frame) == V8_FRAME_OF_INTERPRETER;
    return frame;
}

/* A process's own jitdump names its generated code, but not what the interpreter runs. */
static bool needs_answer(const struct splice *splice, const struct v8_frame *frame)
{
    return frame->is_interpreted || (frame->is_generated && !splice->input->has_jitdump &&
                                     classify(splice, frame) == V8_FRAME_ELSEWHERE);
}

/* A guess at a skipped caller answers for that caller too, if the unwinder has found it. */
static const struct v8_frame *find_answer(struct splice *splice, const struct v8_frame *frame)
{
    for (size_t tried = 0; tried < splice->answers.count; tried++) {
        size_t index = (splice->next + tried) % splice->answers.count;
        const struct v8_frame *answer = &splice->answers.items[index];
        if (answer->placement && answer->fp == frame->fp &&
            answer->is_interpreted == frame->is_interpreted &&
            (answer->is_interpreted || answer->pc == frame->pc)) {
            splice->next = index;
            return answer;
        }
    }
    return NULL;
}

static bool is_certain(const struct splice *splice, const struct v8_frame *answer)
{
    bool vouched = splice->input->vouched && answer < splice->answers.items + splice->captured;
    return v8_frame_is_certain(answer, splice->input->thread->time, vouched);
}

static void read_missing(struct splice *splice)
{
    const struct splice_input *input = splice->input;
    struct v8_isolate *isolate = splice->isolate;
    AUTO_VEC struct v8_frames missing = {0};
    for (size_t i = 0; i < input->native->depth; i++) {
        struct v8_frame frame = frame_at(splice, i);
        if (needs_answer(splice, &frame) && !find_answer(splice, &frame))
            vec_push(&missing, frame);
    }
    if (!missing.count)
        return;
    pthread_mutex_lock(&isolate->lock);
    if (!input->snapshot.data)
        v8_list_sampled_frames(isolate, input->thread, &splice->answers);
    vec_extend(&splice->answers, missing.items, missing.count);
    v8_resolve_frames(isolate, input->thread, splice->answers.items + splice->captured,
                      splice->answers.count - splice->captured);
    pthread_mutex_unlock(&isolate->lock);
}

static void push_answer(const struct splice *splice, const struct v8_frame *answer)
{
    stack_push(splice->mixed,
               answer && is_certain(splice, answer)
                   ? v8_describe_code(splice->describer, answer->placement->code, answer->offset)
                   : (struct stack_frame){.kind = FRAME_UNREAD});
}

static void push_frame(struct splice *splice, size_t index)
{
    const struct splice_input *input = splice->input;
    struct v8_frame frame = frame_at(splice, index);
    uint64_t address = v8_frame_address(&frame), block;
    const struct v8_builtin *builtin = v8_isolate_find_builtin(splice->isolate, address, &block);
    bool is_described = input->code[index] == CODE_DESCRIBED;
    bool is_script = needs_answer(splice, &frame);
    /* The interpreter may be sampled while it is still filling its frame. */
    if (frame.is_interpreted && frame.role == V8_SAMPLED)
        is_script = find_answer(splice, &frame) != NULL;

    const struct v8_frame *answer = is_script ? find_answer(splice, &frame) : NULL;
    if (is_script && (answer || frame.is_interpreted || !is_described))
        push_answer(splice, answer);
    else if (builtin && !is_described)
        stack_push(splice->mixed, v8_describe_builtin(splice->describer, builtin, block, address));
    else
        stack_push(splice->mixed, input->native->frames[index]);
}

/*
 * Built-ins make a frame only where they need one, so the unwinder cannot tell whose the innermost
 * frame is. It may have skipped the caller, or taken a stale return address for it. The frame's
 * own slots decide. Gives the index of the next native frame.
 */
static size_t push_innermost_caller(struct splice *splice)
{
    const struct stack *native = splice->input->native;
    const struct sampled_thread *thread = splice->input->thread;
    struct v8_frame sampled = frame_at(splice, 0);
    enum v8_frame_kind kind = classify(splice, &sampled);
    const struct v8_frame *own = kind == V8_FRAME_ELSEWHERE ? find_answer(splice, &sampled) : NULL;
    if (native->depth < 2 || (kind != V8_FRAME_OF_BUILTIN && (!own || own->owns_fp)))
        return 1;

    struct v8_frame caller = frame_at(splice, 1);
    bool has_caller = caller.fp == sampled.fp;
    if (!v8_looks_like_javascript(thread, sampled.fp))
        return has_caller && caller.is_interpreted ? 2 : 1;
    if (has_caller && find_answer(splice, &caller))
        return 1;
    vec_for_each (guess, &splice->answers) {
        if (guess->role != V8_SKIPPED_CALLER || !guess->placement ||
            !(guess->owns_fp || is_certain(splice, guess)))
            continue;
        if (splice->input->has_jitdump && !guess->is_interpreted)
            stack_push(splice->mixed, (struct stack_frame){.address = guess->pc, .fp = guess->fp});
        else
            push_answer(splice, guess);
        return has_caller ? 2 : 1;
    }
    if (has_caller || own)
        return 1;
    pthread_mutex_lock(&splice->isolate->lock);
    if (v8_frame_may_run_script(splice->isolate, thread, sampled.fp))
        push_answer(splice, NULL);
    pthread_mutex_unlock(&splice->isolate->lock);
    return 1;
}

/* For a build that cannot be read. Code that the process's own dump names may still be named. */
static void mark_generated_code(const struct splice_input *input, struct stack *mixed)
{
    for (size_t i = 0; i < input->native->depth; i++)
        stack_push(mixed, input->code[i] == CODE_ANONYMOUS && !input->has_jitdump
                              ? (struct stack_frame){.kind = FRAME_UNREAD}
                              : input->native->frames[i]);
}

void v8_splice(struct runtime_process *process, const struct splice_input *input,
               struct stack *mixed)
{
    struct v8_process *v8 = process->shared;
    if (!v8) {
        mark_generated_code(input, mixed);
        return;
    }
    struct splice splice = {.input = input,
                            .describer = &v8->describer,
                            .isolate = v8_process_isolate(v8, input->thread->tid),
                            .mixed = mixed,
                            .captured = input->snapshot.size / sizeof(struct v8_frame)};
    vec_extend(&splice.answers, input->snapshot.data, splice.captured);
    read_missing(&splice);
    push_frame(&splice, 0);
    for (size_t i = push_innermost_caller(&splice); i < input->native->depth; i++)
        push_frame(&splice, i);
    vec_deinit(&splice.answers);
}
