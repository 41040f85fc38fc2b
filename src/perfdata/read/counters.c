/* Samples with PERF_SAMPLE_READ carry running totals, so each depends on the one before it. */
#include "perfdata/read/reader_state.h"

static void note_value(struct perf_reader *reader, const struct perf_sample *sample, uint64_t id,
                       uint64_t value)
{
    const struct perf_events *events = &reader->info.events;
    const uint64_t *event = map_find(&events->by_id, id);
    if (!event) {
        reader_damaged(reader, "counter values with an unknown event id were skipped");
        return;
    }
    /* An id belongs to one ring, whose records are in order. Inherited counters are per thread. */
    uint64_t key = events->items[*event].attr.inherit ? hash_mix(id, sample->tid) : id;
    uint64_t *last = map_insert(&reader->counter_values, key, NULL);
    uint64_t delta = value >= *last ? value - *last : value; /* A lower total means a reset. */
    *last = value;
    if (delta)
        vec_push(&reader->deltas,
                 (struct counter_delta){.period = delta, .event = (uint32_t)*event});
}

void counters_note_sample(struct perf_reader *reader, const uint8_t *record)
{
    const struct perf_events *events = &reader->info.events;
    struct perf_sample sample;
    if (!perf_sample_decode(events, record, &sample) || !sample.counters.size)
        return;
    uint64_t format = events->items[sample.event].attr.read_format;
    if (!(format & PERF_FORMAT_ID))
        return;
    *map_insert(&reader->first_delta, (uintptr_t)record, NULL) = reader->deltas.count;

    struct cursor cursor = cursor_make(sample.counters.data, sample.counters.size, events->swap);
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t first_word = cursor_u64(&cursor);
    cursor_take_array(&cursor, __builtin_popcountll(times), 8);
    if (!(format & PERF_FORMAT_GROUP))
        note_value(reader, &sample, cursor_u64(&cursor), first_word);
    for (uint64_t i = 0; format & PERF_FORMAT_GROUP && i < first_word; i++) {
        uint64_t value = cursor_u64(&cursor);
        note_value(reader, &sample, cursor_u64(&cursor), value);
        if (format & PERF_FORMAT_LOST)
            cursor_u64(&cursor);
    }
    vec_push(&reader->deltas, (struct counter_delta){0});
}
