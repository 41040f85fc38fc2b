#include "events/open/target.h"
#include "events/syntax/event_catalog.h"
#include "fake_machine.h"
#include "os/cpu_list.h"
#include "unit.h"

#include <linux/hw_breakpoint.h>

static void add_core_pmu(const struct fake_machine *fake)
{
    fake_pmu_file(fake, "cpu/type", "4\n");
    fake_pmu_file(fake, "cpu/format/event", "config:0-7,32-35\n");
    fake_pmu_file(fake, "cpu/format/umask", "config:8-15\n");
    fake_pmu_file(fake, "cpu/format/edge", "config:18\n");
    fake_pmu_file(fake, "cpu/format/ldlat", "config1:0-15\n");
    fake_pmu_file(fake, "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    fake_pmu_file(fake, "cpu/events/open-ended", "event=0x1,umask=?\n");
}

static void add_tracepoints(const struct fake_machine *fake)
{
    fake_file(fake, "/sys/kernel/tracing/events/sched/enable", "0\n");
    fake_file(fake, "/sys/kernel/tracing/events/sched/sched_switch/id", "300\n");
    fake_file(fake, "/sys/kernel/tracing/events/sched/sched_waking/id", "301\n");
    fake_file(fake, "/sys/kernel/tracing/events/irq/softirq_entry/id", "50\n");
}

static void names_give_their_type_and_config(void **state)
{
    static const struct {
        const char *text;
        uint32_t type;
        uint64_t config;
    } CASES[] = {
        {"cycles", 0, 0},
        {"branch-misses", 0, 5},
        {"cs", 1, 3},
        {"L1-dcache-load-misses", 3, 0x10000},
        {"LLC-stores", 3, 0x102},
        {"dtlb-prefetch-miss", 3, 0x10203},
        {"branch-loads", 3, 5},
        {"r1a8", 4, 0x1a8},
        {"cpu/r1a8/", 4, 0x1a8},
        {"cpu/cycles/", 0, 0},
        {"cpu/event=0x1c2,umask=3,edge/", 4, 0x1000403c2},
        {"cpu/config=77/", 4, 77},
        {"cpu/mem-loads,umask=2/", 4, 0x2cd},
        {"cpu/event=mem-loads/", 4, 0x1cd},
        {"MEM-LOADS:u", 4, 0x1cd},
        {"cpu/open-ended,umask=5/", 4, 0x501},
        {"sched:sched_switch", 2, 300},
    };
    struct fake_machine *fake = *state;
    add_core_pmu(fake);
    add_tracepoints(fake);
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        const struct event *event = fake_parse(fake, CASES[i].text);
        assert_int_equal(fake->events.count, 1);
        assert_string_equal(event->name, CASES[i].text);
        assert_int_equal(event->attr.type, CASES[i].type);
        assert_int_equal(event->attr.config, CASES[i].config);
    }
}

static void terms_and_modifiers(void **state)
{
    struct fake_machine *fake = *state;
    add_core_pmu(fake);
    const struct event *events = fake_parse(
        fake, "cpu/mem-loads,name='a/b,c',freq=99/upp, cs/period=5,no-inherit/:k,cycles:GDIP");
    assert_string_equal(events[0].name, "a/b,c");
    assert_int_equal(events[0].attr.config1, 3);
    assert_int_equal(events[0].attr.precise_ip, 2);
    assert_true(events[0].attr.freq && events[0].attr.sample_freq == 99);
    assert_true(events[0].attr.exclude_kernel && !events[0].attr.exclude_user);
    assert_true(events[1].has_inherit && !events[1].attr.inherit && events[1].has_period &&
                events[1].attr.exclude_user);
    assert_true(events[2].attr.exclude_host && !events[2].attr.exclude_guest);
    assert_true(events[2].attr.pinned && events[2].attr.exclude_idle && events[2].most_precise);
}

static void groups_share_their_modifiers(void **state)
{
    const struct event *events = fake_parse(*state, "faults,label{cs:k,cycles}:uDW,{task-clock}");
    const uint32_t leaders[] = {0, 1, 1, 3};
    for (size_t i = 0; i < ARRAY_SIZE(leaders); i++)
        assert_int_equal(events[i].leader, leaders[i]);
    assert_true(!events[1].attr.exclude_user && !events[1].attr.exclude_kernel);
    assert_true(events[2].attr.exclude_kernel && events[2].weak_group);
    assert_true(events[1].attr.pinned && !events[2].attr.pinned);
}

static void breakpoints_and_wildcards(void **state)
{
    struct fake_machine *fake = *state;
    add_tracepoints(fake);
    const struct event *events = fake_parse(fake, "mem:0x1000/8:w:u,mem:64:x,mem:8:u,sched:*:k");
    assert_int_equal(fake->events.count, 5);
    assert_true(events[0].attr.bp_addr == 0x1000 && events[0].attr.bp_len == 8);
    assert_true(events[0].attr.bp_type == HW_BREAKPOINT_W && events[0].attr.exclude_kernel);
    assert_int_equal(events[1].attr.bp_len, sizeof(long));
    assert_int_equal(events[2].attr.bp_type, HW_BREAKPOINT_RW);
    assert_string_equal(events[4].name, "sched:sched_waking:k");
    assert_int_equal(events[4].attr.config, 301);
}

static void a_hybrid_cpu_gets_a_group_for_each_kind_of_core(void **state)
{
    static const struct {
        const char *name;
        uint32_t leader, type;
        uint64_t config;
    } EXPECTED[] = {
        {"cpu_core/cycles/u", 0, 0, UINT64_C(4) << 32},
        {"cpu_core/r12/", 0, 4, 0x12},
        {"cpu_atom/cycles/u", 2, 0, UINT64_C(8) << 32},
        {"cpu_atom/r12/", 2, 8, 0x12},
        {"cs", 4, 1, 3},
        {"cpu_core/slots/", 5, 4, 0xa4},
        {"cpu_atom/instructions/", 6, 0, UINT64_C(8) << 32 | 1},
    };
    struct fake_machine *fake = *state;
    fake_hybrid_cpu(fake);
    const struct event *events = fake_parse(fake, "{cycles:u,cs,r12},slots,cpu_atom/instructions/");
    assert_int_equal(fake->events.count, ARRAY_SIZE(EXPECTED));
    for (size_t i = 0; i < ARRAY_SIZE(EXPECTED); i++) {
        assert_string_equal(events[i].name, EXPECTED[i].name);
        assert_int_equal(events[i].leader, EXPECTED[i].leader);
        assert_int_equal(events[i].attr.type, EXPECTED[i].type);
        assert_int_equal(events[i].attr.config, EXPECTED[i].config);
    }
}

static void mistakes_are_pointed_at(void **state)
{
    static const char *const CASES[][2] = {
        {"cs,cylces", "column 4, at 'cylces': unknown event 'cylces'; did you mean 'cycles'?"},
        {"L1-dcache-lods", "did you mean 'L1-dcache-loads'?"},
        {"cpu/evnet=1/", "did you mean 'event'?"},
        {"cpu/mem-load/", "did you mean 'mem-loads'?"},
        {"cup/event=1/", "did you mean 'cpu'?"},
        {"sched:sched_swich", "did you mean 'sched:sched_switch'?"},
        {"sched:none*", "unknown tracepoint"},
        {"cpu/umask=256/", "the largest value is 0xff"},
        {"cpu/open-ended/", "a value for the term 'umask'"},
        {"cpu/event=1", "closing '/'"},
        {"cycles:z", "unknown modifier 'z'"},
        {"cycles:pppp", "highest precision"},
        {"{cs,faults", "closing '}'"},
        {"{cs,{faults}}", "cannot hold a group"},
        {"cs,", "name is missing"},
        {"mem:0x10:wx", "access"},
        {"iTLB-stores", "unknown event"},
    };
    struct fake_machine *fake = *state;
    add_core_pmu(fake);
    add_tracepoints(fake);
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        assert_false(event_list_parse(&fake->events, CASES[i][0], &fake->error));
        assert_contains(fake->error.message, CASES[i][1]);
        assert_int_equal(fake->events.count, 0);
    }
}

static void every_listed_name_parses(void **state)
{
    struct fake_machine *fake = *state;
    fake_hybrid_cpu(fake);
    fake_memory_controllers(fake);
    add_tracepoints(fake);
    CLEANUP(event_catalog_deinit) struct event_catalog catalog = {.machine = &fake->machine};
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (kind != EVENT_VENDOR)
            event_catalog_add(&catalog, kind);
    assert_int_equal(catalog.count, 25 + 32 + 3 + 3); /* generic, cache, PMU, tracepoint */
    vec_for_each (entry, &catalog) {
        fake_parse(fake, entry->name);
        if (entry->alias)
            fake_parse(fake, entry->alias);
    }
}

static void each_cgroup_goes_to_the_events_before_it(void **state)
{
    struct fake_machine *fake = *state;
    const struct event *events = fake_parse(fake, "cs,cs,cs,cs");
    struct target_options options = {0};
    target_add_cgroups(&options, "a", 2);
    target_add_cgroups(&options, ",b", 4);
    assert_true(target_assign_cgroups(&options, &fake->events, &fake->error));
    assert_string_equal(events[1].cgroup, "a");
    assert_null(events[2].cgroup);
    assert_string_equal(events[3].cgroup, "b");
    vec_deinit(&options.cgroups);
}

static void a_cgroup_goes_to_every_part_of_its_event(void **state)
{
    struct fake_machine *fake = *state;
    fake_hybrid_cpu(fake);
    const char *const texts[] = {"cycles,instructions", "{cycles,instructions}"};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        fake_parse(fake, texts[i]);
        struct target_options options = {0};
        target_add_cgroups(&options, "a,b", event_list_count_positions(&fake->events));
        assert_true(target_assign_cgroups(&options, &fake->events, &fake->error));
        assert_int_equal(fake->events.count, 4);
        vec_for_each (event, &fake->events)
            assert_string_equal(event->cgroup, strstr(event->name, "cycles") ? "a" : "b");
        vec_deinit(&options.cgroups);
    }
}

static void cpu_lists(void **state)
{
    AUTO_VEC struct u32s cpus = {0};
    struct error error;
    assert_true(cpu_list_parse(&cpus, "8,0-2,1,3", &error));
    CLEANUP(out_deinit) struct out text = {0};
    cpu_list_format(&text, &cpus);
    assert_string_equal(out_string(&text), "0-3,8");
    const char *const wrong[] = {"", "1,", "3-1", "-1", "0x1", "0-99999999999", "1 2"};
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        assert_false(cpu_list_parse(&cpus, wrong[i], &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fake_machine_test(names_give_their_type_and_config),
        fake_machine_test(terms_and_modifiers),
        fake_machine_test(groups_share_their_modifiers),
        fake_machine_test(breakpoints_and_wildcards),
        fake_machine_test(a_hybrid_cpu_gets_a_group_for_each_kind_of_core),
        fake_machine_test(mistakes_are_pointed_at),
        fake_machine_test(every_listed_name_parses),
        fake_machine_test(each_cgroup_goes_to_the_events_before_it),
        fake_machine_test(a_cgroup_goes_to_every_part_of_its_event),
        cmocka_unit_test(cpu_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
