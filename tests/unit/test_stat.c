#include "doctor/diagnosis.h"
#include "fake_machine.h"
#include "os/cpu_list.h"
#include "os/privileges.h"
#include "stat/counters.h"
#include "stat/metrics.h"
#include "stat/recording.h"
#include "unit.h"
#include "view/stat/stat.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

enum { RUN_NS = 1000000 };

static void count_cpus(struct fake_machine *fake, const char *events, const char *cpus,
                       struct counters *counters)
{
    CLEANUP(event_target_deinit) struct event_target target = {0};
    assert_true(cpu_list_parse(&target.cpus, cpus, &fake->error));
    fake_parse(fake, events);
    struct counters_options options = {0};
    assert_true(counters_open(counters, &fake->events, &target, &options, &fake->error));
    counts_locate_cpus(&counters->counts, &fake->machine);
    counters->counts.elapsed_ns = RUN_NS;
    assert_true(counters_read(counters, &fake->error));
}

/* To be freed. */
static char *show(const struct counts *counts, struct count_table_options options,
                  enum stat_format format)
{
    CLEANUP(table_deinit) struct count_table table = {.options = options};
    table_add(&table, counts, WHOLE_RUN);
    metrics_derive(&table);
    CLEANUP(out_deinit) struct out out = {0};
    stat_view_totals(
        &(struct stat_view){.out = &out, .format = format, .separator = ",", .title = "'test'"},
        &table);
    return xstrdup(out_string(&out));
}

static void assert_csv(const struct counters *counters, struct count_table_options options,
                       const char *expected)
{
    AUTO_FREE char *text = show(&counters->counts, options, STAT_CSV);
    assert_string_equal(text, expected);
}

static struct reading count_multiplexed(const struct open_request *request)
{
    if (request->attr->type == PERF_TYPE_SOFTWARE)
        return (struct reading){.value = RUN_NS / 2, .enabled = RUN_NS, .running = RUN_NS};
    switch (request->attr->config) {
    case PERF_COUNT_HW_CPU_CYCLES:
        return (struct reading){.value = 250000, .enabled = RUN_NS, .running = RUN_NS / 4};
    case PERF_COUNT_HW_INSTRUCTIONS:
        return (struct reading){.value = 750000, .enabled = RUN_NS, .running = RUN_NS / 2};
    case PERF_COUNT_HW_BRANCH_INSTRUCTIONS:
        return (struct reading){.value = 1000, .enabled = RUN_NS, .running = RUN_NS};
    case PERF_COUNT_HW_BRANCH_MISSES:
        return (struct reading){.value = 25, .enabled = RUN_NS, .running = RUN_NS};
    default:
        return (struct reading){.value = 0, .enabled = RUN_NS, .running = 0};
    }
}

static int refuse_bus_cycles(const struct open_request *request)
{
    return request->attr->config == PERF_COUNT_HW_BUS_CYCLES ? ENOENT : 0;
}

static void multiplexed_counts_are_scaled(void **state)
{
    struct fake_machine *fake = *state;
    fake->count = count_multiplexed;
    fake->refuse = refuse_bus_cycles;
    CLEANUP(counters_close) struct counters counters = {0};
    count_cpus(fake,
               "task-clock,cycles,instructions,instructions:u,branches,branch-misses,"
               "cache-misses,bus-cycles",
               "0", &counters);
    assert_csv(&counters, (struct count_table_options){0},
               "0.50,msec,task-clock,1000000,100.00,0.500,CPUs utilized\n"
               "1000000,,cycles,250000,25.00,2.000,GHz\n"
               "1500000,,instructions,500000,50.00,1.50,insn per cycle\n"
               "1500000,,instructions:u,500000,50.00,3.000,G/sec\n"
               "1000,,branches,1000000,100.00,2.000,M/sec\n"
               "25,,branch-misses,1000000,100.00,2.50,of all branches\n"
               "<not counted>,,cache-misses,0,0.00,,\n"
               "<not supported>,,bus-cycles,0,100.00,,\n");
    AUTO_FREE char *raw =
        show(&counters.counts, (struct count_table_options){.unscaled = true}, STAT_CSV);
    assert_contains(raw, "\n250000,,cycles,250000,25.00,");
    AUTO_FREE char *text = show(&counters.counts, (struct count_table_options){0}, STAT_TEXT);
    assert_contains(text, "#    1.50  insn per cycle           (50.00%)\n");
    assert_contains(text, "never got a counter");
}

static struct reading count_by_cpu(const struct open_request *request)
{
    uint64_t factor = (uint32_t)request->attr->config == PERF_COUNT_HW_INSTRUCTIONS ? 3 : 1;
    return (struct reading){
        .value = factor << (14 + request->cpu), .enabled = RUN_NS, .running = RUN_NS};
}

static void cpus_add_up_by_core_and_socket(void **state)
{
    static const char *const PLACES[][2] = {{"0", "0"}, {"1", "0"}, {"0", "0"}, {"1", "5"}};
    struct fake_machine *fake = *state;
    fake->count = count_by_cpu;
    for (size_t i = 0; i < 2 * ARRAY_SIZE(PLACES); i++) {
        AUTO_FREE char *path = xasprintf("/sys/devices/system/cpu/cpu%zu/topology/%s", i / 2,
                                         i % 2 ? "core_id" : "physical_package_id");
        fake_file(fake, path, PLACES[i / 2][i % 2]);
    }
    CLEANUP(counters_close) struct counters counters = {0};
    count_cpus(fake, "cs", "0-3", &counters);
    assert_csv(&counters, (struct count_table_options){.aggregation = BY_CORE},
               "S0-D0-C0,2,81920,,cs,2000000,100.00,,\n"
               "S1-D0-C0,1,32768,,cs,1000000,100.00,,\n"
               "S1-D0-C5,1,131072,,cs,1000000,100.00,,\n");
    assert_csv(&counters, (struct count_table_options){.aggregation = BY_SOCKET},
               "S0,2,81920,,cs,2000000,100.00,,\nS1,2,163840,,cs,2000000,100.00,,\n");
}

static void each_kind_of_core_has_its_own_ratio(void **state)
{
    struct fake_machine *fake = *state;
    fake->count = count_by_cpu;
    fake_hybrid_cpu(fake);
    CLEANUP(counters_close) struct counters counters = {0};
    count_cpus(fake, "cycles,instructions", "0-3", &counters);
    assert_csv(&counters, (struct count_table_options){0},
               "49152,,cpu_core/cycles/,2000000,100.00,,\n"
               "196608,,cpu_atom/cycles/,2000000,100.00,,\n"
               "147456,,cpu_core/instructions/,2000000,100.00,3.00,insn per cycle\n"
               "589824,,cpu_atom/instructions/,2000000,100.00,3.00,insn per cycle\n");
}

static bool show_round(void *context, const struct recording_round *round, struct error *error)
{
    *(char **)context = show(round->counts, (struct count_table_options){0}, STAT_CSV);
    return true;
}

static void assert_same_from_a_file(struct fake_machine *fake, const struct counts *counts)
{
    AUTO_FREE char *path = xasprintf("%s/perf.data", fake->root);
    CLEANUP(recording_writer_deinit) struct recording_writer writer = {0};
    assert_true(recording_writer_init(&writer, path, (char *[]){NULL}, counts,
                                      &(struct recording_settings){0}, &fake->error));
    assert_true(recording_writer_add(&writer, counts, false, &fake->error));
    assert_true(recording_writer_finish(&writer, &fake->error));
    assert_int_equal(writer.events.by_id.count, counts->counters.count);
    AUTO_FREE char *stored = NULL;
    assert_true(recording_replay(path, NULL, show_round, (void *)&stored, &fake->error));
    AUTO_FREE char *shown = show(counts, (struct count_table_options){0}, STAT_CSV);
    assert_string_equal(stored, shown);
}

static void a_family_of_pmus_is_one_row_in_its_unit(void **state)
{
    struct fake_machine *fake = *state;
    fake->count = count_by_cpu;
    fake_memory_controllers(fake);
    CLEANUP(counters_close) struct counters counters = {0};
    count_cpus(fake, "imc/reads/", "0-3", &counters);
    assert_csv(&counters, (struct count_table_options){0},
               "10.00,MiB,imc/reads/,4000000,100.00,,\n");
    assert_csv(&counters, (struct count_table_options){.unmerged = true},
               "5.00,MiB,imc/reads/ [uncore_imc_0],2000000,100.00,,\n"
               "5.00,MiB,imc/reads/ [uncore_imc_1],2000000,100.00,,\n");
    assert_same_from_a_file(fake, &counters.counts);
}

/* On the real kernel. The teardown counts descriptors, and LeakSanitizer the memory. */
static void retrying_a_weak_group_200_times_leaks_nothing(void **state)
{
    struct fake_machine *fake = *state;
    fake->events.machine = NULL;
    uint32_t self = (uint32_t)getpid();
    for (int i = 0; i < 200; i++) {
        const struct event *events = fake_parse(fake, "{task-clock,cs:D}:W");
        CLEANUP(counters_close) struct counters counters = {0};
        assert_true(counters_open(&counters, &fake->events,
                                  &(struct event_target){.tids = {.items = &self, .count = 1}},
                                  &(struct counters_options){0}, &fake->error));
        assert_true(events[1].group_fallback && counters.opened.count == 2);
        events_enable(&counters.opened, true);
        assert_true(counters_read(&counters, &fake->error));
        assert_true(counters.counts.counters.items[1].total.running > 0);
        assert_same_from_a_file(fake, &counters.counts);
    }
}

static void the_spread_is_the_standard_error(void **state)
{
    struct series series = {0};
    const double values[] = {90, 100, 110};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        series_add(&series, values[i]);
    assert_true(fabs(series.mean - 100) < 1e-9);
    assert_true(fabs(series_spread(&series) - 10 / sqrt(3)) < 1e-9);
}

static const char *cure_for(const struct diagnosis *diagnosis, const char *topic)
{
    vec_for_each (finding, diagnosis)
        if (str_equal(finding->topic, topic))
            return finding->cure;
    return "no such topic";
}

static void the_doctor_finds_gaps(void **state)
{
    struct fake_machine *fake = *state;
    fake_file(fake, "/proc/sys/kernel/nmi_watchdog", "1\n");
    fake_file(fake, "/proc/sys/kernel/perf_event_max_sample_rate", "250\n");
    fake_file(fake, "/proc/kallsyms", "0000000000000000 A percpu\n0000000000000000 T _text\n");
    CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = {.machine = &fake->machine};
    diagnosis_run(&diagnosis);
    assert_null(cure_for(&diagnosis, "hardware counters"));
    assert_contains(cure_for(&diagnosis, "NMI watchdog"), "nmi_watchdog=0");
    assert_contains(cure_for(&diagnosis, "sample rate"), "perf_event_max_sample_rate=999");
    assert_contains(cure_for(&diagnosis, "kernel symbols"), "kptr_restrict=0");
}

static void the_cure_for_hidden_addresses_is_what_is_lacking(void **state)
{
    static const struct {
        const char *restriction, *paranoid, *status, *cure;
    } CASES[] = {
        {"0", "2", "\nUid:\t1\t1",
         "run 'sudo sysctl kernel.perf_event_paranoid=1', or run as root or with CAP_SYSLOG"},
        {"1", "1", "\nUid:\t0\t0",
         "run 'sudo sysctl kernel.kptr_restrict=0', or run with CAP_SYSLOG"},
        {"2", "2", "\nUid:\t0\t0\nCapEff:\t400000000", "run 'sudo sysctl kernel.kptr_restrict=1'"},
    };
    struct fake_machine *fake = *state;
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        fake_file(fake, "/proc/sys/kernel/kptr_restrict", CASES[i].restriction);
        fake_file(fake, "/proc/sys/kernel/perf_event_paranoid", CASES[i].paranoid);
        fake_file(fake, "/proc/self/status", CASES[i].status);
        AUTO_FREE char *cure = privileges_advise_on_kallsyms(&fake->machine);
        assert_string_equal(cure, CASES[i].cure);
    }
}

static void the_doctor_knows_what_yama_allows(void **state)
{
    static const struct {
        const char *scope, *status, *cure;
    } CASES[] = {
        {"0", "\nCapEff:\t0", NULL},
        {"1", "\nCapEff:\t0", "ptrace_scope=0"},
        {"2", "\nCapEff:\t0", "ptrace_scope=0"},
        {"2", "\nCapEff:\t80000", NULL},
        {"3", "\nCapEff:\t80000", "--jit-switches"},
    };
    struct fake_machine *fake = *state;
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        fake_file(fake, "/proc/sys/kernel/yama/ptrace_scope", CASES[i].scope);
        fake_file(fake, "/proc/self/status", CASES[i].status);
        CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = {.machine = &fake->machine};
        diagnosis_run(&diagnosis);
        if (CASES[i].cure)
            assert_contains(cure_for(&diagnosis, "process memory"), CASES[i].cure);
        else
            assert_null(cure_for(&diagnosis, "process memory"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fake_machine_test(multiplexed_counts_are_scaled),
        fake_machine_test(cpus_add_up_by_core_and_socket),
        fake_machine_test(each_kind_of_core_has_its_own_ratio),
        fake_machine_test(a_family_of_pmus_is_one_row_in_its_unit),
        fake_machine_test(retrying_a_weak_group_200_times_leaks_nothing),
        fake_machine_test(the_doctor_finds_gaps),
        fake_machine_test(the_cure_for_hidden_addresses_is_what_is_lacking),
        fake_machine_test(the_doctor_knows_what_yama_allows),
        cmocka_unit_test(the_spread_is_the_standard_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
