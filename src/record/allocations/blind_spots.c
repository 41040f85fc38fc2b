#include "record/allocations/blind_spots.h"

#include "runtime/runtime.h"

void blind_spots_explain(const struct address_space *space, const char *name,
                         struct agent_signs signs, bool was_attached, struct warnings *warnings)
{
    const struct runtime *runtime = space->runtime;
    if (was_attached && runtime && runtime->reports_objects)
        return;
    if (was_attached)
        warnings_add(warnings,
                     "the allocations of %s are not sampled: only a JVM can be attached to; start "
                     "other programs under 'hotline record --alloc'",
                     name);
    else if (signs.is_bypassed)
        warnings_add(warnings,
                     "most allocations of %s are not sampled: it has an allocator linked into it; "
                     "link that dynamically",
                     name);
    else if (!signs.has_started)
        warnings_add(warnings,
                     "the allocations of %s are not sampled: it did not load the agent, as when a "
                     "program is static, setuid or 32-bit, or LD_PRELOAD was cleared",
                     name);
    else if (runtime && runtime->private_heap)
        warnings_add(warnings,
                     "--alloc does not see %s, which %s does not get from malloc by default",
                     runtime->private_heap, runtime->title);
}
