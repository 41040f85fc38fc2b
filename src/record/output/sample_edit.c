#include "record/output/sample_edit.h"

/* The fields that may follow the stack; each is one word. */
#define LATE_FIELDS                                                                                \
    (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |                       \
     PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |                        \
     PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)

/* Where the parts of a sample begin. */
struct layout {
    const uint8_t *regs;  /* at the ABI word */
    const uint8_t *stack; /* at its size word */
    const uint8_t *late;
    const uint8_t *end;
};

static struct layout find_layout(const struct perf_event_attr *attr,
                                 const struct perf_sample *sample)
{
    struct layout layout = {.end = sample->record + record_size(sample->record)};
    layout.late = layout.end - 8 * __builtin_popcountll(attr->sample_type & LATE_FIELDS);
    if (sample->regs_abi == PERF_SAMPLE_REGS_ABI_NONE) {
        /* A kernel thread: the ABI and the size are both 0, and nothing follows either. */
        layout.stack = layout.late - 8;
        layout.regs = layout.stack - 8;
    } else {
        layout.regs = (const uint8_t *)(sample->regs - 1);
        layout.stack =
            (const uint8_t *)(sample->regs + __builtin_popcountll(attr->sample_regs_user));
    }
    return layout;
}

static void append_range(struct out *out, const uint8_t *from, const uint8_t *to)
{
    out_bytes(out, from, (size_t)(to - from));
}

static void set_size(struct out *out, size_t start)
{
    ((struct perf_event_header *)(out->data + start))->size = (uint16_t)(out->size - start);
}

void sample_append_trimmed(struct out *out, const struct perf_event_attr *attr,
                           const struct perf_sample *sample)
{
    struct layout layout = find_layout(attr, sample);
    size_t start = out->size;
    size_t kept = ALIGN_UP(sample->stack.size, 8);
    append_range(out, sample->record, layout.stack);
    out_u64(out, kept);
    if (kept) {
        out_bytes(out, sample->stack.data, kept);
        out_u64(out, sample->stack.size);
    }
    append_range(out, layout.late, layout.end);
    set_size(out, start);
}

size_t sample_chain_room(const struct perf_event_attr *attr, const struct perf_sample *sample)
{
    struct layout layout = find_layout(attr, sample);
    size_t rest = record_size(sample->record) - (size_t)(layout.late - layout.regs);
    return (UINT16_MAX - rest) / 8 + sample->chain_size;
}

void sample_append_with_chain(struct out *out, const struct perf_event_attr *attr,
                              const struct perf_sample *sample, const uint64_t *chain,
                              size_t chain_size)
{
    struct layout layout = find_layout(attr, sample);
    size_t start = out->size;
    append_range(out, sample->record, (const uint8_t *)(sample->chain - 1));
    out_u64(out, chain_size);
    out_bytes(out, chain, chain_size * sizeof *chain);
    append_range(out, (const uint8_t *)(sample->chain + sample->chain_size), layout.regs);
    append_range(out, layout.late, layout.end);
    set_size(out, start);
}
