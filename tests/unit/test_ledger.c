/* The accounts of a thread's time, from made-up switches, samples and visits. */
#include "unit.h"

#include "record/waits/ledger.h"

enum { PID = 7, START = 1000000, TICK = 1000 };

static void start(struct ledger *ledger)
{
    *ledger = (struct ledger){.options = {.tick_ns = TICK,
                                          .piece_ns = UINT64_MAX / 2,
                                          .follows_all = true,
                                          .has_timer = true,
                                          .timer_sees_kernel = true}};
    ledger_start(ledger, START);
}

/* Times count from the start. */
static void leave(struct ledger *ledger, uint64_t time, bool is_preempted)
{
    ledger_add_switch(ledger, &(struct thread_switch){.time = START + time,
                                                      .pid = PID,
                                                      .tid = PID,
                                                      .is_out = true,
                                                      .is_preempted = is_preempted});
}

static void enter(struct ledger *ledger, uint64_t time)
{
    ledger_add_switch(ledger,
                      &(struct thread_switch){.time = START + time, .pid = PID, .tid = PID});
}

static struct kept_stack *visit(struct ledger *ledger, uint64_t from, uint64_t to)
{
    return ledger_add_visit(ledger, &(struct visit){.pid = PID,
                                                    .tid = PID,
                                                    .outcome = VISIT_BLOCKED,
                                                    .start = START + from,
                                                    .end = START + to,
                                                    .interval = TICK,
                                                    .run_delay = RUN_DELAY_UNKNOWN});
}

static struct kept_stack *sample(struct ledger *ledger, uint64_t time, uint64_t *period)
{
    struct perf_sample taken = {.pid = PID, .tid = PID, .time = START + time, .period = TICK};
    struct kept_stack *stack = ledger_add_sample(ledger, &taken, true);
    *period = taken.period;
    return stack;
}

static uint64_t charged(const struct ledger *ledger, enum thread_state state,
                        const struct kept_stack *stack)
{
    uint64_t sum = 0;
    vec_for_each (charge, &ledger->charges)
        sum += charge->details.state == state && charge->stack == stack ? charge->amount : 0;
    return sum;
}

static void a_wait_that_outlasts_the_recording_counts_for_its_part(void **state)
{
    CLEANUP(ledger_deinit) struct ledger ledger;
    start(&ledger);
    const struct kept_stack *stack = visit(&ledger, 300, 310);
    assert_non_null(stack);
    ledger_stop(&ledger, START + 50000);
    assert_int_equal(ledger.charges.count, 1);
    assert_int_equal(charged(&ledger, THREAD_SLEEPING, stack), 50000);
}

static void a_visit_during_which_the_thread_ran_gives_no_stack(void **state)
{
    CLEANUP(ledger_deinit) struct ledger ledger;
    start(&ledger);
    leave(&ledger, 0, false);
    enter(&ledger, 100);
    leave(&ledger, 105, false);
    assert_null(visit(&ledger, 95, 110));
    assert_non_null(visit(&ledger, 1095, 1110));
}

static void short_waits_go_to_the_next_one_that_is_hit(void **state)
{
    CLEANUP(ledger_deinit) struct ledger ledger;
    start(&ledger);
    const struct kept_stack *stack = NULL;
    for (uint64_t time = 0; time < 1000; time += 200) {
        leave(&ledger, time, false);
        if (time == 600)
            stack = visit(&ledger, 610, 620);
        enter(&ledger, time + 150);
    }
    ledger_stop(&ledger, START + 1000);
    assert_true(charged(&ledger, THREAD_SLEEPING, stack) >= 4 * 150);
    assert_int_equal(charged(&ledger, THREAD_SLEEPING, stack) +
                         charged(&ledger, THREAD_SLEEPING, NULL),
                     5 * 150);
    assert_int_equal(charged(&ledger, THREAD_RUNNING, NULL), 5 * 50);
}

static void a_preemption_goes_to_a_sample_on_its_side_of_a_wait(void **state)
{
    CLEANUP(ledger_deinit) struct ledger ledger;
    start(&ledger);
    uint64_t period;
    const struct kept_stack *before = sample(&ledger, 900, &period);
    assert_int_equal(period, 900);
    leave(&ledger, 1000, true);
    enter(&ledger, 9000);
    leave(&ledger, 9100, false);
    enter(&ledger, 9200);
    assert_ptr_not_equal(sample(&ledger, 9900, &period), before);
    assert_int_equal(period, 100 + 100 + 700);
    assert_int_equal(charged(&ledger, THREAD_RUNNABLE, before), 8000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_that_outlasts_the_recording_counts_for_its_part),
        cmocka_unit_test(a_visit_during_which_the_thread_ran_gives_no_stack),
        cmocka_unit_test(short_waits_go_to_the_next_one_that_is_hit),
        cmocka_unit_test(a_preemption_goes_to_a_sample_on_its_side_of_a_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
