#include "unit.h"

#include "base/cursor.h"
#include "base/interner.h"
#include "base/json.h"
#include "base/pool.h"
#include "base/range_history.h"
#include "base/sort.h"

static void map_agrees_with_an_array(void **state)
{
    enum { KEYS = 300 };
    uint64_t model[KEYS] = {0};
    CLEANUP(map_deinit) struct map map = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = random_below(&seed, KEYS);
        const uint64_t *value = map_find(&map, key);
        assert_int_equal(value ? *value : 0, model[key]);
        model[key] = random_below(&seed, 3) ? step : 0;
        if (model[key])
            *map_insert(&map, key, NULL) = step;
        else
            map_remove(&map, key);
    }
    size_t visited = 0;
    struct map_slot pair;
    for (size_t at = 0; map_next(&map, &at, &pair); visited++)
        assert_int_equal(pair.value, model[pair.key]);
    assert_int_equal(visited, map.count);
}

static void interner_gives_dense_ids(void **state)
{
    CLEANUP(interner_deinit) struct interner interner = {0};
    const char *first = interner_share(&interner, "");
    for (uint32_t i = 1; i < 5000; i++)
        assert_int_equal(interner_add(&interner, &i, sizeof i), i);
    assert_ptr_equal(interner_share(&interner, ""), first);
    assert_int_equal(interner_find(&interner, &(uint32_t){77}, sizeof(uint32_t)), 77);
    assert_int_equal(interner_find(&interner, "x", 1), NO_ID);
}

static void sort_is_stable(void **state)
{
    uint64_t seed = 2;
    for (size_t count = 0; count < 5000; count = count * 3 + 1) {
        AUTO_FREE struct keyed *items = xcalloc(count, sizeof *items);
        for (size_t i = 0; i < count; i++)
            items[i] = (struct keyed){.key = random_below(&seed, 9) << random_below(&seed, 64),
                                      .value = i};
        sort_keyed(items, count);
        for (size_t i = 1; i < count; i++)
            assert_true(items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].value < items[i].value));
    }
}

static void history_agrees_with_a_scan(void **state)
{
    CLEANUP(range_history_deinit) struct range_history history = {0};
    uint64_t seed = 3;
    for (uint64_t step = 0; step < 3000; step++) {
        range_history_add(&history, &(struct range_entry){
                                        .start = random_below(&seed, 1 << 20),
                                        .size = random_below(&seed, 2 << random_below(&seed, 20)),
                                        .time = step / 4 + random_below(&seed, 20),
                                    });
        uint64_t address = random_below(&seed, 1 << 20);
        uint64_t time = random_below(&seed, step / 4 + 20);
        struct range_match expected = {0};
        vec_for_each (entry, &history.entries) {
            if (address < entry->start || address >= entry->start + entry->size)
                continue;
            if (entry->time <= time && (!expected.current || entry->time >= expected.current->time))
                expected.current = entry;
            if (entry->time > time && (!expected.next || entry->time < expected.next->time))
                expected.next = entry;
        }
        struct range_match found = range_history_find(&history, address, time);
        assert_ptr_equal(found.current, expected.current);
        assert_ptr_equal(found.next, expected.next);
    }
}

static void history_takes_ranges_to_the_top(void **state)
{
    CLEANUP(range_history_deinit) struct range_history history = {0};
    range_history_add(&history, &(struct range_entry){.start = 5, .size = UINT64_MAX});
    assert_null(range_history_find(&history, 4, 0).current);
    assert_non_null(range_history_find(&history, 5, 0).current);
    assert_non_null(range_history_find(&history, UINT64_MAX, 0).current);
}

static void cursor_stops_at_the_end(void **state)
{
    struct cursor cursor = cursor_make("\x01\x02\x03", 3, true);
    assert_int_equal(cursor_u16(&cursor), 0x0102);
    assert_int_equal(cursor_u16(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    struct error error;
    assert_false(cursor_check(&cursor, "file", 100, "the header", &error));
    assert_string_equal(error.message, "file: the header is cut short or damaged at byte 102");

    cursor = cursor_make("abc", 3, false);
    assert_string_equal(cursor_string(&cursor), "");
    cursor = cursor_make("abc", 3, false);
    assert_null(cursor_take_array(&cursor, UINT64_C(1) << 63, 2));
}

static void leb128_is_read_as_written(void **state)
{
    static const int64_t values[] = {0, 63, 64, -64, -65, 300, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        CLEANUP(out_deinit) struct out out = {0};
        out_sleb(&out, values[i]);
        out_uleb(&out, (uint64_t)values[i]);
        struct cursor cursor = cursor_make(out.data, out.size, false);
        assert_int_equal(cursor_sleb(&cursor), values[i]);
        assert_int_equal(cursor_uleb(&cursor), values[i]);
        assert_int_equal(cursor.at, out.size);
    }
}

static void hostile_names_stay_text(void **state)
{
    const char *name = "\x1b[2J\xc2\x9b\xff\xed\xa0\x80 é\"</script>\xe4\xb8";
    CLEANUP(out_deinit) struct out out = {0};
    out_text(&out, name);
    assert_string_equal(out_string(&out),
                        "\\x1b[2J\\xc2\\x9b\\xff\\xed\\xa0\\x80 é\"</script>\\xe4\\xb8");
    out.size = 0;
    json_string(&(struct json){.out = &out}, NULL, name);
    assert_string_equal(out_string(&out), "\"\\u001b[2J\\u009b\\ufffd\\ufffd\\ufffd\\ufffd "
                                          "é\\\"\\u003c/script>\\ufffd\\ufffd\"");
    out.size = 0;
    out_text_column(&out, "日本語の名前", 8);
    assert_string_equal(out_string(&out), "日本... ");
}

static void json_gets_its_commas_and_lines(void **state)
{
    CLEANUP(out_deinit) struct out out = {0};
    struct json json = {.out = &out};
    json_begin_object(&json, NULL);
    json_optional_string(&json, "absent", NULL);
    json_begin_array(&json, "empty");
    json_end_array(&json);
    json_new_line(&json, 2);
    json_begin_array(&json, "numbers");
    json_signed(&json, NULL, INT64_MIN);
    json_real(&json, NULL, __builtin_inf(), 2);
    json_address(&json, NULL, UINT64_MAX);
    json_end_array(&json);
    json_new_line(&json, 0);
    json_end_object(&json);
    json_finish(&json);
    json_bool(&json, NULL, true);
    assert_string_equal(out_string(&out), "{\"empty\": [],\n  \"numbers\": [-9223372036854775808, "
                                          "null, \"0xffffffffffffffff\"]\n}\ntrue");
}

static void format_number(void *context, size_t index, unsigned worker, struct out *piece)
{
    out_u64(piece, index);
}

static void pieces_come_in_order(void **state)
{
    enum { COUNT = 2000 };
    CLEANUP(out_deinit) struct out out = {0};
    pool_format(8, COUNT, format_number, NULL, &out);
    assert_int_equal(out.size, COUNT * sizeof(uint64_t));
    struct cursor cursor = cursor_make(out.data, out.size, false);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(cursor_u64(&cursor), i);
}

static void *count_cpus(void *count)
{
    *(unsigned *)count = pool_default_jobs();
    return NULL;
}

static void a_spread_thread_may_use_every_cpu(void **state)
{
    unsigned before = pool_default_jobs(), in_thread = 0;
    pthread_t thread;
    pool_spread_threads();
    assert_true(pool_start_thread(&thread, count_cpus, &in_thread));
    pthread_join(thread, NULL);
    assert_int_equal(in_thread, before);
    assert_int_equal(pool_default_jobs(), before);
}

static void percents_are_written_as_by_printf(void **state)
{
    for (uint64_t part = 0; part < 60000; part++) {
        double percent = percent_of(part, 40000) * (part % 1000 == 1 ? -1e9 : 1);
        int width = (int)(part % 3) * 5;
        CLEANUP(out_deinit) struct out out = {0};
        out_percent(&out, percent, (size_t)width);
        AUTO_FREE char *number = xasprintf("%.2f%%", percent);
        AUTO_FREE char *padded = xasprintf("%*s", width, number);
        assert_string_equal(out_string(&out), padded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(interner_gives_dense_ids),
        cmocka_unit_test(sort_is_stable),
        cmocka_unit_test(history_agrees_with_a_scan),
        cmocka_unit_test(history_takes_ranges_to_the_top),
        cmocka_unit_test(cursor_stops_at_the_end),
        cmocka_unit_test(leb128_is_read_as_written),
        cmocka_unit_test(hostile_names_stay_text),
        cmocka_unit_test(json_gets_its_commas_and_lines),
        cmocka_unit_test(pieces_come_in_order),
        cmocka_unit_test(a_spread_thread_may_use_every_cpu),
        cmocka_unit_test(percents_are_written_as_by_printf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
