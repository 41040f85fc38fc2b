#include "profile/build/stack_reader.h"

#include "process/unwinder.h"

enum { DEFAULT_KERNEL_CHAIN_LIMIT = 127 };

struct stack_reader {
    const struct recording *recording;
    struct locator *locator;
    bool can_unwind;
    struct unwinder *unwinder; /* made when first needed */

    /* Of the sample at hand. */
    const struct address_space *space;
    uint64_t time;
    struct u32s *keys;
};

struct stack_reader *stack_reader_create(const struct recording *recording, struct locator *locator)
{
    struct stack_reader *reader = xmalloc(sizeof *reader);
    *reader = (struct stack_reader){recording, locator, recording_can_unwind(recording)};
    return reader;
}

void stack_reader_destroy(struct stack_reader *reader)
{
    if (reader)
        unwinder_destroy(reader->unwinder);
    free(reader);
}

static uint32_t domain_of_mark(const struct stack_reader *reader, uint64_t mark)
{
    if (mark == PERF_CONTEXT_KERNEL)
        return KERNEL_DOMAIN;
    return mark == PERF_CONTEXT_USER ? domain_of_mode(PERF_RECORD_MISC_USER, reader->space)
                                     : NO_DOMAIN;
}

struct chain_summary {
    size_t addresses;
    bool has_user_part;
};

/* Appends the chain after the sampled location, which its first address normally repeats. */
static struct chain_summary add_chain(struct stack_reader *reader, const struct perf_sample *sample,
                                      bool kernel_only)
{
    vec_reserve(reader->keys, sample->chain_size);
    uint32_t *next = reader->keys->items + reader->keys->count;
    struct chain_summary summary = {0};
    uint32_t sampled_domain = domain_of_mode(sample->cpumode, reader->space);
    uint32_t domain = sampled_domain;
    for (uint32_t i = 0; i < sample->chain_size; i++) {
        uint64_t address = sample->chain[i];
        if (UNLIKELY(address >= PERF_CONTEXT_MAX)) {
            if (address == PERF_CONTEXT_USER && kernel_only)
                break;
            summary.has_user_part |= address == PERF_CONTEXT_USER;
            domain = domain_of_mark(reader, address);
            continue;
        }
        if (LIKELY(summary.addresses++ || domain != sampled_domain))
            *next++ = locator_find(reader->locator, address, reader->time, domain, false);
        size_t callers =
            locator_find_callers(reader->locator, sample->chain + i + 1, sample->chain_size - i - 1,
                                 reader->time, domain, next);
        i += (uint32_t)callers;
        next += callers;
        summary.addresses += callers;
    }
    reader->keys->count = (size_t)(next - reader->keys->items);
    return summary;
}

static enum stack_status add_walk(struct stack_reader *reader, const struct unwind_result *walk,
                                  size_t first)
{
    vec_reserve(reader->keys, walk->depth);
    uint32_t domain = domain_of_mark(reader, PERF_CONTEXT_USER);
    for (const struct unwind_frame *frame = walk->frames + first;
         frame < walk->frames + walk->depth; frame++)
        reader->keys->items[reader->keys->count++] = locator_find(
            reader->locator, frame->address, reader->time, domain, !frame->interrupted);
    return walk->stop == UNWIND_REACHED_ROOT ? STACK_WHOLE : STACK_CUT;
}

static struct unwinder *get_unwinder(struct stack_reader *reader)
{
    if (!reader->unwinder)
        reader->unwinder = unwinder_create(NULL, NULL);
    return reader->unwinder;
}

static enum stack_status add_raw_stack(struct stack_reader *reader,
                                       const struct perf_sample *sample, uint64_t regs_mask)
{
    add_chain(reader, sample, true);
    if (sample->regs_abi == PERF_SAMPLE_REGS_ABI_NONE)
        return STACK_WHOLE; /* a kernel thread */
    const struct unwind_result *walk =
        unwinder_walk(get_unwinder(reader), reader->space, sample, regs_mask);
    return walk ? add_walk(reader, walk, sample->cpumode == PERF_RECORD_MISC_USER) : STACK_CUT;
}

static bool has_user_frames(const struct perf_sample *sample)
{
    for (uint32_t i = 0; i + 1 < sample->chain_size; i++)
        if (sample->chain[i] == PERF_CONTEXT_USER)
            return true;
    return false;
}

static enum stack_status add_callers(struct stack_reader *reader, const struct perf_sample *sample)
{
    const struct recording *recording = reader->recording;
    const struct perf_event_attr *attr = &recording->info->events.items[sample->event].attr;
    /* simpleperf unwinds while it records, and leaves the attr as it was. */
    bool already_unwound =
        attr_has_raw_stacks(attr) && !sample->stack.size && has_user_frames(sample);
    if (attr_has_raw_stacks(attr) && reader->can_unwind && !already_unwound)
        return add_raw_stack(reader, sample, attr->sample_regs_user);
    if (!attr_has_stacks(attr))
        return STACK_WHOLE;

    struct chain_summary chain = add_chain(reader, sample, false);
    if (sample->chain_size && sample->chain[sample->chain_size - 1] == PERF_CONTEXT_USER) {
        const struct pending_stack *rest = recording_pending_stack(recording, sample);
        if (!rest)
            return STACK_CUT;
        return add_walk(
            reader, unwinder_resume(get_unwinder(reader), reader->space, sample->time, rest->input),
            1);
    }
    if (recording->unwound_by_recorder)
        return STACK_WHOLE;
    if (!chain.has_user_part)
        return attr_has_raw_stacks(attr) && sample->regs_abi ? STACK_CUT : STACK_WHOLE;
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : DEFAULT_KERNEL_CHAIN_LIMIT;
    return chain.addresses == limit ? STACK_AT_LIMIT : STACK_UNVERIFIED;
}

void stack_reader_read(struct stack_reader *reader, const struct perf_sample *sample,
                       const struct address_space *space, struct u32s *keys)
{
    size_t start = keys->count;
    reader->space = space;
    reader->time = sample->time;
    reader->keys = keys;
    vec_push(keys, STACK_WHOLE);
    vec_push(keys, 0);
    enum stack_status status = add_callers(reader, sample);
    keys->items[start] = status;
}
