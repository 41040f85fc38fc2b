/* How to unwind through a JIT function: by its unwind data, or by what its runtime is known to do.
 */
#include "arch/x86_64/frames.h"
#include "arch/x86_64/generated.h"
#include "jit/function.h"
#include "unwind/cfi/cfi.h"

bool jit_find_trampoline_rule(struct bytes code, size_t offset, bool interrupted,
                              struct unwind_rule *rule)
{
    struct arch_trampoline_frame frame;
    if (!arch_find_trampoline(code, offset, &frame) || (!interrupted && !frame.open))
        return false;
    *rule = (struct unwind_rule){.kind = UNWIND_SP,
                                 .cfa_offset = frame.open ? 16 : 8,
                                 .fp_saved = frame.open && frame.saves_fp,
                                 .fp_offset = -16};
    return true;
}

/* These of V8's built-ins make a frame only around a call, anywhere in their code. */
static bool runs_in_callers_frame(const char *name)
{
    return str_starts_with(name, "BytecodeHandler:") ||
           (str_starts_with(name, "Builtin:") && str_ends_with(name, "_Baseline"));
}

struct unwind_rule jit_function_find_rule(const struct jit_function *function,
                                          const struct cfi_table *table, uint32_t offset,
                                          bool interrupted)
{
    struct unwind_rule rule = {.kind = UNWIND_NONE};
    enum jit_producer producer = function->name.producer;
    if (!function->raw_name)
        return rule;

    /* A map has no code, and a dump's is salted, so a trampoline is known by its size. */
    struct bytes trampoline = arch_trampoline_code(function->size);
    if (producer == JIT_PRODUCER_CPYTHON &&
        (trampoline.size == function->size || !(table || function->code.size)) &&
        jit_find_trampoline_rule(trampoline, offset, interrupted, &rule))
        return rule;
    if (table && cfi_table_find_rule(table, function->address + offset, &rule))
        return rule;
    if (producer == JIT_PRODUCER_ERLANG &&
        str_equal(function->name.function, "erts_beamasm:normal_exit/0"))
        return (struct unwind_rule){.kind = UNWIND_ROOT};

    if (producer == JIT_PRODUCER_ERLANG && interrupted &&
        arch_has_left_erlang_frame(function->code, offset))
        return (struct unwind_rule){.kind = UNWIND_LEAF, .cfa_offset = 8};
    struct arch_open_frame frame;
    if (producer == JIT_PRODUCER_DOTNET && !table &&
        arch_find_dotnet_frame(function->code, offset, interrupted, &frame))
        return (struct unwind_rule){.kind = UNWIND_SP,
                                    .cfa_offset = (int32_t)frame.depth + 8,
                                    .fp_saved = frame.fp_pushed,
                                    .fp_offset = -16};

    /* Code that needed unwind data for some part may have no frame pointer in the rest. */
    bool has_frame_pointer =
        table ? producer == JIT_PRODUCER_V8 || arch_sets_frame_pointer(function->code)
              : producer != JIT_PRODUCER_RUBY && producer != JIT_PRODUCER_PHP;
    if (!has_frame_pointer)
        return (struct unwind_rule){.kind = UNWIND_NONE};
    rule = unwind_rule_for_frame_pointer(function->code, offset, interrupted);
    if (rule.kind == UNWIND_CHAIN && interrupted && producer == JIT_PRODUCER_V8 &&
        runs_in_callers_frame(function->raw_name))
        return (struct unwind_rule){.kind = UNWIND_LEAF, .cfa_offset = 8};
    return rule;
}
