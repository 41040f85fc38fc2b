#include "runtime/ruby/frames.h"

enum { MAX_STEPS = 64 };

/* The three words that end at a frame's environment pointer. */
struct environment {
    uint64_t method; /* its entry, or an object that holds $~ and points to the entry */
    uint64_t outer;  /* unless this one is local; the low bits are tags */
    uint64_t flags;
};

enum { ENVIRONMENT_START = offsetof(struct environment, flags) };

enum environment_flags {
    FLAG_LOCAL = 0x02,
    FLAG_FINISH = 0x20, /* The loop that runs the frame returns when the frame does. */
    MAGIC_MASK = 0x7fff0001,
    MAGIC_METHOD = 0x11110001,
    MAGIC_BLOCK = 0x22220001,
    MAGIC_CLASS = 0x33330001,
    MAGIC_TOP = 0x44440001,
    MAGIC_C_METHOD = 0x55550001,
    MAGIC_C_BLOCK = 0x66660001,
    MAGIC_EVAL = 0x77770001,
    MAGIC_RESCUE = 0x78880001,
    MAGIC_DUMMY = 0x79990001,
};

void ruby_frames_deinit(struct ruby_frames *frames)
{
    vec_deinit(&frames->list);
    vec_deinit(&frames->requests);
    vec_deinit(&frames->answers);
}

static enum ruby_frame_kind kind_of(uint64_t flags, uint64_t pc)
{
    switch (flags & MAGIC_MASK) {
    case MAGIC_METHOD:
        return RUBY_FRAME_METHOD;
    case MAGIC_C_METHOD:
        return RUBY_FRAME_C_METHOD;
    case MAGIC_RESCUE:
        return RUBY_FRAME_RESCUE;
    case MAGIC_TOP: /* One without a pc is there while an extension is initialised. */
        return pc ? RUBY_FRAME_OTHER : RUBY_FRAME_HIDDEN;
    case MAGIC_BLOCK:
    case MAGIC_CLASS:
    case MAGIC_EVAL:
        return RUBY_FRAME_OTHER;
    case MAGIC_C_BLOCK:
    case MAGIC_DUMMY:
        return RUBY_FRAME_HIDDEN;
    default:
        return RUBY_FRAME_BROKEN;
    }
}

static void give_up(struct ruby_frame *frame)
{
    frame->kind = RUBY_FRAME_BROKEN;
    frame->next = 0;
}

static void classify(struct ruby_frame *frame, uint64_t flags)
{
    frame->is_classified = true;
    frame->kind = kind_of(flags, frame->pc);
    /* YJIT does not write these members for a C method, so they may be left over. */
    if (frame->kind == RUBY_FRAME_C_METHOD || frame->kind == RUBY_FRAME_HIDDEN)
        frame->key.iseq = frame->jit_return = 0;
    else if (!frame->key.iseq)
        frame->kind = RUBY_FRAME_BROKEN;
    else
        frame->ends_group = flags & FLAG_FINISH;
}

/* The chain ends at an `eval`, whose code does not live as long as the method around it. */
static void take_environment(struct ruby_frame *frame, const struct environment *environment)
{
    if (!frame->is_classified)
        classify(frame, environment->flags);
    frame->next = 0;
    if (frame->kind == RUBY_FRAME_BROKEN || frame->kind == RUBY_FRAME_HIDDEN)
        return;
    uint64_t magic = environment->flags & MAGIC_MASK;
    if (magic == MAGIC_METHOD || magic == MAGIC_C_METHOD) {
        frame->next_is_object = true;
        if (ruby_is_pointer(environment->method))
            frame->next = environment->method;
    } else if ((magic == MAGIC_BLOCK || magic == MAGIC_RESCUE) &&
               !(environment->flags & FLAG_LOCAL)) {
        frame->next = (environment->outer & ~UINT64_C(3)) - ENVIRONMENT_START;
    } else if (kind_of(environment->flags, 0) == RUBY_FRAME_BROKEN) {
        give_up(frame);
    }
}

static void take_object(struct ruby_frame *frame, const struct ruby_object *object)
{
    frame->next = 0;
    if (ruby_is_internal(object, RUBY_METHOD_ENTRY)) {
        frame->key.owner = object->fields[0];
        frame->key.definition = object->fields[1];
    } else if (!ruby_is_internal(object, RUBY_SPECIAL_VARIABLES)) {
        give_up(frame);
    } else if (ruby_is_pointer(object->fields[0])) {
        frame->next = object->fields[0];
    }
}

/* Takes the steps that need no system call. */
static void follow_copied(struct ruby_frame *frame, const struct memory_copy *values)
{
    struct environment environment;
    for (size_t step = 0; step < MAX_STEPS && frame->next && !frame->next_is_object; step++) {
        uint64_t offset = frame->next - values->address;
        if (offset >= values->bytes.size || values->bytes.size - offset < sizeof environment)
            return;
        memcpy(&environment, values->bytes.data + offset, sizeof environment);
        take_environment(frame, &environment);
    }
}

/* Frames that need the same bytes, as in a recursion, mostly share a request. */
static void make_requests(struct ruby_frames *frames, const struct memory_copy *values)
{
    uint32_t recent[64] = {0};
    frames->requests.count = 0;
    vec_for_each (frame, &frames->list) {
        follow_copied(frame, values);
        if (!frame->next)
            continue;
        size_t size =
            frame->next_is_object ? sizeof(struct ruby_object) : sizeof(struct environment);
        uint32_t *known = &recent[hash_u64(frame->next) % ARRAY_SIZE(recent)];
        if (*known >= frames->requests.count ||
            frames->requests.items[*known].address != frame->next ||
            frames->requests.items[*known].size != size) {
            *known = (uint32_t)frames->requests.count;
            vec_push(&frames->requests,
                     (struct memory_range){.address = frame->next, .size = size});
        }
        frame->request = *known;
    }
    vec_reserve(&frames->answers, frames->requests.count);
    for (size_t i = 0; i < frames->requests.count; i++)
        frames->requests.items[i].buffer = &frames->answers.items[i];
}

static void take_answer(struct ruby_frame *frame, const struct memory_range *answer,
                        struct ruby_heap *heap)
{
    struct environment environment;
    if (!answer->was_read ||
        (frame->next_is_object && ruby_type_of(answer->buffer) == RUBY_MOVED)) {
        heap->met_compaction = true;
        give_up(frame);
    } else if (frame->next_is_object) {
        take_object(frame, answer->buffer);
    } else {
        memcpy(&environment, answer->buffer, sizeof environment);
        take_environment(frame, &environment);
    }
}

void ruby_frames_resolve(struct ruby_frames *frames, struct ruby_heap *heap,
                         const struct ruby_contexts *contexts)
{
    size_t size = heap->layout->frame_size;
    frames->list.count = 0;
    for (size_t at = 0; at + size <= contexts->frames.size; at += size) {
        struct control_frame raw;
        memcpy(&raw, contexts->frames.data + at, sizeof raw);
        const uint8_t *last_word = contexts->frames.data + at + size - sizeof(uint64_t);
        vec_push(&frames->list, (struct ruby_frame){.pc = raw.pc,
                                                    .jit_return = *(const unaligned_u64 *)last_word,
                                                    .key = {.iseq = raw.iseq},
                                                    .next = raw.environment - ENVIRONMENT_START});
    }
    for (size_t step = 0; step < MAX_STEPS; step++) {
        make_requests(frames, &contexts->values);
        if (!frames->requests.count)
            return;
        memory_read_ranges(heap->memory, frames->requests.items, frames->requests.count);
        vec_for_each (frame, &frames->list)
            if (frame->next)
                take_answer(frame, &frames->requests.items[frame->request], heap);
    }
    vec_for_each (frame, &frames->list)
        if (frame->next)
            give_up(frame);
}
