#include "stat/recording.h"

#include "os/cpu_list.h"

/* All threads must fit in one record, which has a count and then an id and a name for each. */
enum { MAX_THREADS = (PERF_RECORD_MAX_SIZE - PERF_RECORD_HEADER_SIZE - 8) / (8 + 16) };

const enum aggregation STORED_AGGREGATIONS[] = {BY_CPU,  BY_NOTHING, BY_SOCKET,  BY_DIE,
                                                BY_CORE, BY_THREAD,  BY_NOTHING, BY_NODE};

/* Adds a record with this body, which is emptied. False if it does not fit in one. */
static bool add_record(struct recording_writer *writer, uint32_t type, struct out *body)
{
    out_repeat(body, 0, ALIGN_UP(body->size, 8) - body->size);
    size_t size = PERF_RECORD_HEADER_SIZE + body->size;
    CLEANUP(out_deinit) struct out record = {0};
    struct perf_event_header header = {.type = type, .size = (uint16_t)size};
    out_bytes(&record, &header, sizeof header);
    out_bytes(&record, body->data, body->size);
    body->size = 0;
    if (size <= PERF_RECORD_MAX_SIZE)
        perf_writer_add(writer->file, record.data, record.size);
    return size <= PERF_RECORD_MAX_SIZE;
}

static void encode_cpus(struct out *body, const struct u32s *cpus)
{
    out_u16(body, CPU_MAP_LIST);
    out_u16(body, (uint16_t)MAX(cpus->count, 1));
    vec_for_each (cpu, cpus)
        out_u16(body, (uint16_t)*cpu);
    if (!cpus->count)
        out_u16(body, UINT16_MAX);
}

static void begin_update(struct out *body, uint64_t kind, uint64_t id)
{
    out_u64(body, kind);
    out_u64(body, id);
}

/* `cpus` are those on which the event has counters. */
static void describe_event(struct recording_writer *writer, const struct counts *counts,
                           size_t index, const struct u32s *cpus)
{
    const struct event *event = &counts->events->items[index];
    uint64_t id = writer->events.items[index].ids.items[0];
    CLEANUP(out_deinit) struct out body = {0};
    if (event->unit) {
        begin_update(&body, PERF_UPDATE_UNIT, id);
        out_cstring(&body, event->unit);
        add_record(writer, PERF_TYPE_EVENT_UPDATE, &body);
    }
    if (event->scale != 1) {
        begin_update(&body, PERF_UPDATE_SCALE, id);
        out_bytes(&body, &event->scale, sizeof event->scale);
        add_record(writer, PERF_TYPE_EVENT_UPDATE, &body);
    }
    if (cpus->count != counts->cpus.count) {
        begin_update(&body, PERF_UPDATE_CPUS, id);
        encode_cpus(&body, cpus);
        add_record(writer, PERF_TYPE_EVENT_UPDATE, &body);
    }
}

/* An event's counters follow one another, by CPU and then by thread. */
static void describe_events(struct recording_writer *writer, const struct counts *counts)
{
    AUTO_VEC struct u32s cpus = {0};
    vec_for_each (counter, &counts->counters) {
        if (counter->cpu >= 0 && !cpu_list_has(&cpus, (uint32_t)counter->cpu))
            vec_push(&cpus, (uint32_t)counter->cpu);
        if (counter == vec_last(&counts->counters) || counter[1].event != counter->event) {
            describe_event(writer, counts, counter->event, &cpus);
            cpus.count = 0;
        }
    }
}

static bool describe_target(struct recording_writer *writer, const struct counts *counts,
                            struct error *error)
{
    CLEANUP(out_deinit) struct out body = {0};
    out_u64(&body, counts->threads.count);
    vec_for_each (thread, &counts->threads) {
        out_u64(&body, (uint64_t)(int64_t)thread->tid);
        out_bytes(&body, thread->name, sizeof thread->name);
    }
    add_record(writer, PERF_TYPE_THREAD_MAP, &body);
    encode_cpus(&body, &counts->cpus);
    return add_record(writer, PERF_TYPE_CPU_MAP, &body) ||
           error_set(error, "perf.data cannot hold the counts of %zu CPUs", counts->cpus.count);
}

static void describe_settings(struct recording_writer *writer,
                              const struct recording_settings *settings)
{
    uint64_t mode = 0;
    while (STORED_AGGREGATIONS[mode] != settings->aggregation)
        mode++;
    const uint64_t pairs[][2] = {{SETTING_AGGREGATION, mode},
                                 {SETTING_INTERVAL, settings->interval_ms},
                                 {SETTING_SCALE, !settings->unscaled}};
    CLEANUP(out_deinit) struct out body = {0};
    out_u64(&body, ARRAY_SIZE(pairs));
    out_bytes(&body, pairs, sizeof pairs);
    add_record(writer, PERF_TYPE_STAT_CONFIG, &body);
}

bool recording_writer_init(struct recording_writer *writer, const char *path,
                           char *const *command_line, const struct counts *counts,
                           const struct recording_settings *settings, struct error *error)
{
    *writer = (struct recording_writer){0};
    if (counts->threads.count > MAX_THREADS)
        return error_set(error, "a recording holds the counts of at most %d threads, not %zu",
                         MAX_THREADS, counts->threads.count);
    vec_for_each (event, counts->events) {
        uint32_t index = perf_events_add(&writer->events, &event->attr, event->name);
        writer->events.items[index].leader = event->leader;
    }
    vec_for_each (counter, &counts->counters)
        perf_events_add_id(&writer->events, counter->event, counter->id);
    struct perf_writer_options options = {
        .path = path, .command_line = command_line, .is_stat = true};
    writer->file = perf_writer_create(&options, &writer->events, error);
    if (!writer->file)
        return false;
    describe_events(writer, counts);
    if (!describe_target(writer, counts, error))
        return false;
    describe_settings(writer, settings);
    return perf_writer_flush(writer->file, error);
}

void recording_writer_deinit(struct recording_writer *writer)
{
    perf_writer_destroy(writer->file);
    perf_events_deinit(&writer->events);
    *writer = (struct recording_writer){0};
}

bool recording_writer_add(struct recording_writer *writer, const struct counts *counts,
                          bool is_interval, struct error *error)
{
    CLEANUP(out_deinit) struct out body = {0};
    vec_for_each (counter, &counts->counters) {
        /* The format marks an unsupported event by having no counts for it. */
        if (counts->events->items[counter->event].unsupported)
            continue;
        out_u64(&body, counter->id);
        out_u32(&body, (uint32_t)counter->cpu);
        out_u32(&body, counter->thread);
        out_u64(&body, counter->total.value);
        out_u64(&body, counter->total.enabled);
        out_u64(&body, counter->total.running);
        add_record(writer, PERF_TYPE_STAT, &body);
    }
    out_u64(&body, is_interval ? ROUND_INTERVAL : ROUND_FINAL);
    out_u64(&body, is_interval ? counts->time_ns : counts->elapsed_ns);
    add_record(writer, PERF_TYPE_STAT_ROUND, &body);
    return perf_writer_flush(writer->file, error);
}

bool recording_writer_finish(struct recording_writer *writer, struct error *error)
{
    return perf_writer_finish(writer->file, 0, 0, error);
}
