#include "perfdata/events.h"

void perf_events_deinit(struct perf_events *events)
{
    vec_for_each (event, events) {
        free(event->name);
        vec_deinit(&event->ids);
    }
    vec_deinit(events);
    map_deinit(&events->by_id);
}

/*
 * If the event has the field, returns its offset `*next` and advances that by a word. Otherwise
 * returns 0.
 */
static uint8_t place(uint64_t present, uint8_t *next)
{
    if (!present)
        return 0;
    *next += 8;
    return *next - 8;
}

static void lay_out_sample(uint64_t type, struct perf_layout *layout)
{
    uint8_t next = PERF_RECORD_HEADER_SIZE;
    uint8_t identifier = place(type & PERF_SAMPLE_IDENTIFIER, &next);
    layout->ip = place(type & PERF_SAMPLE_IP, &next);
    layout->tid = place(type & PERF_SAMPLE_TID, &next);
    layout->time = place(type & PERF_SAMPLE_TIME, &next);
    layout->addr = place(type & PERF_SAMPLE_ADDR, &next);
    uint8_t id = place(type & PERF_SAMPLE_ID, &next);
    place(type & PERF_SAMPLE_STREAM_ID, &next);
    layout->cpu = place(type & PERF_SAMPLE_CPU, &next);
    layout->period = place(type & PERF_SAMPLE_PERIOD, &next);
    layout->id = identifier ? identifier : id;
    layout->fixed_size = next;
}

static void lay_out_trailer(uint64_t type, struct perf_layout *layout)
{
    uint8_t next = 8;
    uint8_t identifier = place(type & PERF_SAMPLE_IDENTIFIER, &next);
    layout->trailer_cpu = place(type & PERF_SAMPLE_CPU, &next);
    place(type & PERF_SAMPLE_STREAM_ID, &next);
    uint8_t id = place(type & PERF_SAMPLE_ID, &next);
    layout->trailer_time = place(type & PERF_SAMPLE_TIME, &next);
    layout->trailer_tid = place(type & PERF_SAMPLE_TID, &next);
    layout->trailer_id = identifier ? identifier : id;
    layout->trailer_size = next - 8;
}

uint32_t perf_events_add(struct perf_events *events, const struct perf_event_attr *attr,
                         const char *name)
{
    struct perf_event event = {
        .attr = *attr,
        .name = name ? xstrdup(name) : perf_attr_name(attr),
        .leader = (uint32_t)events->count,
    };
    lay_out_sample(attr->sample_type, &event.layout);
    if (attr->sample_id_all)
        lay_out_trailer(attr->sample_type, &event.layout);
    vec_push(events, event);
    return event.leader;
}

void perf_events_add_id(struct perf_events *events, uint32_t event, uint64_t id)
{
    bool added;
    uint64_t *owner = map_insert(&events->by_id, id, &added);
    if (added || *owner != event)
        vec_push(&events->items[event].ids, id);
    *owner = event;
}

void perf_events_rename(struct perf_events *events, uint32_t event, const char *name)
{
    char *copy = xstrdup(name);
    free(events->items[event].name);
    events->items[event].name = copy;
}

const struct perf_event *perf_events_find(const struct perf_events *events, const uint8_t *record,
                                          struct perf_event_header header)
{
    if (events->count <= 1)
        return events->count ? events->items : NULL;
    /* All events keep their id in one place, or no reader could tell them apart. */
    const struct perf_event *first = events->items;
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    size_t place_of_id = is_sample ? first->layout.id : first->layout.trailer_id;
    if (!place_of_id || place_of_id + 8 > header.size)
        return first;
    uint64_t id =
        perf_load_u64(record + (is_sample ? place_of_id : header.size - place_of_id), events->swap);
    const uint64_t *index = id ? map_find(&events->by_id, id) : NULL;
    if (index)
        return &events->items[*index];
    return is_sample && id ? NULL : first;
}

static uint8_t reverse_bits(uint8_t byte)
{
    uint8_t reversed = 0;
    for (int bit = 0; bit < 8; bit++)
        reversed |= (byte >> bit & 1) << (7 - bit);
    return reversed;
}

static void swap_attr(uint8_t *attr, size_t size)
{
    enum { FLAGS_OFFSET = 40 };
    static const uint8_t widths[] = {4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8, 8, 4, 4, 8, 4, 2, 2, 4, 4};
    for (size_t field = 0, at = 0; at < size; field++) {
        size_t width = field < sizeof widths ? widths[field] : 8;
        uint8_t old[8];
        memcpy(old, attr + at, width);
        /* In the other byte order, the bits of each byte are reversed, and the bytes keep their
         * order. */
        for (size_t i = 0; i < width; i++)
            attr[at + i] = at == FLAGS_OFFSET ? reverse_bits(old[i]) : old[width - 1 - i];
        at += width;
    }
}

struct perf_event_attr perf_attr_decode(struct bytes stored, bool swap)
{
    struct perf_event_attr attr = {0};
    memcpy(&attr, stored.data, MIN(stored.size, sizeof attr));
    if (swap)
        swap_attr((uint8_t *)&attr, sizeof attr);
    return attr;
}
