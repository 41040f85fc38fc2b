#include "fake_machine.h"
#include "os/cpu_list.h"
#include "unit.h"

#include <errno.h>

static bool open_on(struct fake_machine *fake, const char *tids, const char *cpus)
{
    CLEANUP(event_target_deinit) struct event_target target = {0};
    assert_true(!tids || cpu_list_parse(&target.tids, tids, &fake->error));
    assert_true(!cpus || cpu_list_parse(&target.cpus, cpus, &fake->error));
    return events_open(&fake->events, &target, &fake->opened, &fake->error);
}

/* What the fake kernel was asked for, to give this descriptor. */
static const struct fake_open *asked(const struct fake_machine *fake, size_t index)
{
    const struct fake_open *open = &fake->opens.items[fake->opened.items[index].id - 1];
    assert_int_equal(open->fd, fake->opened.items[index].fd);
    return open;
}

static int refuse_high_precision(const struct open_request *request)
{
    return request->attr->precise_ip > 1 ? EOPNOTSUPP : 0;
}

static void precision_is_lowered_no_more_than_needed(void **state)
{
    struct fake_machine *fake = *state;
    fake->refuse = refuse_high_precision;
    const struct event *events = fake_parse(fake, "cycles:ppp,cycles:P");
    assert_true(open_on(fake, "10", NULL));
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(asked(fake, i)->attr.precise_ip, 1);
        assert_true(events[i].attr.exclude_guest);
    }
    assert_true(events[0].precision_fallback && !events[1].precision_fallback);
}

/* Linux 5.4 in a virtual machine, for an ordinary user. */
static int refuse_as_an_old_kernel(const struct open_request *request)
{
    const struct perf_event_attr *attr = request->attr;
    if (attr->build_id || attr->read_format & PERF_FORMAT_LOST)
        return EINVAL;
    if (!attr->exclude_kernel)
        return EACCES;
    if (attr->freq && attr->sample_freq > 500)
        return EINVAL;
    return attr->type == PERF_TYPE_HARDWARE ? ENOENT : 0;
}

static void several_steps_combine(void **state)
{
    struct fake_machine *fake = *state;
    fake->refuse = refuse_as_an_old_kernel;
    fake_file(fake, "/proc/sys/kernel/perf_event_max_sample_rate", "500\n");
    struct event *event = fake_parse(fake, "cycles/freq=999/");
    event->is_default = true;
    event->attr.build_id = event->attr.ksymbol = 1;
    event->attr.read_format = PERF_FORMAT_LOST | PERF_FORMAT_ID;
    assert_true(open_on(fake, "10", "0-1"));
    assert_string_equal(event->name, "cpu-clock:u");
    assert_int_equal(event->attr.read_format, PERF_FORMAT_ID);
    assert_true(event->attr.ksymbol && !event->attr.build_id && event->attr.sample_freq == 500);
    assert_memory_equal(&asked(fake, 1)->attr, &event->attr, sizeof event->attr);
    AUTO_FREE char *line = events_describe_fallbacks(&fake->events);
    assert_contains(line, "cpu-clock; user space only");
    assert_contains(line, "500 Hz");

    assert_true(open_on(fake, "11", "0-1"));
    assert_int_equal(fake->opened.count, 4);
    assert_string_equal(event->name, "cpu-clock:u");
}

static int refuse_kernel_frames(const struct open_request *request)
{
    return request->attr->exclude_kernel && request->attr->exclude_callchain_kernel ? 0 : EACCES;
}

static void chains_keep_to_user_space_too(void **state)
{
    struct fake_machine *fake = *state;
    fake->refuse = refuse_kernel_frames;
    struct event *events = fake_parse(fake, "cs,cs:u");
    events[0].attr.sample_type = events[1].attr.sample_type = PERF_SAMPLE_CALLCHAIN;
    assert_true(open_on(fake, "10", NULL));
    assert_string_equal(events[0].name, events[1].name);
}

/* The third member fails, and only on the last CPU; members get no precision. */
static int refuse_late(const struct open_request *request)
{
    bool is_third = request->attr->config == PERF_COUNT_HW_BRANCH_MISSES && request->cpu == 3;
    return request->group_fd >= 0 && (is_third || request->attr->precise_ip) ? EINVAL : 0;
}

static void a_weak_group_is_undone_whole(void **state)
{
    struct fake_machine *fake = *state;
    fake->refuse = refuse_late;
    struct event *events = fake_parse(fake, "cs,{cycles,instructions:p,branch-misses}:W");
    events[1].attr.disabled = 1;
    events[1].attr.sample_period = 1000;
    events[1].attr.read_format = PERF_FORMAT_GROUP;
    size_t before = count_descriptors();
    assert_true(open_on(fake, NULL, "0-3"));
    assert_int_equal(fake->opened.count, 16);
    assert_int_equal(count_descriptors(), before + 16);
    for (size_t i = 4; i < 16; i++) {
        const struct fake_open *open = asked(fake, i);
        assert_int_equal(fake->opened.items[i].event, i / 4);
        assert_int_equal(events[i / 4].leader, i / 4);
        assert_true(open->group_fd == -1 && open->attr.disabled && !open->attr.read_format);
        assert_int_equal(open->attr.sample_period, 1000);
    }
    assert_true(events[2].attr.precise_ip == 1 && !events[2].precision_fallback);
}

static void a_refusal_leaves_nothing_open(void **state)
{
    struct fake_machine *fake = *state;
    fake->refuse = refuse_late;
    fake_parse(fake, "cs,{cycles,branch-misses}");
    assert_false(open_on(fake, NULL, "0-3"));
    assert_contains(fake->error.message, "cannot open branch-misses");
    assert_contains(fake->error.message, "{...}:W");
    assert_int_equal(fake->opened.count, 0);
}

static int refuse_thread_11(const struct open_request *request)
{
    return request->pid == 11 ? ESRCH : 0;
}

static void members_join_the_leader_of_their_own_thread(void **state)
{
    struct fake_machine *fake = *state;
    fake->refuse = refuse_thread_11;
    fake_parse(fake, "{cs,faults}");
    assert_true(open_on(fake, "10-12", NULL));
    assert_int_equal(fake->opened.count, 4);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(asked(fake, 2 + i)->group_fd, asked(fake, i)->fd);
        assert_int_equal(asked(fake, 2 + i)->pid, 10 + 2 * i);
    }
}

static void events_keep_to_the_cpus_of_their_pmu(void **state)
{
    static const int EXPECTED[][2] = {{10, 0}, {10, 1}, {10, 2}, {10, 3}, {-1, 0}, {-1, 2}};
    struct fake_machine *fake = *state;
    fake_hybrid_cpu(fake);
    fake_memory_controllers(fake);
    fake_parse(fake, "cycles,uncore_imc_1/reads/");
    assert_true(open_on(fake, "10", "0-3"));
    assert_int_equal(fake->opened.count, ARRAY_SIZE(EXPECTED));
    for (size_t i = 0; i < ARRAY_SIZE(EXPECTED); i++) {
        assert_int_equal(fake->opened.items[i].event, i / 2);
        assert_int_equal(asked(fake, i)->pid, EXPECTED[i][0]);
        assert_int_equal(asked(fake, i)->cpu, EXPECTED[i][1]);
    }
}

static int refuse_as_paranoid_2(const struct open_request *request)
{
    return request->pid != 0 || !request->attr->exclude_kernel ? EACCES : 0;
}

static int refuse_all_with_eacces(const struct open_request *request)
{
    return EACCES;
}

static int refuse_all_with_eperm(const struct open_request *request)
{
    return EPERM;
}

static void assert_refusal(struct fake_machine *fake, const char *event, const char *tid,
                           const char *words)
{
    fake_parse(fake, event);
    assert_false(open_on(fake, tid, "0"));
    assert_contains(fake->error.message, words);
}

static void refusals_name_their_cause_and_cure(void **state)
{
    struct fake_machine *fake = *state;
    fake->refuse = refuse_as_paranoid_2;
    assert_refusal(fake, "cs", NULL, "whole CPUs; run 'sudo sysctl kernel.perf_event_paranoid=0'");
    assert_refusal(fake, "cs:k", "10",
                   "the kernel; run 'sudo sysctl kernel.perf_event_paranoid=1'");
    assert_refusal(fake, "cs", "10", "may not observe process 10");

    fake->refuse = refuse_all_with_eperm;
    assert_refusal(fake, "cs", "10", "security policy");
    fake_file(fake, "/proc/self/status", "Name:\tx\nCapEff:\t0\nSeccomp:\t2\n");
    assert_refusal(fake, "cs", "10", "seccomp=unconfined");

    fake->refuse = refuse_all_with_eacces;
    fake_file(fake, "/proc/sys/kernel/perf_event_paranoid", "3\n");
    assert_refusal(fake, "cs", "10", "kernel.perf_event_paranoid=2");
}

static void the_levels_of_debian_and_ubuntu_yield_only_to_an_administrator(void **state)
{
    struct fake_machine *fake = *state;
    fake->refuse = refuse_all_with_eacces;
    fake_file(fake, "/proc/sys/kernel/perf_event_paranoid", "4\n");
    assert_refusal(fake, "cs", NULL, "paranoid=0', or run as root or with CAP_SYS_ADMIN");
    fake_file(fake, "/proc/self/status", "Name:\tx\nCapEff:\t4000000000\n"); /* CAP_PERFMON */
    assert_refusal(fake, "cs", "10", "kernel.perf_event_paranoid is 4");
    fake_file(fake, "/proc/self/status", "Name:\tx\nCapEff:\t200000\n"); /* CAP_SYS_ADMIN */
    assert_refusal(fake, "cs", "10", "security policy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fake_machine_test(precision_is_lowered_no_more_than_needed),
        fake_machine_test(several_steps_combine),
        fake_machine_test(chains_keep_to_user_space_too),
        fake_machine_test(a_weak_group_is_undone_whole),
        fake_machine_test(a_refusal_leaves_nothing_open),
        fake_machine_test(members_join_the_leader_of_their_own_thread),
        fake_machine_test(events_keep_to_the_cpus_of_their_pmu),
        fake_machine_test(refusals_name_their_cause_and_cure),
        fake_machine_test(the_levels_of_debian_and_ubuntu_yield_only_to_an_administrator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
