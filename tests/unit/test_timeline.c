/* The timeline against a model that copies every process's pages at every step. */
#include "unit.h"

#include "process/timeline.h"

enum { PIDS = 5, PAGES = 24, STEPS = 400, PAGE = 0x1000, BASE = 0x400000 };

static const char *const PATHS[] = {"/absent/a.so", "/absent/b.so", "//anon"};
static const char *const COMMS[] = {"sh", "make", "cc"};

struct model_process {
    const char *comm;
    const char *paths[PAGES];
    uint64_t offsets[PAGES];
};

static struct model_process model[STEPS][PIDS + 1];

static struct perf_sideband random_mapping(uint64_t *seed, struct model_process *process)
{
    uint64_t first = random_below(seed, PAGES);
    uint64_t count = 1 + random_below(seed, PAGES - first);
    struct perf_mmap mmap = {.start = BASE + first * PAGE,
                             .size = count * PAGE,
                             .file_offset = random_below(seed, 9) * PAGE,
                             .path = PATHS[random_below(seed, ARRAY_SIZE(PATHS))],
                             .executable = true};
    for (uint64_t i = 0; i < count; i++) {
        process->paths[first + i] = mmap.path;
        process->offsets[first + i] =
            (str_equal(mmap.path, "//anon") ? mmap.start : mmap.file_offset) + i * PAGE;
    }
    return (struct perf_sideband){.kind = PERF_SIDEBAND_MMAP, .mmap = mmap};
}

static struct perf_sideband random_change(uint64_t *seed, struct model_process *processes,
                                          uint32_t pid)
{
    uint64_t choice = random_below(seed, 8);
    uint32_t parent = 1 + (pid + (uint32_t)random_below(seed, PIDS - 1)) % PIDS;
    if (choice == 0) { /* a fork, which reuses the pid */
        processes[pid] = processes[parent];
        return (struct perf_sideband){.kind = PERF_SIDEBAND_FORK,
                                      .task = {.parent_pid = parent, .parent_tid = parent}};
    }
    if (choice > 2)
        return random_mapping(seed, &processes[pid]);
    if (choice == 1)
        processes[pid] = (struct model_process){0};
    processes[pid].comm = COMMS[random_below(seed, ARRAY_SIZE(COMMS))];
    return (struct perf_sideband){.kind = PERF_SIDEBAND_COMM,
                                  .comm = {.name = processes[pid].comm, .exec = choice == 1}};
}

/* The answer must also hold over all of the span that comes with it. */
static void check(const struct timeline *timeline, uint64_t *seed, uint64_t now)
{
    uint64_t time = random_below(seed, now + 1);
    uint32_t pid = 1 + (uint32_t)random_below(seed, PIDS);
    uint64_t page = random_below(seed, PAGES);
    struct time_span span = {.from = 0, .last = now};
    const char *comm = timeline_find_comm(timeline, pid, time, &span);
    const struct address_space *space = timeline_find_space(timeline, pid, time, &span);
    struct place place = address_space_locate(space, BASE + page * PAGE + 7, time, &span);
    assert_in_range(time, span.from, span.last);
    for (time = span.from; time <= span.last; time++) {
        const struct model_process *process = &model[time][pid];
        assert_string_equal(comm ? comm : "", process->comm ? process->comm : "");
        assert_string_equal(place.image ? place.image->path : "",
                            process->paths[page] ? process->paths[page] : "");
        if (place.image)
            assert_int_equal(place.offset, process->offsets[page] + 7);
    }
}

static void timeline_agrees_with_the_model(void **state)
{
    for (uint64_t round = 0; round < 20; round++) {
        uint64_t seed = round;
        struct perf_info info = {.path = "model"};
        struct image_store *images =
            image_store_create(&(struct image_store_options){.recording = &info});
        struct timeline *timeline = timeline_create(images);
        for (uint64_t time = 1; time < STEPS; time++) {
            memcpy(model[time], model[time - 1], sizeof model[time]);
            uint32_t pid = 1 + (uint32_t)random_below(&seed, PIDS);
            struct perf_sideband sideband = random_change(&seed, model[time], pid);
            sideband.pid = sideband.tid = pid;
            sideband.time = time;
            sideband.cpumode = PERF_RECORD_MISC_USER;
            timeline_apply(timeline, &sideband);
            for (int i = 0; i < 10; i++)
                check(timeline, &seed, time);
        }
        timeline_destroy(timeline);
        image_store_destroy(images);
    }
}

static void apply_task(struct timeline *timeline, enum perf_sideband_kind kind, uint32_t pid,
                       uint32_t parent, uint64_t time)
{
    timeline_apply(timeline,
                   &(struct perf_sideband){.kind = kind,
                                           .pid = pid,
                                           .tid = pid,
                                           .time = time,
                                           .task = {.parent_pid = parent, .parent_tid = parent}});
}

static void only_what_nothing_needs_is_forgotten(void **state)
{
    enum { PARENT = 2, CHILD = 3, FIRST_BRIEF = 10, SECONDS = 1000 };
    struct timeline *timeline = timeline_create(NULL);
    apply_task(timeline, PERF_SIDEBAND_FORK, PARENT, 1, 1);
    apply_task(timeline, PERF_SIDEBAND_FORK, CHILD, PARENT, 2);
    apply_task(timeline, PERF_SIDEBAND_EXIT, PARENT, 1, 3);
    for (uint32_t second = 1; second <= SECONDS; second++) {
        uint64_t now = second * NS_PER_SECOND;
        apply_task(timeline, PERF_SIDEBAND_FORK, FIRST_BRIEF + second, CHILD, now);
        apply_task(timeline, PERF_SIDEBAND_EXIT, FIRST_BRIEF + second, CHILD, now + 1);
        timeline_free_ended(timeline, now + 2);
        assert_non_null(timeline_find_space(timeline, FIRST_BRIEF + second, now, NULL));
    }
    assert_in_range(timeline_space_count(timeline), 3, 10);
    assert_null(timeline_find_space(timeline, FIRST_BRIEF + 1, UINT64_MAX, NULL));
    assert_int_equal(timeline_find_space(timeline, CHILD, UINT64_MAX, NULL)->parent->pid, PARENT);
    timeline_destroy(timeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(timeline_agrees_with_the_model),
                                       cmocka_unit_test(only_what_nothing_needs_is_forgotten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
