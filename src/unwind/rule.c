#include "unwind/rule.h"

#include "arch/x86_64/frames.h"

static struct unwind_rule rule_from_code(struct bytes code, size_t offset, bool interrupted,
                                         bool whole_function)
{
    size_t resumes_at = offset + !interrupted;
    if (resumes_at < code.size &&
        arch_is_signal_return(
            (struct bytes){.data = code.data + resumes_at, .size = code.size - resumes_at}))
        return (struct unwind_rule){.kind = UNWIND_SIGNAL};

    if (interrupted && arch_is_clone_return(code, offset))
        return (struct unwind_rule){.kind = UNWIND_CLONE, .cfa_offset = 8};

    struct arch_open_frame frame;
    if (!interrupted || !arch_find_open_frame(code, offset, whole_function, &frame))
        return (struct unwind_rule){.kind = UNWIND_CHAIN};
    return (struct unwind_rule){.kind = UNWIND_LEAF,
                                .cfa_offset = (int32_t)frame.depth + 8,
                                .fp_saved = frame.fp_pushed,
                                .fp_offset = -16};
}

struct unwind_rule unwind_rule_for_frame_pointer(struct bytes code, size_t offset, bool interrupted)
{
    return rule_from_code(code, offset, interrupted, true);
}

struct unwind_rule unwind_rule_for_unknown_function(struct bytes code, size_t offset,
                                                    bool interrupted)
{
    return rule_from_code(code, offset, interrupted, false);
}
