/* Writes seeded recordings and reads them back: whole, cut, abandoned and out of space. */
#include "unit.h"

#include "base/file.h"
#include "perfdata/read/reader.h"
#include "perfdata/write/writer.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LATE_ID = 30, MAX_DEPTH = 40 };

struct fixture {
    char folder[64];
    char *path, *old_path;
    struct perf_events events;
    struct perf_writer *writer;
    uint64_t random;
    struct u64s samples;  /* a hash of each */
    struct u64s payloads; /* likewise */
};

struct contents {
    struct u64s samples, payloads;
    size_t comms, file_ids;
    bool recovered, named;
};

static int set_up(void **state)
{
    struct fixture *test = *state = xcalloc(1, sizeof *test);
    strcpy(test->folder, "/tmp/hotline-test-XXXXXX");
    assert_non_null(mkdtemp(test->folder));
    test->path = xasprintf("%s/perf.data", test->folder);
    test->old_path = xasprintf("%s.old", test->path);
    return 0;
}

static void clear_fixture(struct fixture *test)
{
    perf_writer_destroy(test->writer);
    perf_events_deinit(&test->events);
    vec_deinit(&test->samples);
    vec_deinit(&test->payloads);
}

static int tear_down(void **state)
{
    struct fixture *test = *state;
    clear_fixture(test);
    unlink(test->path);
    unlink(test->old_path);
    int status = rmdir(test->folder);
    free(test->path);
    free(test->old_path);
    free(test);
    return status;
}

static void start(struct fixture *test, struct perf_writer_options options)
{
    clear_fixture(test);
    struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
        .sample_id_all = 1,
    };
    perf_events_add_id(&test->events, perf_events_add(&test->events, &attr, "first"), 10);
    perf_events_add_id(&test->events, perf_events_add(&test->events, &attr, "second"), 20);
    test->writer = perf_writer_create(&options, &test->events, &(struct error){0});
    assert_non_null(test->writer);
    perf_writer_add_sideband(
        test->writer, &(struct perf_sideband){.kind = PERF_SIDEBAND_COMM, .comm.name = "app"});
    perf_writer_end_init(test->writer);
    perf_events_add_id(&test->events, 1, LATE_ID);
}

static uint64_t sample_hash(uint32_t event, uint64_t time, const void *chain, size_t depth)
{
    return hash_mix(hash_bytes(chain, depth * 8), time * 2 + event);
}

static void add_sample(struct fixture *test)
{
    uint64_t id = 10 + 10 * random_below(&test->random, 3);
    uint64_t depth = random_below(&test->random, MAX_DEPTH);
    uint64_t words[4 + MAX_DEPTH] = {0, id, test->samples.count + 1, depth};
    for (size_t i = 0; i < depth; i++)
        words[4 + i] = random_below(&test->random, UINT64_C(1) << 47);
    struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, (uint16_t)(8 * (4 + depth))};
    memcpy(words, &header, sizeof header);
    perf_writer_add(test->writer, words, header.size);
    vec_push(&test->samples, sample_hash(id != 10, words[2], words + 4, depth));
}

static void add_payload(struct fixture *test, size_t size_limit)
{
    size_t size = random_below(&test->random, size_limit);
    AUTO_FREE uint8_t *data = xmalloc(size + 1);
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)random_below(&test->random, 256);
    perf_writer_add_embedded(test->writer, EMBEDDED_JIT,
                             (struct bytes){.data = data, .size = size});
    vec_push(&test->payloads, hash_bytes(data, size));
}

static void add_records(struct fixture *test, size_t count, size_t payload_limit)
{
    for (size_t i = 0; i < count; i++) {
        add_sample(test);
        if (random_below(&test->random, count) < 5)
            add_payload(test, payload_limit);
        if (random_below(&test->random, count) < 3)
            perf_writer_end_round(test->writer);
    }
}

static void finish(struct fixture *test)
{
    struct build_id id = build_id_make("12345678", 8);
    perf_writer_add_file_id(test->writer, "/bin/app", &id, false);
    assert_true(perf_writer_finish(test->writer, 1, test->samples.count, &(struct error){0}));
}

static void contents_deinit(struct contents *contents)
{
    vec_deinit(&contents->samples);
    vec_deinit(&contents->payloads);
}

static bool read_back(int fd, struct contents *contents)
{
    struct error error;
    struct perf_reader *reader = perf_reader_open_fd(fd, "input", NULL, &error);
    const struct perf_batch *batch =
        reader ? perf_reader_next(reader, PERF_READ_ALL, &error) : NULL;
    if (!batch) {
        assert_true(str_starts_with(error.message, "input"));
        perf_reader_close(reader);
        return false;
    }
    vec_for_each (sideband, &batch->sidebands) {
        struct bytes payload = sideband->embedded.payload;
        if (sideband->kind == PERF_SIDEBAND_EMBEDDED)
            vec_push(&contents->payloads, hash_bytes(payload.data, payload.size));
        contents->comms +=
            sideband->kind == PERF_SIDEBAND_COMM && str_equal(sideband->comm.name, "app");
    }
    struct perf_sample_reader *samples = perf_sample_reader_create(reader);
    for (size_t chunk = 0; chunk < batch->chunk_count; chunk++) {
        perf_sample_reader_start(samples, chunk);
        for (struct perf_sample sample; perf_sample_reader_next(samples, &sample);)
            vec_push(&contents->samples,
                     sample_hash(sample.event, sample.time, sample.chain, sample.chain_size));
    }
    perf_sample_reader_destroy(samples);
    const struct perf_info *info = perf_reader_info(reader);
    contents->recovered = info->recovered;
    contents->file_ids = info->file_ids.count;
    contents->named = info->hostname && info->arch && info->events.count == 2 &&
                      str_equal(info->events.items[1].name, "second");
    perf_reader_close(reader);
    return true;
}

static void assert_prefix(const struct u64s *part, const struct u64s *whole)
{
    assert_true(part->count <= whole->count);
    if (part->count)
        assert_memory_equal(part->items, whole->items, part->count * sizeof *part->items);
}

static void assert_all_there(struct fixture *test, int fd, bool finished)
{
    CLEANUP(contents_deinit) struct contents contents = {0};
    assert_true(read_back(fd, &contents));
    assert_int_equal(contents.samples.count, test->samples.count);
    assert_int_equal(contents.payloads.count, test->payloads.count);
    assert_prefix(&contents.samples, &test->samples);
    assert_prefix(&contents.payloads, &test->payloads);
    assert_int_equal(contents.comms, 1);
    assert_int_equal(contents.file_ids, finished);
    assert_int_equal(contents.recovered, !finished);
    assert_true(contents.named);
}

static void what_is_written_is_read(void **state)
{
    struct fixture *test = *state;
    for (int round = 0; round < 12; round++) {
        test->random = (uint64_t)round + 1;
        int pipe = round & 1 ? memfd_create("pipe", 0) : -1;
        start(test, (struct perf_writer_options){
                        .path = pipe < 0 ? test->path : NULL, .fd = pipe, .zstd_level = round & 2});
        add_records(test, round < 4 ? 15000 : 100, 200000);
        finish(test);
        assert_all_there(test, pipe < 0 ? open(test->path, O_RDONLY) : pipe, true);
    }
}

static void an_abandoned_file_keeps_its_names(void **state)
{
    struct fixture *test = *state;
    for (int level = 0; level < 2; level++) {
        test->random = 1;
        start(test, (struct perf_writer_options){.path = test->path, .zstd_level = level});
        add_records(test, 100, 100);
        assert_true(perf_writer_flush(test->writer, &(struct error){0}));
        assert_all_there(test, open(test->path, O_RDONLY), false);
    }
}

/* Cuts at every byte. Each sample appears exactly when its last byte does. */
static void check_cuts(struct fixture *test, bool is_file, bool compressed)
{
    struct stat status;
    assert_int_equal(stat(test->path, &status), 0);
    AUTO_CLOSE int fd = open(test->path, O_RDWR);
    size_t samples_before = test->samples.count;
    for (off_t size = status.st_size - 1; size >= 0; size--) {
        assert_int_equal(ftruncate(fd, size), 0);
        CLEANUP(contents_deinit) struct contents contents = {0};
        bool opened = read_back(dup(fd), &contents);
        assert_prefix(&contents.samples, &test->samples);
        assert_prefix(&contents.payloads, &test->payloads);
        assert_true(!opened || !is_file || contents.recovered);
        assert_true(contents.named || !contents.samples.count);
        assert_true(contents.samples.count <= samples_before);
        assert_true(compressed || samples_before - contents.samples.count <= 1);
        samples_before = contents.samples.count;
    }
}

static void a_cut_gives_the_samples_before_it(void **state)
{
    struct fixture *test = *state;
    for (int round = 0; round < 3; round++) {
        bool is_file = round != 1, compressed = round == 2;
        AUTO_CLOSE int fd = is_file ? -1 : open(test->path, O_WRONLY | O_TRUNC);
        test->random = 7;
        start(test, (struct perf_writer_options){
                        .path = is_file ? test->path : NULL, .fd = fd, .zstd_level = compressed});
        add_records(test, 8, 30);
        finish(test);
        check_cuts(test, is_file, compressed);
    }
}

static void a_failed_write_keeps_what_fits(void **state)
{
    enum { LIMIT = 100000 };
    struct fixture *test = *state;
    struct rlimit old;
    struct error error;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &old);
    test->random = 3;
    start(test, (struct perf_writer_options){.path = test->path});
    add_records(test, 2000, 10);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, old.rlim_max});
    bool finished = perf_writer_finish(test->writer, 0, 0, &error);
    setrlimit(RLIMIT_FSIZE, &old);
    assert_false(finished);
    assert_int_equal(error.code, EFBIG);
    assert_in_range(perf_writer_size(test->writer), LIMIT - 8 * (4 + MAX_DEPTH), LIMIT);

    CLEANUP(contents_deinit) struct contents contents = {0};
    assert_true(read_back(open(test->path, O_RDONLY), &contents));
    assert_true(contents.recovered && contents.named);
    assert_true(contents.samples.count > 300);
    assert_prefix(&contents.samples, &test->samples);
}

static void a_link_is_not_followed(void **state)
{
    struct fixture *test = *state;
    AUTO_FREE char *victim = xasprintf("%s/victim", test->folder);
    assert_int_equal(symlink(victim, test->path), 0);
    start(test, (struct perf_writer_options){.path = test->path});
    struct stat status;
    assert_int_equal(lstat(victim, &status), -1);
    assert_int_equal(lstat(test->path, &status), 0);
    assert_int_equal(status.st_mode, S_IFREG | 0600);
}

static void a_fifo_gets_the_pipe_format(void **state)
{
    struct fixture *test = *state;
    assert_int_equal(mkfifo(test->path, 0600), 0);
    int fd = open(test->path, O_RDONLY | O_NONBLOCK);
    test->random = 5;
    start(test, (struct perf_writer_options){.path = test->path});
    add_records(test, 5, 10);
    finish(test);
    perf_writer_destroy(test->writer);
    test->writer = NULL;
    assert_all_there(test, fd, true);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(what_is_written_is_read),
        TEST(an_abandoned_file_keeps_its_names),
        TEST(a_cut_gives_the_samples_before_it),
        TEST(a_failed_write_keeps_what_fits),
        TEST(a_link_is_not_followed),
        TEST(a_fifo_gets_the_pipe_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
