#include "unit.h"

#include "record/source/duplicates.h"

static void one_source_for_each_thread_event_and_cpu(void **state)
{
    /* Thread 2 inherited ids 10 and 11 from thread 1, and then got 20 and 21. */
    struct event_fd fds[] = {
        {.tid = 1, .cpu = 0, .id = 10},
        {.tid = 1, .cpu = 1, .id = 11},
        {.tid = 2, .cpu = 0, .id = 20},
        {.tid = 2, .cpu = 1, .id = 21},
        {.tid = 2, .cpu = 0, .id = 30, .event = 1},
    };
    CLEANUP(duplicates_deinit) struct duplicates duplicates;
    duplicates_init(&duplicates, &(struct open_events){.items = fds, .count = ARRAY_SIZE(fds)});

    assert_false(duplicates_should_drop(&duplicates, 2, 20));
    assert_true(duplicates_should_drop(&duplicates, 2, 10));
    assert_false(duplicates_should_drop(&duplicates, 2, 20));
    assert_false(duplicates_should_drop(&duplicates, 2, 11));
    assert_true(duplicates_should_drop(&duplicates, 2, 21));
    assert_false(duplicates_should_drop(&duplicates, 2, 30));
    assert_false(duplicates_should_drop(&duplicates, 1, 10));

    duplicates_remove_thread(&duplicates, 2);
    assert_false(duplicates_should_drop(&duplicates, 2, 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_source_for_each_thread_event_and_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
