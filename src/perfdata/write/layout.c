#include "perfdata/write/layout.h"

#include "base/file.h"
#include "perfdata/backup_table.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ATTR_ENTRY_SIZE = PERF_WRITTEN_ATTR_SIZE + sizeof(struct perf_section) };

struct file_header {
    uint64_t magic, size, attr_entry_size;
    struct perf_section attrs, data, event_types;
    uint64_t features[PERF_FEATURE_LIMIT / 64];
};

void file_layout_deinit(struct file_layout *file)
{
    out_deinit(&file->table);
}

static bool write_at(const struct file_layout *file, uint64_t offset, const void *data, size_t size)
{
    return lseek(file->fd, (off_t)offset, SEEK_SET) >= 0 && file_write_all(file->fd, data, size);
}

static void pad(struct out *out)
{
    out_repeat(out, 0, ALIGN_UP(out->size, 8) - out->size);
}

/* Appends the ids to `out`, whose start goes at `offset`, and the attr entries to `entries`. */
static void write_events(const struct perf_events *events, uint64_t offset, struct out *out,
                         struct out *entries)
{
    vec_for_each (event, events) {
        struct perf_section ids = {.offset = offset + out->size,
                                   .size = event->ids.count * sizeof(uint64_t)};
        out_bytes(out, event->ids.items, ids.size);
        perf_attr_write(&event->attr, entries);
        out_bytes(entries, &ids, sizeof ids);
    }
}

/* Appends the bodies to `out`, whose start goes at `offset`, and their sections to `table`. */
static void write_features(const struct feature_set *features, uint64_t offset, struct out *out,
                           struct out *table)
{
    for (uint32_t feature = 0; feature < PERF_FEATURE_WRITTEN_LIMIT; feature++) {
        if (!feature_set_has(features, feature))
            continue;
        const struct out *body = &features->bodies[feature];
        struct perf_section section = {.offset = offset + out->size, .size = body->size};
        out_bytes(table, &section, sizeof section);
        out_bytes(out, body->data, body->size);
    }
}

bool file_layout_start(struct file_layout *file, int fd, const struct perf_events *events,
                       const struct feature_set *features)
{
    *file = (struct file_layout){.fd = fd};
    CLEANUP(out_deinit) struct out start = {0};
    CLEANUP(out_deinit) struct out entries = {0};
    out_repeat(&start, 0, sizeof(struct file_header));
    write_events(events, 0, &start, &entries);
    file->attrs = (struct perf_section){.offset = start.size, .size = entries.size};
    out_bytes(&start, entries.data, entries.size);
    write_features(features, 0, &start, &file->table);
    pad(&start);
    out_bytes(&start, file->table.data, file->table.size);
    struct perf_backup_footer footer = {.features = features->present, .magic = PERF_BACKUP_MAGIC};
    out_bytes(&start, &footer, sizeof footer);
    file->data.offset = start.size;
    out_bytes(&start, file->table.data, file->table.size);

    struct file_header header = {
        .magic = PERF_FILE_MAGIC,
        .size = sizeof header,
        .attr_entry_size = ATTR_ENTRY_SIZE,
        .attrs = file->attrs,
        .data = file->data,
        .features = {features->present},
    };
    memcpy(start.data, &header, sizeof header);
    file->size = start.size;
    return write_at(file, 0, start.data, start.size);
}

static uint64_t data_end(const struct file_layout *file)
{
    return file->data.offset + file->data.size;
}

static bool add_to_data(struct file_layout *file, size_t size)
{
    file->data.size += size;
    file->size = data_end(file) + file->table.size;
    return write_at(file, offsetof(struct file_header, data), &file->data, sizeof file->data);
}

/*
 * After a failed write of `records` at the end of the data, keeps those that are whole and leave
 * room for the feature table. That needs no new disk space, since the previous table was there.
 * Always returns false.
 */
static bool recover_from_failed_write(struct file_layout *file, struct bytes records)
{
    int cause = errno;
    struct stat status;
    uint64_t needed = data_end(file) + file->table.size;
    bool has_room = fstat(file->fd, &status) == 0 && (uint64_t)status.st_size > needed;
    records.size = has_room ? MIN(records.size, (uint64_t)status.st_size - needed) : 0;
    if (add_to_data(file, perf_whole_records(records, false)) &&
        write_at(file, data_end(file), file->table.data, file->table.size))
        (void)!ftruncate(file->fd, (off_t)file->size);
    errno = cause;
    return false;
}

bool file_layout_append(struct file_layout *file, struct out *records)
{
    size_t size = records->size;
    out_bytes(records, file->table.data, file->table.size);
    if (!write_at(file, data_end(file), records->data, records->size))
        return recover_from_failed_write(
            file, (struct bytes){.data = (const uint8_t *)records->data, .size = size});
    return add_to_data(file, size);
}

/* The features are written again in their usual place, now complete. So are the ids if they grew.
 */
bool file_layout_finish(struct file_layout *file, const struct perf_events *events,
                        const struct feature_set *features)
{
    CLEANUP(out_deinit) struct out end = {0};
    CLEANUP(out_deinit) struct out table = {0};
    CLEANUP(out_deinit) struct out entries = {0};
    out_repeat(&end, 0, __builtin_popcountll(features->present) * sizeof(struct perf_section));
    size_t id_count = 0;
    vec_for_each (event, events)
        id_count += event->ids.count;
    if (sizeof(struct file_header) + id_count * sizeof(uint64_t) != file->attrs.offset)
        write_events(events, data_end(file), &end, &entries);
    write_features(features, data_end(file), &end, &table);
    memcpy(end.data, table.data, table.size);
    if (!write_at(file, data_end(file), end.data, end.size))
        return recover_from_failed_write(file, (struct bytes){0});
    file->size = data_end(file) + end.size;

    uint64_t finished = 1;
    uint64_t footer_offset = file->data.offset - sizeof(struct perf_backup_footer);
    return write_at(file, file->attrs.offset, entries.data, MIN(entries.size, file->attrs.size)) &&
           write_at(file, offsetof(struct file_header, features), &features->present,
                    sizeof features->present) &&
           write_at(file, footer_offset + offsetof(struct perf_backup_footer, finished), &finished,
                    sizeof finished);
}

static void write_record_header(struct out *out, uint32_t type, size_t body_size)
{
    struct perf_event_header header = {
        .type = type,
        .size = (uint16_t)ALIGN_UP(sizeof header + body_size, 8),
    };
    out_bytes(out, &header, sizeof header);
}

static bool fits_in_record(const struct out *body)
{
    return body->size <= PERF_RECORD_MAX_SIZE - PERF_RECORD_HEADER_SIZE - sizeof(uint64_t);
}

static void write_feature_record(struct out *out, uint32_t feature, const struct out *body)
{
    write_record_header(out, PERF_TYPE_FEATURE, sizeof(uint64_t) + body->size);
    out_u64(out, feature);
    out_bytes(out, body->data, body->size);
    pad(out);
}

static void write_name_record(struct out *out, const struct perf_event *event)
{
    size_t length = strnlen(event->name, PATH_MAX);
    write_record_header(out, PERF_TYPE_EVENT_UPDATE, 2 * sizeof(uint64_t) + length + 1);
    out_u64(out, PERF_UPDATE_NAME);
    out_u64(out, event->ids.items[0]);
    out_bytes(out, event->name, length);
    out_char(out, '\0');
    pad(out);
}

static void write_tracing_record(struct out *out, const struct out *body)
{
    write_record_header(out, PERF_TYPE_TRACING_DATA, sizeof(uint32_t));
    out_u32(out, (uint32_t)ALIGN_UP(body->size, 8));
    pad(out);
    out_bytes(out, body->data, body->size);
    pad(out);
}

void pipe_layout_start(const struct perf_events *events, const struct feature_set *features,
                       struct out *out)
{
    out_u64(out, PERF_FILE_MAGIC);
    out_u64(out, PERF_PIPE_HEADER_SIZE);
    vec_for_each (event, events) {
        size_t ids_size = MIN(event->ids.count, (size_t)PIPE_MAX_IDS) * sizeof(uint64_t);
        write_record_header(out, PERF_TYPE_ATTR, PERF_WRITTEN_ATTR_SIZE + ids_size);
        perf_attr_write(&event->attr, out);
        out_bytes(out, event->ids.items, ids_size);
    }
    for (uint32_t feature = PERF_FEATURE_HOSTNAME; feature < PERF_FEATURE_WRITTEN_LIMIT; feature++)
        if (feature_set_has(features, feature) && fits_in_record(&features->bodies[feature]))
            write_feature_record(out, feature, &features->bodies[feature]);
    /* No end mark follows: its number differs between versions of perf, and none needs it. */
    if (feature_set_has(features, PERF_FEATURE_TRACING_DATA))
        write_tracing_record(out, &features->bodies[PERF_FEATURE_TRACING_DATA]);
    /* `perf stat report` skips the features of a pipe, and a long list of names does not fit. */
    if (feature_set_has(features, PERF_FEATURE_STAT) ||
        !fits_in_record(&features->bodies[PERF_FEATURE_EVENT_DESC]))
        vec_for_each (event, events)
            if (event->ids.count)
                write_name_record(out, event);
}
