#include "perfdata/write/writer.h"

#include "base/file.h"
#include "perfdata/write/destination.h"
#include "perfdata/write/layout.h"

#include <endian.h>
#include <errno.h>
#include <unistd.h>
#include <zstd.h>

enum {
    FLUSH_SIZE = 1 << 20,
    COMPRESS_SIZE = 256 * 1024, /* the most that is compressed in one go */
    /* The buffer size that perf needs to decompress one record. */
    INFLATED_LIMIT = 2 * COMPRESS_SIZE + 4096,
};

struct perf_writer {
    const struct perf_events *events;
    char *name;
    int fd;
    bool owns_fd, is_file;
    int write_errno;
    struct file_layout file;
    uint64_t piped_size;
    struct feature_set features;
    struct out file_ids;

    struct out ready; /* records as they will be stored */
    ZSTD_CCtx *zstd;  /* NULL without compression */
    struct out plain; /* records that wait to be compressed */

    size_t *ids_written; /* for each event */
    size_t event_count, id_count;
};

static void compress_piece(struct perf_writer *writer, const void *data, size_t size)
{
    enum { ROOM = PERF_RECORD_MAX_SIZE - PERF_RECORD_HEADER_SIZE };
    ZSTD_inBuffer input = {data, size, 0};
    for (size_t left = 1; left;) {
        char *record = out_reserve(&writer->ready, PERF_RECORD_MAX_SIZE);
        ZSTD_outBuffer output = {record + PERF_RECORD_HEADER_SIZE, ROOM, 0};
        left = ZSTD_compressStream2(writer->zstd, &output, &input, ZSTD_e_flush);
        if (ZSTD_isError(left)) {
            writer->write_errno = ENOMEM;
            return;
        }
        struct perf_event_header header = {.type = PERF_TYPE_COMPRESSED,
                                           .size = (uint16_t)(sizeof header + output.pos)};
        memcpy(record, &header, sizeof header);
        writer->ready.size += output.pos ? header.size : 0;
    }
}

static void compress_waiting(struct perf_writer *writer)
{
    struct out *plain = &writer->plain;
    for (size_t at = 0; at < plain->size; at += COMPRESS_SIZE)
        compress_piece(writer, plain->data + at, MIN(plain->size - at, (size_t)COMPRESS_SIZE));
    plain->size = 0;
}

static void write_ready(struct perf_writer *writer)
{
    struct out *ready = &writer->ready;
    if (ready->size && !writer->write_errno) {
        if (!(writer->is_file ? file_layout_append(&writer->file, ready)
                              : file_write_all(writer->fd, ready->data, ready->size)))
            writer->write_errno = errno;
        writer->piped_size += ready->size;
    }
    ready->size = 0;
}

/* Where new records go. */
static struct out *input_buffer(struct perf_writer *writer)
{
    return writer->zstd ? &writer->plain : &writer->ready;
}

static void drain_if_full(struct perf_writer *writer)
{
    if (writer->plain.size >= COMPRESS_SIZE - PERF_RECORD_MAX_SIZE)
        compress_waiting(writer);
    if (writer->ready.size >= FLUSH_SIZE)
        write_ready(writer);
}

/* Ids that came after the header go into the stream, so that neither a pipe nor a kill loses them.
 */
static void add_new_ids(struct perf_writer *writer)
{
    enum { IDS_PER_RECORD = 4096 };
    writer->id_count = writer->events->by_id.count;
    for (size_t event = 0; event < writer->event_count; event++) {
        const struct u64s *ids = &writer->events->items[event].ids;
        for (size_t *done = &writer->ids_written[event]; *done < ids->count;) {
            CLEANUP(out_deinit) struct out payload = {0};
            out_u64(&payload, htole64(event));
            for (size_t end = MIN(ids->count, *done + IDS_PER_RECORD); *done < end; ++*done)
                out_u64(&payload, htole64(ids->items[*done]));
            embedded_encode(EMBEDDED_IDS,
                            (struct bytes){.data = (uint8_t *)payload.data, .size = payload.size},
                            input_buffer(writer));
        }
    }
}

static void describe(struct perf_writer *writer, const struct perf_writer_options *options)
{
    struct feature_set *features = &writer->features;
    if (options->copy_of) {
        feature_set_copy(features, options->copy_of);
    } else {
        feature_set_describe_machine(features, options->is_stat);
        feature_set_describe_sources(features, writer->events);
        if (options->command_line)
            feature_set_describe_command(features, options->command_line);
    }
    feature_set_describe_events(features, writer->events);
    if (options->is_stat)
        feature_set_start(features, PERF_FEATURE_STAT);
    if (options->zstd_level) {
        enum { VERSION = 0, ZSTD = 1, UNKNOWN_RATIO = 1 };
        uint32_t body[] = {VERSION, ZSTD, options->zstd_level, UNKNOWN_RATIO, INFLATED_LIMIT};
        out_bytes(feature_set_start(features, PERF_FEATURE_COMPRESSED), body, sizeof body);
    }
}

static bool open_output(struct perf_writer *writer, const struct perf_writer_options *options,
                        struct error *error)
{
    if (!options->path) {
        writer->fd = options->fd;
        writer->name = xstrdup("the pipe");
    } else if (str_equal(options->path, "-")) {
        writer->fd = STDOUT_FILENO;
        writer->name = xstrdup("standard output");
    } else {
        writer->fd = destination_open(options->path, &writer->is_file, error);
        writer->owns_fd = writer->fd >= 0;
        writer->name = xstrdup(options->path);
        if (writer->fd < 0)
            return false;
    }
    return !isatty(writer->fd) ||
           error_set(error, "%s is a terminal; send the recording to a file or a pipe",
                     writer->name);
}

static bool start(struct perf_writer *writer, const struct perf_writer_options *options,
                  struct error *error)
{
    if (writer->events->swap)
        return error_set(error, "cannot rewrite a recording of the other byte order");
    if (options->zstd_level) {
        writer->zstd = ZSTD_createCCtx();
        if (!writer->zstd || ZSTD_isError(ZSTD_CCtx_setParameter(
                                 writer->zstd, ZSTD_c_compressionLevel, options->zstd_level)))
            return error_set(error, "cannot compress at level %d", options->zstd_level);
    }
    if (!open_output(writer, options, error))
        return false;
    describe(writer, options);
    if (!writer->is_file)
        pipe_layout_start(writer->events, &writer->features, &writer->ready);
    else if (!file_layout_start(&writer->file, writer->fd, writer->events, &writer->features))
        writer->write_errno = errno;
    for (size_t event = 0; event < writer->event_count; event++) {
        size_t count = writer->events->items[event].ids.count;
        writer->ids_written[event] = writer->is_file ? count : MIN(count, (size_t)PIPE_MAX_IDS);
    }
    add_new_ids(writer);
    /* A pipe's reader may not have started yet, so its header waits for the first flush. */
    return !writer->is_file || perf_writer_flush(writer, error);
}

struct perf_writer *perf_writer_create(const struct perf_writer_options *options,
                                       const struct perf_events *events, struct error *error)
{
    struct perf_writer *writer = xcalloc(1, sizeof *writer);
    writer->events = events;
    writer->event_count = events->count;
    writer->ids_written = xcalloc(events->count + 1, sizeof *writer->ids_written);
    if (start(writer, options, error))
        return writer;
    perf_writer_destroy(writer);
    return NULL;
}

void perf_writer_destroy(struct perf_writer *writer)
{
    if (!writer)
        return;
    if (writer->owns_fd)
        close(writer->fd);
    ZSTD_freeCCtx(writer->zstd);
    file_layout_deinit(&writer->file);
    feature_set_deinit(&writer->features);
    out_deinit(&writer->file_ids);
    out_deinit(&writer->ready);
    out_deinit(&writer->plain);
    free(writer->ids_written);
    free(writer->name);
    free(writer);
}

void perf_writer_add(struct perf_writer *writer, const void *records, size_t size)
{
    if (UNLIKELY(writer->id_count != writer->events->by_id.count))
        add_new_ids(writer);
    out_bytes(input_buffer(writer), records, size);
    drain_if_full(writer);
}

void perf_writer_add_embedded(struct perf_writer *writer, enum embedded_kind kind,
                              struct bytes payload)
{
    embedded_encode(kind, payload, input_buffer(writer));
    drain_if_full(writer);
}

void perf_writer_add_sideband(struct perf_writer *writer, const struct perf_sideband *sideband)
{
    perf_sideband_encode(&writer->events->items[0], sideband, input_buffer(writer));
    drain_if_full(writer);
}

static void add_mark(struct perf_writer *writer, uint32_t type)
{
    compress_waiting(writer);
    struct perf_event_header header = {.type = type, .size = sizeof header};
    out_bytes(&writer->ready, &header, sizeof header);
    drain_if_full(writer);
}

void perf_writer_end_init(struct perf_writer *writer)
{
    add_mark(writer, PERF_TYPE_FINISHED_INIT);
}

void perf_writer_end_round(struct perf_writer *writer)
{
    add_mark(writer, PERF_TYPE_FINISHED_ROUND);
}

void perf_writer_add_file_id(struct perf_writer *writer, const char *path,
                             const struct build_id *build_id, bool kernel)
{
    if (build_id->size)
        perf_file_id_write(
            &(struct perf_file_id){.path = path, .build_id = *build_id, .kernel = kernel},
            writer->is_file ? &writer->file_ids : &writer->ready);
}

static bool check(const struct perf_writer *writer, struct error *error)
{
    return !writer->write_errno ||
           error_set_errno(error, writer->write_errno, "cannot write to %s", writer->name);
}

bool perf_writer_flush(struct perf_writer *writer, struct error *error)
{
    compress_waiting(writer);
    write_ready(writer);
    return check(writer, error);
}

bool perf_writer_finish(struct perf_writer *writer, uint64_t first_sample_time,
                        uint64_t last_sample_time, struct error *error)
{
    /* A data size of 0 would say that the recorder died. */
    if (writer->is_file && !writer->file.data.size && !writer->ready.size && !writer->plain.size)
        perf_writer_end_round(writer);
    if (!perf_writer_flush(writer, error) || !writer->is_file)
        return check(writer, error);
    struct feature_set *features = &writer->features;
    feature_set_describe_events(features, writer->events);
    if (writer->file_ids.size)
        out_bytes(feature_set_start(features, PERF_FEATURE_BUILD_ID), writer->file_ids.data,
                  writer->file_ids.size);
    if (last_sample_time) {
        struct out *body = feature_set_start(features, PERF_FEATURE_SAMPLE_TIME);
        out_u64(body, first_sample_time);
        out_u64(body, last_sample_time);
    }
    if (!file_layout_finish(&writer->file, writer->events, features))
        writer->write_errno = errno;
    return check(writer, error);
}

uint64_t perf_writer_size(const struct perf_writer *writer)
{
    return (writer->is_file ? writer->file.size : writer->piped_size) + writer->ready.size;
}
