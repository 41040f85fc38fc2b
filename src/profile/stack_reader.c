#include "profile/stack_reader.h"

#include "process/unwinder.h"

enum { LOCATION_CACHE_BITS = 15, DEFAULT_KERNEL_CHAIN_LIMIT = 127 };

/* Whose addresses these are: one of the following, or FIRST_SPACE plus an address space's id. */
enum { NO_DOMAIN = 1, KERNEL_DOMAIN, FIRST_SPACE };

struct cached_location {
    uint64_t address;
    uint32_t tag; /* the domain and whether it is a return address; never 0 */
    uint32_t id;
    uint64_t from, duration;
};

struct stack_reader {
    struct builder *builder;
    const struct recording *recording;
    uint32_t first_image;
    bool can_unwind;
    struct unwinder *unwinder; /* made when first needed */

    /* Of the sample at hand. */
    const struct address_space *space;
    uint32_t user_domain;
    uint64_t time;
    struct u32s *keys;

    struct cached_location locations[1 << LOCATION_CACHE_BITS];
};

struct stack_reader *stack_reader_create(struct builder *builder, const struct recording *recording,
                                         uint32_t first_image)
{
    struct stack_reader *reader = xcalloc_table(1, sizeof *reader);
    reader->builder = builder;
    reader->recording = recording;
    reader->first_image = first_image;
    reader->can_unwind = recording_can_unwind(reader->recording);
    return reader;
}

void stack_reader_destroy(struct stack_reader *reader)
{
    if (!reader)
        return;
    unwinder_destroy(reader->unwinder);
    free(reader);
}

static __attribute__((noinline)) void fill_location(struct stack_reader *reader,
                                                    struct cached_location *cached,
                                                    uint64_t address, uint32_t tag)
{
    /* A return address may already belong to the next function or line. */
    bool is_return = tag & 1;
    struct place place = {NULL, address - is_return};
    struct time_span span = TIME_SPAN_ALL;
    if (tag >> 1 == KERNEL_DOMAIN)
        place =
            timeline_locate_kernel(reader->recording->timeline, place.offset, reader->time, &span);
    else if (tag >> 1 != NO_DOMAIN)
        place = address_space_locate(reader->space, place.offset, reader->time, &span);

    uint32_t image = place.image ? reader->first_image + place.image->id : 0;
    uint32_t id = location_table_add(reader->builder->locations,
                                     (struct location_key){place.offset, image, is_return});
    *cached = (struct cached_location){address, tag, id, span.from, span.last - span.from};
}

static inline uint32_t locate(struct stack_reader *reader, uint64_t address, uint32_t domain,
                              bool is_return)
{
    uint32_t tag = domain << 1 | is_return;
    uint64_t hash = (address + ((uint64_t)tag << 20)) * UINT64_C(0x9e3779b97f4a7c15);
    struct cached_location *cached = &reader->locations[hash >> (64 - LOCATION_CACHE_BITS)];
    if (UNLIKELY(cached->address != address || cached->tag != tag ||
                 reader->time - cached->from > cached->duration))
        fill_location(reader, cached, address, tag);
    return cached->id;
}

static uint32_t domain_of_mode(const struct stack_reader *reader, uint16_t cpumode)
{
    if (cpumode == PERF_RECORD_MISC_KERNEL)
        return KERNEL_DOMAIN;
    return cpumode == PERF_RECORD_MISC_USER ? reader->user_domain : NO_DOMAIN;
}

static uint32_t domain_of_mark(const struct stack_reader *reader, uint64_t mark)
{
    if (mark == PERF_CONTEXT_KERNEL)
        return KERNEL_DOMAIN;
    return mark == PERF_CONTEXT_USER ? reader->user_domain : NO_DOMAIN;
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
    uint32_t sampled_domain = domain_of_mode(reader, sample->cpumode);
    uint32_t domain = sampled_domain;
    bool is_return = false;
    for (uint32_t i = 0; i < sample->chain_size; i++) {
        uint64_t address = sample->chain[i];
        if (UNLIKELY(address >= PERF_CONTEXT_MAX)) {
            if (address == PERF_CONTEXT_USER && kernel_only)
                break;
            summary.has_user_part |= address == PERF_CONTEXT_USER;
            domain = domain_of_mark(reader, address);
            is_return = false;
            continue;
        }
        if (LIKELY(summary.addresses++ || domain != sampled_domain))
            *next++ = locate(reader, address, domain, is_return && address);
        is_return = true;
    }
    reader->keys->count = (size_t)(next - reader->keys->items);
    return summary;
}

static enum stack_status add_walk(struct stack_reader *reader, const struct unwind_result *walk,
                                  size_t first)
{
    vec_reserve(reader->keys, walk->depth);
    for (size_t i = first; i < walk->depth; i++)
        reader->keys->items[reader->keys->count++] = locate(
            reader, walk->frames[i].address, reader->user_domain, !walk->frames[i].interrupted);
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

uint32_t stack_reader_locate(struct stack_reader *reader, const struct perf_sample *sample,
                             const struct address_space *space)
{
    reader->space = space;
    reader->user_domain = space ? FIRST_SPACE + space->id : NO_DOMAIN;
    reader->time = sample->time;
    return locate(reader, sample->ip, domain_of_mode(reader, sample->cpumode), false);
}

void stack_reader_read(struct stack_reader *reader, const struct perf_sample *sample,
                       const struct address_space *space, struct u32s *keys)
{
    size_t start = keys->count;
    reader->keys = keys;
    vec_push(keys, STACK_WHOLE);
    vec_push(keys, stack_reader_locate(reader, sample, space));
    enum stack_status status = add_callers(reader, sample);
    keys->items[start] = status;
}
