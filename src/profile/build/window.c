#include "profile/build/window.h"

#include "profile/build/entry_set.h"

/* Each interner gives the ids of one of the sum's arrays. */
struct merger {
    struct profile *sum;
    struct interner functions, symbols, stacks, threads;
    struct entry_set entries;
    uint32_t **location_ids; /* for each piece, from its ids to the sum's */
};

struct origin {
    const struct profile *piece;
    const struct profile_location *location;
    uint32_t *id;
};

void profile_window_deinit(struct profile_window *window)
{
    vec_for_each (piece, &window->pieces)
        profile_destroy(piece->profile);
    vec_deinit(&window->pieces);
}

void profile_window_add(struct profile_window *window, struct window_piece piece)
{
    vec_push(&window->pieces, piece);
}

void profile_window_drop_before(struct profile_window *window, uint64_t time)
{
    struct window_piece *pieces = window->pieces.items;
    while (window->pieces.count > 1 && pieces->end <= time) {
        profile_destroy(pieces->profile);
        memmove(pieces, pieces + 1, --window->pieces.count * sizeof *pieces);
    }
}

static const char *share(struct merger *merger, const char *text)
{
    return text ? interner_share(&merger->sum->strings, text) : NULL;
}

static uint32_t add_function(struct merger *merger, struct profile_function function)
{
    function.name = share(merger, function.name);
    function.dso = share(merger, function.dso);
    const char *key[] = {function.name, function.dso};
    uint32_t id = interner_add(&merger->functions, key, sizeof key);
    if (id == merger->sum->functions.count) {
        function.bare_name = share(merger, function.bare_name);
        function.file = share(merger, function.file);
        vec_push(&merger->sum->functions, function);
    }
    return id;
}

/* The names in its `info` belong to the image. */
static uint32_t add_symbol(struct merger *merger, const struct profile *piece,
                           struct profile_symbol symbol)
{
    symbol.function = add_function(merger, piece->functions.items[symbol.function]);
    uint64_t key[] = {(uintptr_t)symbol.image, symbol.info.start, symbol.function};
    uint32_t id = interner_add(&merger->symbols, key, sizeof key);
    if (id == merger->sum->symbols.count)
        vec_push(&merger->sum->symbols, symbol);
    return id;
}

static void add_location(struct merger *merger, const struct origin *origin)
{
    const struct profile *piece = origin->piece;
    struct profile_location location = *origin->location;
    location.symbol = add_symbol(merger, piece, piece->symbols.items[location.symbol]);
    location.first_frame = (uint32_t)merger->sum->frames.count;
    for (uint32_t i = 0; i < location.frame_count; i++) {
        struct profile_frame frame = piece->frames.items[origin->location->first_frame + i];
        frame.function = add_function(merger, piece->functions.items[frame.function]);
        frame.file = share(merger, frame.file);
        vec_push(&merger->sum->frames, frame);
    }
    vec_push(&merger->sum->locations, location);
}

static int compare_origins(const void *a, const void *b)
{
    const struct profile_location *left = ((const struct origin *)a)->location;
    const struct profile_location *right = ((const struct origin *)b)->location;
    if (left->image != right->image)
        return COMPARE(left->image ? left->image->id + 1 : 0,
                       right->image ? right->image->id + 1 : 0);
    if (left->offset != right->offset)
        return COMPARE(left->offset, right->offset);
    return COMPARE(left->is_return, right->is_return);
}

static void merge_locations(struct merger *merger, const struct profile_window *window)
{
    AUTO_VEC VEC(struct origin) origins = {0};
    /* The newest come first, since they know the most names. */
    for (size_t i = window->pieces.count; i-- > 0;) {
        const struct profile *piece = window->pieces.items[i].profile;
        uint32_t *ids = merger->location_ids[i] = xcalloc(piece->locations.count, sizeof *ids);
        for (size_t id = 0; id < piece->locations.count; id++)
            vec_push(&origins, (struct origin){piece, &piece->locations.items[id], &ids[id]});
    }
    vec_sort(&origins, compare_origins);
    vec_for_each (origin, &origins) {
        if (origin == origins.items || compare_origins(origin - 1, origin) != 0)
            add_location(merger, origin);
        *origin->id = (uint32_t)merger->sum->locations.count - 1;
    }
}

static uint32_t add_thread(struct merger *merger, struct profile_thread thread)
{
    thread.comm = share(merger, thread.comm);
    thread.process_comm = share(merger, thread.process_comm);
    uint64_t key[] = {thread.pid, thread.tid, (uintptr_t)thread.comm};
    uint32_t id = interner_add(&merger->threads, key, sizeof key);
    if (id == merger->sum->threads.count)
        vec_push(&merger->sum->threads, thread);
    return id;
}

/* The key is the locations and then whether it is cut. The sum's stack points into it. */
static uint32_t add_stack(struct merger *merger, struct profile_stack stack,
                          const uint32_t *location_ids, struct u32s *key)
{
    key->count = 0;
    for (uint32_t i = 0; i < stack.depth; i++)
        vec_push(key, location_ids[stack.locations[i]]);
    vec_push(key, stack.cut);
    uint32_t id = interner_add(&merger->stacks, key->items, key->count * sizeof *key->items);
    stack.locations = (const void *)interner_key(&merger->stacks, id).data;
    stack.sampled = stack.locations[0];
    if (id == merger->sum->stacks.count)
        vec_push(&merger->sum->stacks, stack);
    return id;
}

static void merge_entries(struct merger *merger, const struct profile *piece,
                          const uint32_t *location_ids)
{
    AUTO_VEC struct u32s scratch = {0};
    vec_for_each (original, &piece->entries) {
        struct profile_entry entry = *original;
        entry.thread = add_thread(merger, piece->threads.items[entry.thread]);
        entry.stack = add_stack(merger, piece->stacks.items[entry.stack], location_ids, &scratch);
        entry_set_add(&merger->entries, &entry, 1, &(uint32_t){0});
    }
}

/* A stream's events keep their ids, and its count of lost samples runs on. */
static void merge_totals(struct merger *merger, const struct profile *piece)
{
    struct profile *sum = merger->sum;
    for (size_t id = 0; id < piece->events.count; id++) {
        const struct profile_event *event = &piece->events.items[id];
        if (id == sum->events.count)
            vec_push(&sum->events, (struct profile_event){.name = share(merger, event->name),
                                                          .attr = event->attr,
                                                          .has_stacks = event->has_stacks});
        sum->events.items[id].samples += event->samples;
        sum->events.items[id].period += event->period;
        sum->events.items[id].all_samples += event->all_samples;
        sum->events.items[id].all_period += event->all_period;
    }
    sum->quality.unnamed_samples += piece->quality.unnamed_samples;
    sum->quality.cut_stacks += piece->quality.cut_stacks;
    sum->quality.lost_samples = piece->quality.lost_samples;
    sum->quality.recovered = piece->quality.recovered;
    sum->first_time = sum->first_time ? sum->first_time : piece->first_time;
    sum->last_time = MAX(sum->last_time, piece->last_time);
}

struct profile *profile_window_sum(const struct profile_window *window)
{
    const struct profile *latest = vec_last(&window->pieces)->profile;
    struct profile *sum = xmalloc(sizeof *sum);
    *sum = (struct profile){.options = latest->options, .warnings = latest->warnings};
    vec_extend(&sum->recordings, latest->recordings.items, latest->recordings.count);

    AUTO_FREE uint32_t **location_ids = xcalloc(window->pieces.count, sizeof *location_ids);
    struct merger merger = {.sum = sum, .location_ids = location_ids};
    merge_locations(&merger, window);
    for (size_t i = 0; i < window->pieces.count; i++) {
        merge_totals(&merger, window->pieces.items[i].profile);
        merge_entries(&merger, window->pieces.items[i].profile, location_ids[i]);
        free(location_ids[i]);
    }
    arena_adopt(&sum->arena, &merger.stacks.arena);
    interner_deinit(&merger.functions);
    interner_deinit(&merger.symbols);
    interner_deinit(&merger.stacks);
    interner_deinit(&merger.threads);
    vec_move(&sum->entries, &merger.entries.entries);
    entry_set_deinit(&merger.entries);
    return sum;
}
