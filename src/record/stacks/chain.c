#include "record/stacks/chain.h"

#include "perfdata/chain.h"

/*
 * Late in exit the memory is gone, and late in exec it is the new program's, while the registers
 * are still those of the old one's system call. No user frame exists then.
 */
static bool user_stack_is_gone(const struct address_space *space, const struct perf_sample *sample)
{
    if (sample->regs_abi == PERF_SAMPLE_REGS_ABI_NONE)
        return true;
    const struct arch *arch = arch_host();
    struct arch_regs regs;
    if (sample->cpumode != PERF_RECORD_MISC_KERNEL ||
        !arch_regs_from_sample(&regs, arch, arch->regs.sample_mask, sample->regs))
        return false;
    bool in_system_call = arch->system_calls.is_running(&regs);
    if (!in_system_call && sample->stack.size)
        return false;
    uint64_t ip = arch_regs_ip(&regs) - (in_system_call ? arch->system_calls.instruction_size : 0);
    struct place place = address_space_locate(space, ip, sample->time, NULL);
    if (!place.image || !in_system_call)
        return !place.image;
    if (!sample->stack.size)
        return true;
    /* Without address randomisation, the new program may lie where the old one did. */
    struct bytes code = image_code(place.image, place.offset);
    return !place_is_generated(place) && code.size && !arch->system_calls.is_instruction(code);
}

/* There are no unwind rules for 32-bit code: trust the frame pointers while they lead to code. */
static void append_frame_pointers(const struct address_space *space,
                                  const struct perf_sample *sample, struct u64s *chain)
{
    struct chain callers = chain_user_part(chain_of_sample(sample));
    for (size_t i = 0; i < callers.size; i++) {
        if (i && !address_space_locate(space, callers.words[i] - 1, sample->time, NULL).image)
            break;
        chain_append_user_frame(chain, callers.words[i], i == 0);
    }
}

static void append_walk(const struct unwind_result *walk, struct u64s *chain)
{
    for (size_t i = 0; i < walk->stack.depth; i++)
        chain_append_user_frame(chain, walk->stack.frames[i].address,
                                walk->stack.frames[i].kind == FRAME_INTERRUPTED);
}

struct place chain_last_place(const struct unwind_result *walk, const struct address_space *space,
                              uint64_t time)
{
    const struct stack_frame *last = &walk->stack.frames[walk->stack.depth - 1];
    return address_space_locate(space, frame_code_address(last), time, NULL);
}

struct chain_outcome chain_build(struct unwinder *unwinder, const struct address_space *space,
                                 const struct perf_sample *sample, struct u64s *chain)
{
    size_t kernel_size = chain_kernel_part(chain_of_sample(sample)).size;
    vec_extend(chain, sample->chain, kernel_size);
    if (user_stack_is_gone(space, sample))
        return (struct chain_outcome){.state = CHAIN_WHOLE};

    const struct unwind_result *walk =
        unwinder_walk(unwinder, space, sample, arch_host()->regs.sample_mask);
    struct chain_outcome outcome = {.state = CHAIN_CUT, .is_32_bit = !walk, .walk = walk};
    if (!walk) {
        append_frame_pointers(space, sample, chain);
    } else {
        append_walk(walk, chain);
        outcome.ran_out_of_stack = walk->stack.end == STACK_COPY_ENDED;
        if (walk->stack.end == STACK_REACHED_ROOT)
            outcome.state = CHAIN_WHOLE;
        else if (walk->stack.end == STACK_NO_RULE &&
                 place_is_generated(chain_last_place(walk, space, sample->time)))
            outcome.state = CHAIN_STALLED;
    }
    if (outcome.state != CHAIN_WHOLE)
        chain_append_cut_mark(chain);
    return outcome;
}
