/* How to unwind through a JIT function: by its unwind data, or by what its runtime does. */
#include "jit/function.h"
#include "runtime/runtime.h"
#include "unwind/cfi/cfi.h"

static bool keeps_frame_pointer(const struct runtime *runtime, const struct generated_frame *frame)
{
    /* Code that needed unwind data for some part may have no frame pointer in the rest. */
    if (frame->has_unwind_data)
        return frame->arch->frames.sets_frame_pointer(frame->code);
    return !runtime || runtime->frame_pointers != FRAME_POINTERS_OMITTED;
}

struct unwind_rule jit_function_find_rule(const struct jit_function *function,
                                          const struct arch *arch, const struct cfi_table *table,
                                          uint32_t offset, bool interrupted)
{
    struct unwind_rule rule = {.kind = UNWIND_NONE};
    if (!function->raw_name)
        return rule;
    const struct runtime *runtime = function->name.runtime;
    struct generated_frame frame = {
        .arch = arch,
        .raw_name = function->raw_name,
        .size = function->size,
        .code = function->code,
        .offset = offset,
        .interrupted = interrupted,
        .has_unwind_data = table != NULL,
        .described = table && cfi_table_find_rule(table, function->address + offset, &rule),
    };
    if (!frame.described) {
        if (runtime && runtime->root_function &&
            str_equal(function->name.function, runtime->root_function))
            return (struct unwind_rule){.kind = UNWIND_ROOT};
        rule = keeps_frame_pointer(runtime, &frame)
                   ? unwind_rule_for_frame_pointer(arch, function->code, offset, interrupted)
                   : (struct unwind_rule){.kind = UNWIND_NONE};
    }
    if (runtime && runtime->correct_rule)
        runtime->correct_rule(&frame, &rule);
    return rule;
}
