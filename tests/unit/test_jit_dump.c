/* What is believed of a jitdump: damage, lines, unwind data, and a file that is still written. */
#include "base/file.h"
#include "dump_builder.h"
#include "jit/dump/scanner.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#define NOW (1000 * NS_PER_SECOND)
#define DUMP(name, padding)                                                                        \
    CLEANUP(built_dump_deinit) struct built_dump name;                                             \
    built_dump_init(&name, padding)
#define TEXT(literal)                                                                              \
    ((struct bytes){.data = (const uint8_t *)(literal), .size = sizeof(literal) - 1})

static void assert_one_warning(struct built_dump *dump, const char *words)
{
    size_t count;
    const char *const *texts = warnings_list(dump->warnings, &count);
    assert_int_equal(count, 1);
    assert_non_null(strstr(texts[0], "jit-7.dump"));
    assert_non_null(strstr(texts[0], words));
}

static struct jit_hit hit_at(const struct built_dump *dump, uint64_t address)
{
    struct jit_hit hit = {0};
    assert_true(jit_index_find(&dump->index, address, UINT64_MAX, &hit, &TIME_SPAN_ALL));
    return hit;
}

static struct source_frame source_at(const struct built_dump *dump, uint64_t address)
{
    struct jit_hit hit = hit_at(dump, address);
    struct source_stack stack;
    image_find_sources(hit.image, &hit.offset, 1, 1, &stack);
    return stack.count ? stack.frames[0] : (struct source_frame){.file = ""};
}

static struct unwind_rule rule_at(const struct built_dump *dump, uint64_t address)
{
    struct jit_hit hit = hit_at(dump, address);
    return image_find_rule(hit.image, arch_by_name("x86_64"), hit.offset, false);
}

/* Lines `line` and `line + 1`, at the offsets `first` and `second`. */
static void add_lines(struct built_dump *dump, uint64_t address, uint64_t first, uint64_t second,
                      uint32_t line, struct bytes file)
{
    built_dump_record(dump, JIT_DEBUG_INFO, NOW, 16 + 2 * (16 + file.size + 1));
    out_u64(&dump->bytes, address);
    out_u64(&dump->bytes, 2);
    for (uint32_t i = 0; i < 2; i++) {
        out_u64(&dump->bytes, address + (i ? second : first));
        out_u64(&dump->bytes, line + i);
        out_bytes(&dump->bytes, file.data, file.size + 1);
    }
}

static void every_cut_keeps_the_whole_records(void **state)
{
    for (size_t missing = 1; missing < 56 + sizeof "second" + 16; missing++) {
        DUMP(dump, 0);
        built_dump_load(&dump, NOW, 0x1000, 16, "first");
        built_dump_load(&dump, NOW + 1, 0x2000, 16, "second");
        dump.bytes.size -= missing;
        built_dump_read(&dump, JIT_TIMED);
        assert_string_equal(jit_name_at(&dump.index, 0x1000, NOW), "first");
        assert_string_equal(jit_name_at(&dump.index, 0x2000, NOW + 1), "");
        assert_one_warning(&dump, "cut short");
    }
}

static void a_tail_repeated_from_any_byte_loses_nothing(void **state)
{
    for (size_t from = 0; from < 190; from++) {
        DUMP(dump, 0);
        built_dump_load(&dump, NOW, 0x1000, 16, "first");
        built_dump_load(&dump, NOW + 1, 0x1000, 16, "second");
        size_t size = dump.bytes.size;
        char *end = out_reserve(&dump.bytes, size);
        memcpy(end, dump.bytes.data + from, size - from);
        dump.bytes.size += size - from;
        built_dump_load(&dump, NOW + 2, 0x3000, 16, "third");
        built_dump_read(&dump, JIT_TIMED);
        assert_string_equal(jit_name_at(&dump.index, 0x1000, NOW), "first");
        assert_string_equal(jit_name_at(&dump.index, 0x1000, NOW + 5), "second");
        assert_string_equal(jit_name_at(&dump.index, 0x3000, NOW + 5), "third");
        assert_one_warning(&dump, "byte");
    }
}

static void a_hole_of_any_size_loses_nothing(void **state)
{
    for (size_t size = 16; size < 200; size++) {
        DUMP(dump, 0);
        built_dump_load(&dump, NOW, 0x1000, 16, "first");
        out_repeat(&dump.bytes, 0, size);
        built_dump_load(&dump, NOW + 1, 0x2000, 16, "second");
        built_dump_read(&dump, JIT_TIMED);
        assert_string_equal(jit_name_at(&dump.index, 0x1000, NOW), "first");
        assert_string_equal(jit_name_at(&dump.index, 0x2000, NOW + 1), "second");
        assert_one_warning(&dump, "damaged at byte");
    }
}

static void a_newer_version_is_not_read(void **state)
{
    DUMP(dump, 0);
    built_dump_load(&dump, NOW, 0x1000, 16, "first");
    dump.bytes.data[4] = 3;
    built_dump_read(&dump, JIT_TIMED);
    assert_string_equal(jit_name_at(&dump.index, 0x1000, NOW), "");
    assert_one_warning(&dump, "version 3");
}

static void a_record_or_function_past_its_limit_is_damage(void **state)
{
    for (int is_function = 0; is_function < 2; is_function++) {
        DUMP(dump, 0);
        built_dump_load(&dump, NOW, 0x1000, 16, "first");
        size_t at = dump.bytes.size;
        built_dump_load(&dump, NOW, 0x2000, 16, "huge");
        built_dump_load(&dump, NOW, 0x3000, 16, "last");
        if (is_function)
            memcpy(dump.bytes.data + at + 40, &(uint64_t){(UINT64_C(1) << 32) + 16}, 8);
        else
            memcpy(dump.bytes.data + at + 4, &(uint32_t){JIT_MAX_RECORD + 1}, 4);
        built_dump_read(&dump, JIT_TIMED);
        assert_string_equal(jit_name_at(&dump.index, 0x2000, NOW), "");
        assert_string_equal(jit_name_at(&dump.index, 0x3000, NOW), "last");
        assert_one_warning(&dump, "damaged at byte");
    }
}

static void a_long_name_is_cut(void **state)
{
    DUMP(dump, 0);
    CLEANUP(out_deinit) struct out name = {0};
    out_repeat(&name, 'n', JIT_MAX_NAME + 1);
    built_dump_load(&dump, NOW, 0x1000, 16, out_string(&name));
    built_dump_read(&dump, JIT_TIMED);
    assert_int_equal(strlen(jit_name_at(&dump.index, 0x1000, NOW)), JIT_MAX_NAME);
}

static void deep_inlining_keeps_the_innermost_frames_and_the_function(void **state)
{
    CLEANUP(jit_line_table_deinit) struct jit_line_table table = {0};
    for (uint32_t i = 0; i <= JIT_MAX_INLINE_DEPTH; i++)
        vec_push(&table.sites,
                 (struct jit_site){.frame = {.line = i + 1}, .caller = i ? i - 1 : JIT_NO_SITE});
    vec_push(&table.rows, (struct jit_row){.offset = 0, .site = JIT_MAX_INLINE_DEPTH});
    struct source_stack stack = jit_line_table_find(&table, 0, &table.strings);
    assert_int_equal(stack.count, JIT_MAX_INLINE_DEPTH);
    assert_int_equal(stack.frames[0].line, JIT_MAX_INLINE_DEPTH + 1);
    assert_int_equal(stack.frames[stack.count - 1].line, 1);
}

static void lines_follow_their_address_and_moves(void **state)
{
    DUMP(dump, 0);
    add_lines(&dump, 0x1000, 0, 8, 10, TEXT("a.c"));
    add_lines(&dump, 0x2000, 0, 8, 20, TEXT("b.c"));
    add_lines(&dump, 0x9000, 0, 8, 90, TEXT("orphan.c"));
    built_dump_record(&dump, 99, 0, 0);
    built_dump_load(&dump, NOW, 0x3000, 16, "bare");
    built_dump_load(&dump, NOW, 0x1000, 16, "a");
    built_dump_move(&dump, NOW + 1, built_dump_load(&dump, NOW, 0x2000, 16, "b"), 0x2000, 0x4000,
                    16);
    built_dump_read(&dump, JIT_TIMED);
    assert_int_equal(source_at(&dump, 0x3000).line, 0);
    assert_int_equal(source_at(&dump, 0x1007).line, 10);
    assert_int_equal(source_at(&dump, 0x400f).line, 21);
    assert_string_equal(source_at(&dump, 0x4000).file, "b.c");
}

static void bias_is_removed_only_on_evidence(void **state)
{
    static const struct {
        uint32_t padding, first, second, line_at_0x50;
    } cases[] = {
        {JIT_V8_PADDING, 0x40, 0x60, 2}, {0, 0x40, 0x88, 2}, {0, 0x40, 0x60, 1}, {0, 0x40, 0x80, 1},
        {JIT_V8_PADDING, 0, 0x60, 1},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        DUMP(dump, cases[i].padding);
        add_lines(&dump, 0x1000, cases[i].first, cases[i].second, 1, TEXT("a.c"));
        built_dump_load(&dump, NOW, 0x1000, 0x80, "a");
        built_dump_read(&dump, JIT_TIMED);
        assert_int_equal(source_at(&dump, 0x1050).line, cases[i].line_at_0x50);
    }
}

#define JUNK "\x90\x11\x22\x33\x44\x7f\0\0\0\0\0\0\0\0\0\0"

static void damaged_file_names_are_recovered(void **state)
{
    DUMP(dump, JIT_V8_PADDING);
    built_dump_load(&dump, NOW, 0x9000, 16, "JS:~inner /srv/application/library.js:1:1");
    add_lines(&dump, 0x1000, 0x40, 0x48, 5, TEXT(JUNK "/main.js"));
    built_dump_load(&dump, NOW, 0x1000, 16, "JS:*own /srv/application/main.js:1:1");
    add_lines(&dump, 0x2000, 0x40, 0x48, 7, TEXT(JUNK "/library.js"));
    built_dump_load(&dump, NOW, 0x2000, 16, "JS:*inlines /srv/application/main.js:9:1");
    add_lines(&dump, 0x7f0000003000, 0x40, 0x48, 9, TEXT("\x90\x11\x22\x33\x44\x7f\0\0\0"));
    built_dump_load(&dump, NOW, 0x7f0000003000, 16, "JS:*short /tmp/w.js:1:1");
    built_dump_read(&dump, JIT_TIMED);
    assert_string_equal(source_at(&dump, 0x1008).file, "/srv/application/main.js");
    assert_int_equal(source_at(&dump, 0x1008).line, 6);
    assert_string_equal(source_at(&dump, 0x2000).file, "/srv/application/library.js");
    assert_string_equal(source_at(&dump, 0x7f0000003008).file, "/tmp/w.js");
}

/* For `count` functions of 16 bytes from 0x1000 on; the CFA of the Nth is sp + 16 * (N + 1). */
static void add_frames(struct built_dump *dump, struct bytes header, bool header_first,
                       uint32_t frames_address, uint32_t count)
{
    CLEANUP(out_deinit) struct out frames = {0};
    out_bytes(&frames, "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0", 24);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = (uint32_t)frames.size;
        uint32_t entry[] = {16, at + 4, 0x1000 + 16 * i - (frames_address + at + 8), 16,
                            0x0e00 | 16 * (i + 1) << 16};
        out_bytes(&frames, entry, sizeof entry);
    }
    out_u32(&frames, 0);
    uint64_t fields[] = {frames.size + header.size, header.size, 0};
    built_dump_record(dump, JIT_UNWINDING_INFO, NOW, sizeof fields + fields[0]);
    out_bytes(&dump->bytes, fields, sizeof fields);
    out_bytes(&dump->bytes, header.data, header_first ? header.size : 0);
    out_bytes(&dump->bytes, frames.data, frames.size);
    out_bytes(&dump->bytes, header.data, header_first ? 0 : header.size);
}

static void unwind_data_is_read_in_either_order(void **state)
{
    for (int layout = 0; layout < 3; layout++) {
        DUMP(dump, 0);
        add_frames(&dump, TEXT("\x01\x1b\x03\x3b\0\0\0\0"), layout > 0,
                   layout == 2 ? 0x1018 : 0x1010, 1);
        uint64_t index = built_dump_load(&dump, NOW, 0x1000, 16, "described");
        built_dump_move(&dump, NOW + 1, index, 0x1000, 0x5000, 16);
        built_dump_load(&dump, NOW + 2, 0x1000, 16, "bare");
        built_dump_read(&dump, JIT_TIMED);
        assert_int_equal(rule_at(&dump, 0x5008).kind, UNWIND_SP);
        assert_int_equal(rule_at(&dump, 0x5008).cfa_offset, 16);
        assert_int_equal(rule_at(&dump, 0x1008).kind, UNWIND_CHAIN);
    }
}

static void one_record_serves_a_batch(void **state)
{
    DUMP(dump, 0);
    add_frames(&dump, TEXT("\x01\x0c\xff\xff\0\x80\0\0\0\0\0\0"), true, 0x8000, 3);
    for (uint64_t i = 0; i < 4; i++)
        built_dump_load(&dump, NOW, 0x1000 + 16 * i, 16, "member");
    built_dump_read(&dump, JIT_TIMED);
    for (uint64_t i = 0; i < 3; i++)
        assert_int_equal(rule_at(&dump, 0x1008 + 16 * i).cfa_offset, 16 * (i + 1));
    assert_int_equal(rule_at(&dump, 0x1038).kind, UNWIND_CHAIN);
}

static void a_growing_file_is_followed_until_it_is_reused(void **state)
{
    enum { LOADS = 3000, PIECE = 777 };
    DUMP(dump, 0);
    for (uint64_t i = 0; i < LOADS; i++)
        built_dump_load(&dump, NOW + i, 0x1000 * (i + 1), 300, i % 2 ? "odd" : "even");
    AUTO_CLOSE int fd = memfd_create("dump", 0);
    struct jit_dump *reader = jit_dump_create("jit-7.dump", jit_input_follow(dup(fd)), NULL);
    dump.image = jit_dump_image(reader);
    struct jit_placement placement;
    for (size_t at = 0; at < dump.bytes.size; at += PIECE) {
        assert_true(file_write_all(fd, dump.bytes.data + at, MIN(PIECE, dump.bytes.size - at)));
        while (jit_dump_next(reader, false, &placement))
            jit_index_place(&dump.index, JIT_TIMED, &placement);
    }
    assert_int_equal(dump.index.layers[JIT_TIMED].entries.count, LOADS);
    assert_true(jit_dump_input(reader)->bytes.size < dump.bytes.size);
    assert_string_equal(jit_name_at(&dump.index, 0x1000, NOW), "even");

    assert_int_equal(ftruncate(fd, 0), 0);
    assert_false(jit_dump_next(reader, false, &placement));
    assert_true(jit_dump_input(reader)->rewritten);
    assert_string_equal(jit_name_at(&dump.index, 0x1000 * LOADS, NOW), "odd");
    assert_null(jit_name_at(&dump.index, 0x2000, NOW));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_keeps_the_whole_records),
        cmocka_unit_test(a_tail_repeated_from_any_byte_loses_nothing),
        cmocka_unit_test(a_hole_of_any_size_loses_nothing),
        cmocka_unit_test(a_newer_version_is_not_read),
        cmocka_unit_test(a_record_or_function_past_its_limit_is_damage),
        cmocka_unit_test(a_long_name_is_cut),
        cmocka_unit_test(deep_inlining_keeps_the_innermost_frames_and_the_function),
        cmocka_unit_test(lines_follow_their_address_and_moves),
        cmocka_unit_test(bias_is_removed_only_on_evidence),
        cmocka_unit_test(damaged_file_names_are_recovered),
        cmocka_unit_test(unwind_data_is_read_in_either_order),
        cmocka_unit_test(one_record_serves_a_batch),
        cmocka_unit_test(a_growing_file_is_followed_until_it_is_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
