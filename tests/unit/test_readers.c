/* Parts of the runtimes' readers, on a page of invented memory. */
#include "unit.h"

#include "runtime/reader/code_window.h"
#include "runtime/v8/heap/source.h"

#include <errno.h>

enum { BASE = 0x100000, PAGE = 4096, WORD = 8 };

static bool read_page(void *page, uint64_t address, void *buffer, size_t size)
{
    if (address - BASE >= PAGE)
        return false;
    memcpy(buffer, (const char *)page + (address - BASE), size);
    return true;
}

static void a_window_of_code_ends_with_its_mapping(void **state)
{
    uint8_t page[PAGE] = {[3] = 1, [PAGE - 3] = 2};
    struct process_memory memory = {.read_fake = read_page, .context = page};
    struct code_window window;
    assert_true(code_window_read(&window, &memory, BASE + 3, 16));
    assert_true(window.code.size == 3 + 16 && window.code.data[window.offset] == 1);
    assert_true(code_window_read(&window, &memory, BASE + PAGE - 3, 16));
    assert_true(window.code.size == 16 + 3 && window.code.data[window.offset] == 2);
    assert_false(code_window_read(&window, &memory, BASE + PAGE, 16));
    assert_int_equal(window.code.size, 0);
}

static void reading_ends_with_the_allowance(void **state)
{
    enum { ALLOWANCE = 1 << 20 };
    uint8_t page[PAGE] = {1};
    struct process_memory memory = {
        .read_fake = read_page, .context = page, .allowance = ALLOWANCE};
    size_t reads = 0;
    while (reads < ALLOWANCE && memory_read_u32(&memory, BASE))
        reads++;
    assert_in_range(reads, 100, ALLOWANCE / PAGE);
    assert_int_equal(memory.failure, E2BIG);
    assert_int_equal(memory_access_error(&memory), 0);
}

/* V8's objects, each with the Map of its type at the same index among the Maps. */
enum { MAP, STRING, SCRIPT, SHARED, TYPE_COUNT, SOURCE = TYPE_COUNT, OBJECT_COUNT };
enum { ONE_BYTE_STRING = 8, SCRIPT_TYPE = 200, SHARED_TYPE, MAP_TYPE };

struct invented_heap {
    uint64_t maps[TYPE_COUNT][2];
    uint64_t objects[OBJECT_COUNT][V8_OBJECT_WORDS];
    uint8_t rest[PAGE];
};

#define TAGGED(member) (BASE + offsetof(struct invented_heap, member) + 1)

static void set_string(uint64_t *string, const char *text)
{
    string[0] = TAGGED(maps[STRING]);
    string[1] = (uint64_t)strlen(text) << 32;
    memcpy(&string[2], text, strlen(text));
}

/* The code outside all functions of the script with the id 1. */
static const struct v8_function *find_script_code(struct v8_sources *sources, int script_id_at,
                                                  const char *name, const char *source)
{
    struct invented_heap page = {
        .maps = {[MAP] = {TAGGED(maps[MAP]), MAP_TYPE},
                 [STRING] = {TAGGED(maps[MAP]), ONE_BYTE_STRING},
                 [SCRIPT] = {TAGGED(maps[MAP]), SCRIPT_TYPE},
                 [SHARED] = {TAGGED(maps[MAP]), SHARED_TYPE}},
        .objects = {
            [SCRIPT] = {TAGGED(maps[SCRIPT]), TAGGED(objects[SOURCE]), TAGGED(objects[STRING])},
            [SHARED] = {TAGGED(maps[SHARED]), 0, TAGGED(objects[SCRIPT])}}};
    page.objects[SCRIPT][script_id_at / WORD] = UINT64_C(1) << 32;
    set_string(page.objects[STRING], name);
    set_string(page.objects[SOURCE], source);
    const struct v8_layout layout = {
        .types = {.script = SCRIPT_TYPE, .shared_info = SHARED_TYPE, .debug_info = -1},
        .map_type = WORD,
        .shared_script = 2 * WORD,
        .shared_flags = 3 * WORD,
        .script_id = script_id_at};
    struct process_memory memory = {.read_fake = read_page, .context = &page};
    struct v8_heap heap = {.layout = &layout, .memory = &memory};
    struct v8_object shared;
    assert_true(v8_read(&heap, TAGGED(objects[SHARED]), &shared));
    const struct v8_function *function =
        v8_sources_find(sources, &heap, &shared, &(struct v8_identity){0});
    map_deinit(&heap.types);
    assert_non_null(function);
    return function;
}

static void the_next_isolate_of_a_thread_has_functions_of_its_own(void **state)
{
    enum { ID_AT = 8 * WORD };
    CLEANUP(v8_sources_deinit) struct v8_sources sources = {0};
    const struct v8_function *first = find_script_code(&sources, ID_AT, "/a.js", "a()");
    assert_ptr_equal(find_script_code(&sources, ID_AT, "/a.js", "a()"), first);
    assert_string_equal(find_script_code(&sources, ID_AT, "/b.js", "b()")->script->path, "/b.js");
    assert_int_equal(
        find_script_code(&sources, ID_AT, "/a.js", "a()\nb()")->script->line_starts.count, 2);
}

static void a_field_beyond_the_copy_of_a_script_is_not_read(void **state)
{
    CLEANUP(v8_sources_deinit) struct v8_sources sources = {0};
    assert_null(
        find_script_code(&sources, (V8_OBJECT_WORDS - 2) * WORD, "/a.js", "a()")->script->map_url);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_of_code_ends_with_its_mapping),
        cmocka_unit_test(reading_ends_with_the_allowance),
        cmocka_unit_test(the_next_isolate_of_a_thread_has_functions_of_its_own),
        cmocka_unit_test(a_field_beyond_the_copy_of_a_script_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
