#include "image/summary.h"

#include "base/search.h"

struct summary_symbol {
    const struct image_symbol *shared; /* all but `start` and `size` */
    uint64_t start, size;
    uint64_t address_bias; /* from an offset to its address */
};

struct summary_place {
    uint64_t offset;
    uint32_t symbol;
    uint32_t frames; /* the id in `shared` of an array of `struct source_frame` */
};

struct summary {
    struct image image;
    const struct interner *shared;
    const char *missing_names_reason;
    struct summary_symbol *symbols;
    size_t place_count;
    struct summary_place places[];
};

static struct summary *summary_of(struct image *image)
{
    return CONTAINER_OF(image, struct summary, image);
}

static const struct summary_place *find_place(const struct summary *summary, uint64_t offset)
{
    size_t at = COUNT_LEADING(i, summary->place_count, summary->places[i].offset < offset);
    bool found = at < summary->place_count && summary->places[at].offset == offset;
    return found ? &summary->places[at] : NULL;
}

static void find_symbols(struct image *image, const uint64_t *offsets, size_t count,
                         struct image_symbol *symbols)
{
    const struct summary *summary = summary_of(image);
    for (size_t i = 0; i < count; i++) {
        const struct summary_place *place = find_place(summary, offsets[i]);
        if (!place)
            continue;
        const struct summary_symbol *symbol = &summary->symbols[place->symbol];
        symbols[i] = *symbol->shared;
        symbols[i].start = symbol->start;
        symbols[i].size = symbol->size;
    }
}

static void find_sources(struct image *image, const uint64_t *offsets, size_t count, unsigned jobs,
                         struct source_stack *stacks)
{
    const struct summary *summary = summary_of(image);
    for (size_t i = 0; i < count; i++) {
        const struct summary_place *place = find_place(summary, offsets[i]);
        if (!place)
            continue;
        struct bytes frames = interner_key(summary->shared, place->frames);
        stacks[i].frames = (const struct source_frame *)frames.data;
        stacks[i].count = (uint32_t)(frames.size / sizeof(struct source_frame));
    }
}

static uint64_t find_address(struct image *image, uint64_t offset)
{
    const struct summary *summary = summary_of(image);
    const struct summary_place *place = find_place(summary, offset);
    return offset + (place ? summary->symbols[place->symbol].address_bias : 0);
}

static const char *explain_missing_names(struct image *image)
{
    return summary_of(image)->missing_names_reason;
}

static void destroy(struct image *image)
{
    free(summary_of(image)->symbols);
    free(summary_of(image));
}

static const char *share_text(struct interner *shared, const char *text)
{
    return text ? interner_share(shared, text) : NULL;
}

/* Here and for frames, the padding is cleared because it is part of the key. */
static const struct image_symbol *share_symbol(struct interner *shared,
                                               const struct image_symbol *symbol)
{
    struct image_symbol key;
    memset(&key, 0, sizeof key);
    key.raw_name = share_text(shared, symbol->raw_name);
    key.name = symbol->name == symbol->raw_name ? key.raw_name : share_text(shared, symbol->name);
    key.tier = share_text(shared, symbol->tier);
    key.file = share_text(shared, symbol->file);
    key.line = symbol->line;
    uint32_t id = interner_add(shared, &key, sizeof key);
    return (const struct image_symbol *)interner_key(shared, id).data;
}

/* Neighbouring frames mostly name the same file, which is then looked up only once. */
struct frame_sharing {
    struct interner *shared;
    const char *file, *shared_file;
    VEC(struct source_frame) key;
};

static uint32_t share_frames(struct frame_sharing *sharing, struct source_stack stack)
{
    sharing->key.count = 0;
    vec_reserve(&sharing->key, 1); /* An empty key also needs an address. */
    for (const struct source_frame *frame = stack.frames; sharing->key.count < stack.count;
         frame++) {
        if (frame->file != sharing->file) {
            sharing->file = frame->file;
            sharing->shared_file = share_text(sharing->shared, frame->file);
        }
        struct source_frame *copy = vec_add(&sharing->key);
        copy->function = share_text(sharing->shared, frame->function);
        copy->file = sharing->shared_file;
        copy->line = frame->line;
    }
    return interner_add(sharing->shared, sharing->key.items,
                        stack.count * sizeof(struct source_frame));
}

static void add_symbols(struct summary *summary, struct image *image, const uint64_t *offsets,
                        struct interner *shared)
{
    AUTO_FREE struct image_symbol *found = xreallocarray(NULL, summary->place_count, sizeof *found);
    image_find_symbols(image, offsets, summary->place_count, found);
    VEC(struct summary_symbol) symbols = {0};
    for (size_t i = 0; i < summary->place_count; i++) {
        uint64_t bias = image_address(image, offsets[i]) - offsets[i];
        if (i == 0 || found[i].raw_name != found[i - 1].raw_name ||
            found[i].start != found[i - 1].start || bias != vec_last(&symbols)->address_bias)
            vec_push(&symbols, (struct summary_symbol){.shared = share_symbol(shared, &found[i]),
                                                       .start = found[i].start,
                                                       .size = found[i].size,
                                                       .address_bias = bias});
        summary->places[i].symbol = (uint32_t)symbols.count - 1;
    }
    summary->symbols = xreallocarray(symbols.items, symbols.count, sizeof *symbols.items);
}

static void add_sources(struct summary *summary, struct image *image, const uint64_t *offsets,
                        struct interner *shared)
{
    AUTO_FREE struct source_stack *found = xreallocarray(NULL, summary->place_count, sizeof *found);
    image_find_sources(image, offsets, summary->place_count, 1, found);
    struct frame_sharing sharing = {.shared = shared};
    for (size_t i = 0; i < summary->place_count; i++)
        summary->places[i].frames = share_frames(&sharing, found[i]);
    vec_deinit(&sharing.key);
}

struct image *image_summary_create(struct image *image, const uint64_t *offsets, size_t count,
                                   struct interner *shared)
{
    static const struct image_ops ops = {.destroy = destroy,
                                         .find_symbols = find_symbols,
                                         .find_sources = find_sources,
                                         .address = find_address,
                                         .explain_missing_names = explain_missing_names};
    struct summary *summary = xmalloc(sizeof *summary + count * sizeof *summary->places);
    *summary = (struct summary){
        .image = {.ops = &ops, .kind = image->kind, .path = image->path, .name = image->name},
        .shared = shared,
        .missing_names_reason = interner_share(shared, image_explain_missing_names(image)),
        .place_count = count};
    for (size_t i = 0; i < count; i++)
        summary->places[i].offset = offsets[i];
    add_symbols(summary, image, offsets, shared);
    add_sources(summary, image, offsets, shared);
    return &summary->image;
}
