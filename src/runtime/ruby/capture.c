#include "runtime/ruby/capture.h"

#include "runtime/reader/interpreter.h"
#include "runtime/ruby/frames.h"
#include "runtime/ruby/jit.h"

struct ruby_cache {
    struct ruby_heap heap;
    struct ruby_contexts contexts;
    struct ruby_frames frames;
    struct ruby_functions functions;
};

void *ruby_cache_create(struct runtime_process *process)
{
    struct ruby_cache *cache = xcalloc(1, sizeof *cache);
    cache->heap = (struct ruby_heap){.process = process, .layout = ruby_build_of(process)->layout};
    return cache;
}

void ruby_cache_destroy(void *cache)
{
    struct ruby_cache *ruby = cache;
    ruby_contexts_deinit(&ruby->contexts);
    ruby_frames_deinit(&ruby->frames);
    ruby_functions_deinit(&ruby->functions);
    free(ruby);
}

/* Looks at the outermost frame that YJIT has run, which C must have called. */
static void learn_jit_exit(const struct ruby_cache *cache)
{
    for (size_t i = cache->frames.list.count; i-- > 0;) {
        const struct ruby_frame *frame = &cache->frames.list.items[i];
        if (frame->jit_return && frame->kind != RUBY_FRAME_BROKEN) {
            ruby_jit_learn_exit(cache->heap.process, cache->heap.memory, frame->jit_return);
            return;
        }
    }
}

/* False if the parts of the frame do not belong together. */
static bool name_frame(struct ruby_cache *cache, const struct ruby_frame *frame, bool is_innermost,
                       struct captured_frame *named)
{
    bool is_c_method = frame->kind == RUBY_FRAME_C_METHOD;
    bool is_method = is_c_method || frame->kind == RUBY_FRAME_METHOD;
    if (frame->kind == RUBY_FRAME_BROKEN || (is_method && !frame->key.definition))
        return false;
    const struct ruby_function *function =
        ruby_functions_get(&cache->functions, &cache->heap, &frame->key);
    if (!function || function->is_method != is_method)
        return false;
    /* Generated code first writes the pc when it makes a call, or never. */
    if (!is_c_method && !is_innermost && !ruby_iseq_holds(&function->iseq, frame->pc))
        return false;

    uint64_t exit = ruby_jit_exit(cache->heap.process);
    *named = (struct captured_frame){.line = ruby_iseq_line(&function->iseq, frame->pc),
                                     .ends_group = frame->ends_group,
                                     .is_c_method = is_c_method,
                                     .has_yjit_caller =
                                         exit && frame->jit_return && frame->jit_return != exit,
                                     .c_function = function->c_function,
                                     .iseq = frame->key.iseq,
                                     .bytecode = function->iseq.bytecode};
    memcpy(named->numbers, function->numbers, sizeof named->numbers);
    return true;
}

/* As in a backtrace, a `rescue` or `ensure` clause only gives its line to the frame around it. */
static void merge_clause(struct captured_frame *frame, const struct captured_frame *clause)
{
    frame->line = clause->line;
    frame->iseq = clause->iseq;
    frame->bytecode = clause->bytecode;
}

/*
 * The innermost frame may be half built: the compiler is free to publish it before filling it in.
 * The call has then not begun, and the sample belongs to the caller.
 */
static bool name_frames(struct ruby_cache *cache, struct out *snapshot)
{
    struct captured_frame named, clause = {0};
    bool has_clause = false, is_half_built = false, has_frames = false;
    vec_for_each (frame, &cache->frames.list) {
        if (frame->kind == RUBY_FRAME_HIDDEN)
            continue;
        bool is_innermost = !has_frames && !has_clause;
        if (!name_frame(cache, frame, is_innermost, &named)) {
            if (frame != cache->frames.list.items || cache->heap.met_compaction)
                return false;
            is_half_built = true;
            continue;
        }
        if (has_clause)
            merge_clause(&named, &clause);
        has_clause = frame->kind == RUBY_FRAME_RESCUE && !frame->ends_group;
        if (has_clause)
            clause = named;
        else if (named.numbers[TIER_INTERPRETED] != NO_FUNCTION)
            out_bytes(snapshot, &named, sizeof named);
        has_frames = true;
    }
    return has_frames || !is_half_built;
}

bool ruby_capture(void *cache, const struct sampled_thread *thread, struct out *snapshot)
{
    struct ruby_cache *ruby = cache;
    ruby->heap.memory = thread->memory;
    ruby->heap.met_compaction = false;
    if (!ruby_contexts_copy_stack(&ruby->contexts, ruby->heap.process, thread))
        return false;
    ruby_frames_resolve(&ruby->frames, &ruby->heap, &ruby->contexts);
    learn_jit_exit(ruby);

    ruby_functions_begin(&ruby->functions);
    vec_for_each (frame, &ruby->frames.list)
        ruby_functions_expect(&ruby->functions, &frame->key);
    ruby_functions_verify(&ruby->functions, thread->memory);
    return name_frames(ruby, snapshot) && !thread->memory->failure;
}
