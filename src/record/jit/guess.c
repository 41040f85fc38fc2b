/* What the recorder assumes about generated code that no dump has described yet. */
#include "jit/function.h"
#include "record/jit/capture.h"

#include <sys/uio.h>

enum { PAGE = 4096, TRAMPOLINE_REACH = 32 };

static bool read_trampoline_rule(uint32_t pid, uint64_t address, bool interrupted,
                                 struct unwind_rule *rule)
{
    uint8_t code[2 * TRAMPOLINE_REACH];
    size_t before = MIN(address % PAGE, (uint64_t)TRAMPOLINE_REACH);
    size_t size = before + MIN(PAGE - address % PAGE, (uint64_t)TRAMPOLINE_REACH);
    struct iovec ours = {code, size};
    struct iovec theirs = {(void *)(uintptr_t)(address - before), size};
    return process_vm_readv((pid_t)pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size &&
           jit_find_trampoline_rule((struct bytes){.data = code, .size = size}, before, interrupted,
                                    rule);
}

static bool runs(const struct address_space *space, const char *runtime)
{
    return space->runtime && str_equal(space->runtime, runtime);
}

static bool has_dump(const struct address_space *space)
{
    for (; space; space = space->parent)
        if (space->markers.count)
            return true;
    return false;
}

bool jit_capture_guess_rule(void *capture, const struct address_space *space, uint64_t address,
                            bool interrupted, struct unwind_rule *rule)
{
    if (runs(space, "python") && read_trampoline_rule(space->pid, address, interrupted, rule))
        return true;
    if (runs(space, "node") || runs(space, "dotnet") || runs(space, "erlang") ||
        runs(space, "julia"))
        return false; /* They keep frame pointers. */
    /* A frame pointer might silently skip callers. With a dump, the right rule may yet come. */
    *rule = (struct unwind_rule){.kind = UNWIND_NONE};
    return has_dump(space) || runs(space, "ruby") || runs(space, "php");
}
