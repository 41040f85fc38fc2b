#include "record/jit/notes.h"

#include "jit/embed.h"

enum { PAGE_SHIFT = 10 };

void jit_notes_deinit(struct jit_notes *notes)
{
    vec_deinit(&notes->notes);
    map_deinit(&notes->by_address);
    map_deinit(&notes->last_in_page);
    vec_deinit(&notes->waiting);
    map_deinit(&notes->embedded_entries);
    map_deinit(&notes->embedded_functions);
}

static void wait_for_visit(struct jit_notes *notes, struct jit_note *note, uint64_t from)
{
    if (!note->waiting)
        vec_push(&notes->waiting, (uint32_t)(note - notes->notes.items));
    note->unvisited_from = note->waiting ? MIN(note->unvisited_from, from) : from;
    note->waiting = true;
}

bool jit_notes_add(struct jit_notes *notes, uint64_t address, uint64_t time)
{
    bool added;
    uint64_t *number = map_insert(&notes->by_address, address, &added);
    if (added) {
        uint64_t *last = map_insert(&notes->last_in_page, address >> PAGE_SHIFT, NULL);
        vec_push(&notes->notes, (struct jit_note){.address = address,
                                                  .sampled = {.from = time, .last = time},
                                                  .certain = true,
                                                  .previous_in_page = (uint32_t)*last});
        *number = *last = notes->notes.count;
    }
    struct jit_note *note = &notes->notes.items[*number - 1];
    note->sampled = (struct time_span){.from = MIN(note->sampled.from, time),
                                       .last = MAX(note->sampled.last, time)};
    wait_for_visit(notes, note, time);
    return added;
}

static void revisit_note(struct jit_notes *notes, struct jit_note *note,
                         const struct range_entry *entry, bool timed)
{
    if (note->address - entry->start >= entry->size)
        return;
    if (!note->certain)
        wait_for_visit(notes, note, note->sampled.from);
    else if (timed && entry->time <= note->sampled.last)
        wait_for_visit(notes, note, MAX(entry->time, note->sampled.from));
}

void jit_notes_revisit(struct jit_notes *notes, const struct range_entry *entry, bool timed)
{
    uint64_t first = entry->start >> PAGE_SHIFT;
    uint64_t pages = ((entry->start + entry->size - 1) >> PAGE_SHIFT) - first + 1;
    if (pages > notes->notes.count) {
        vec_for_each (note, &notes->notes)
            revisit_note(notes, note, entry, timed);
        return;
    }
    for (uint64_t page = first; page < first + pages; page++) {
        const uint64_t *last = map_find(&notes->last_in_page, page);
        for (uint64_t number = last ? *last : 0; number;) {
            struct jit_note *note = &notes->notes.items[number - 1];
            revisit_note(notes, note, entry, timed);
            number = note->previous_in_page;
        }
    }
}

/* What one payload is to hold. */
struct parcel {
    struct image *image;
    struct u32s functions;
    struct jit_embedded_placements placements;
};

struct packing {
    struct jit_notes *notes;
    const struct address_space *space;
    VEC(struct parcel) parcels;
};

static struct parcel *parcel_for(struct packing *packing, struct image *image)
{
    vec_for_each (parcel, &packing->parcels)
        if (parcel->image == image)
            return parcel;
    vec_push(&packing->parcels, (struct parcel){image});
    return vec_last(&packing->parcels);
}

static void pack_entry(void *context, enum jit_layer layer, const struct range_entry *entry)
{
    struct packing *packing = context;
    const struct address_space *space = packing->space;
    uint64_t order = (uint64_t)(entry - space->jit.layers[layer].entries.items);
    bool added;
    map_insert(&packing->notes->embedded_entries, order * JIT_LAYER_COUNT + layer, &added);
    if (!added)
        return;
    struct parcel *parcel = parcel_for(packing, entry->owner);
    uint32_t function = (uint32_t)entry->value;
    vec_push(&parcel->placements,
             (struct jit_embedded_placement){.pid = space->pid,
                                             .space_time = space->start_time,
                                             .layer = layer,
                                             .order = order,
                                             .placement = {.image = parcel->image,
                                                           .function = function,
                                                           .address = entry->start,
                                                           .size = (uint32_t)entry->size,
                                                           .time = entry->time}});
    map_insert(&packing->notes->embedded_functions, (uint64_t)parcel->image->id << 32 | function,
               &added);
    if (added && function != JIT_NO_FUNCTION)
        vec_push(&parcel->functions, function);
}

static void write_parcel(const struct parcel *parcel, struct perf_writer *writer)
{
    CLEANUP(out_deinit) struct out payload = {0};
    jit_embed(parcel->image, &parcel->functions, &parcel->placements, &payload);
    perf_writer_add_embedded(
        writer, EMBEDDED_JIT,
        (struct bytes){.data = (const uint8_t *)payload.data, .size = payload.size});
}

void jit_notes_embed(struct jit_notes *notes, const struct address_space *space,
                     struct perf_writer *writer)
{
    struct packing packing = {notes, space};
    vec_for_each (index, &notes->waiting) {
        struct jit_note *note = &notes->notes.items[*index];
        struct time_span times = {.from = note->unvisited_from, .last = note->sampled.last};
        bool certain = jit_index_visit(&space->jit, note->address, times, pack_entry, &packing);
        note->certain = certain && (note->certain || times.from == note->sampled.from);
        note->waiting = false;
    }
    notes->waiting.count = 0;
    vec_for_each (parcel, &packing.parcels) {
        write_parcel(parcel, writer);
        vec_deinit(&parcel->functions);
        vec_deinit(&parcel->placements);
    }
    vec_deinit(&packing.parcels);
}

void jit_embed_line_bias(struct image *image, struct perf_writer *writer)
{
    write_parcel(&(struct parcel){image}, writer);
}
