/* Which reads of a thread's memory the records of context switches vouch for. */
#include "unit.h"

#include "record/capture/vouch.h"

enum { THREAD = 7, OTHER = 8 };

#define US(microseconds) (UINT64_C(1000) * (microseconds))
#define OUT(thread, at) ((struct thread_switch){.time = US(at), .tid = (thread), .is_out = true})
#define IN(thread, at) ((struct thread_switch){.time = US(at), .tid = (thread)})
#define SWITCHES(...)                                                                              \
    (struct thread_switch[]){__VA_ARGS__},                                                         \
        sizeof((struct thread_switch[]){__VA_ARGS__}) / sizeof(struct thread_switch)

/* The sample is at 1000 µs, and the read takes 50 µs. */
static bool vouches(uint64_t read_start, bool in_same_call, struct thread_switch *switches,
                    size_t count)
{
    struct snapshot snapshot = {.tid = THREAD,
                                .sample_time = US(1000),
                                .read_start = US(read_start),
                                .read_end = US(read_start + 50),
                                .in_same_call = in_same_call};
    struct snapshot *pointer = &snapshot;
    snapshots_vouch(&(struct snapshots){.items = &pointer, .count = 1},
                    &(struct thread_switches){.items = switches, .count = count});
    return snapshot.vouched;
}

static void a_thread_that_was_displaced_at_once_is_vouched_for(void **state)
{
    assert_true(vouches(1020, false, SWITCHES(IN(THREAD, 1080), OUT(THREAD, 1010), IN(THREAD, 5))));
    assert_true(vouches(1020, false, SWITCHES(OUT(THREAD, 1010), IN(OTHER, 1030))));
    assert_true(vouches(9000, false, SWITCHES(OUT(THREAD, 1010))));
}

static void a_thread_that_ran_on_is_not(void **state)
{
    assert_false(vouches(1020, false, SWITCHES(OUT(OTHER, 1010))));
    assert_false(vouches(1020, false, SWITCHES(OUT(THREAD, 900))));
    assert_false(vouches(1220, false, SWITCHES(OUT(THREAD, 1200))));
    assert_false(
        vouches(1520, false, SWITCHES(OUT(THREAD, 1010), IN(THREAD, 1100), OUT(THREAD, 1500))));
}

static void a_thread_that_ran_elsewhere_during_the_read_is_not(void **state)
{
    assert_false(vouches(1020, false, SWITCHES(OUT(THREAD, 1010), IN(THREAD, 1040))));
    assert_false(
        vouches(1020, true, SWITCHES(OUT(THREAD, 1010), IN(THREAD, 1030), OUT(THREAD, 1040))));
}

static void a_long_system_call_is_vouched_for_by_its_unchanged_stack(void **state)
{
    assert_true(vouches(3020, true, SWITCHES(OUT(THREAD, 3000))));
    assert_false(vouches(3020, true, SWITCHES(OUT(THREAD, 3000), IN(THREAD, 3010))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_was_displaced_at_once_is_vouched_for),
        cmocka_unit_test(a_thread_that_ran_on_is_not),
        cmocka_unit_test(a_thread_that_ran_elsewhere_during_the_read_is_not),
        cmocka_unit_test(a_long_system_call_is_vouched_for_by_its_unchanged_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
