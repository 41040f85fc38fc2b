#include "record/stacks/late_stacks.h"

enum { MAX_KEPT_BYTES = 32 << 20 };

struct late_stack {
    struct address_space *space;
    struct pending_stack pending; /* It owns its bytes. */
};

static size_t size_of(const struct late_stack *stack)
{
    return sizeof *stack + stack->pending.input.stack.size;
}

static void release(struct late_stacks *stacks, struct late_stack *stack)
{
    stacks->bytes -= size_of(stack);
    stack->space->holders--;
    free((void *)stack->pending.input.stack.data);
}

void late_stacks_deinit(struct late_stacks *stacks)
{
    vec_for_each (stack, stacks)
        release(stacks, stack);
    vec_deinit(stacks);
}

void late_stacks_add(struct late_stacks *stacks, struct address_space *space,
                     const struct pending_stack *pending)
{
    struct late_stack stack = {.space = space, .pending = *pending};
    struct bytes *bytes = &stack.pending.input.stack;
    bytes->data = memcpy(xmalloc(bytes->size), bytes->data, bytes->size);
    space->holders++;
    stacks->bytes += size_of(&stack);
    vec_push(stacks, stack);
}

uint64_t late_stacks_settle(struct late_stacks *stacks, bool all)
{
    struct unwinder *unwinder = NULL;
    uint64_t cut = 0;
    size_t kept = 0;
    vec_for_each (stack, stacks) {
        if (!all && !stack->space->ended && stacks->bytes <= MAX_KEPT_BYTES) {
            stacks->items[kept++] = *stack;
            continue;
        }
        if (!unwinder)
            unwinder = unwinder_create(arch_host(), NULL, NULL);
        const struct unwind_result *walk =
            unwinder_resume(unwinder, stack->space, stack->pending.time, stack->pending.input);
        cut += walk->stack.end != STACK_REACHED_ROOT;
        release(stacks, stack);
    }
    stacks->count = kept;
    unwinder_destroy(unwinder);
    return cut;
}
