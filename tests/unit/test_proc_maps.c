#include "unit.h"

#include "os/proc_maps.h"

static void maps_lines(void **state)
{
    char text[] = "55d0-55e0 r-xp 00002000 fd:1a 42      /opt/my app/two\\012lines (deleted)\n"
                  "not a mapping\n"
                  "9000-8000 r-xp 00000000 00:00 0\n"
                  "7f00-7f80 rw-p 00000000 00:00 0 \n"
                  "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0";
    char *rest = text;
    struct proc_mapping mapping;
    assert_true(proc_maps_next(&rest, &mapping));
    assert_int_equal(mapping.start, 0x55d0);
    assert_int_equal(mapping.end, 0x55e0);
    assert_int_equal(mapping.file_offset, 0x2000);
    assert_int_equal(mapping.major, 0xfd);
    assert_int_equal(mapping.minor, 0x1a);
    assert_int_equal(mapping.inode, 42);
    assert_true(mapping.executable);
    assert_string_equal(mapping.path, "/opt/my app/two\nlines (deleted)");

    assert_true(proc_maps_next(&rest, &mapping));
    assert_int_equal(mapping.start, 0x7f00);
    assert_false(mapping.executable);
    assert_string_equal(mapping.path, "");

    assert_true(proc_maps_next(&rest, &mapping));
    assert_int_equal(mapping.end, 0xffffffffff601000);
    assert_false(proc_maps_next(&rest, &mapping));
}

static void modules_lines(void **state)
{
    char text[] = "hidden 4096 0 - Live 0x0000000000000000\n"
                  "zfs 8192 2 spl,zavl, Live 0xffffffffc0401000 (POE)\n";
    char *rest = text;
    struct proc_mapping mapping;
    assert_true(proc_modules_next(&rest, &mapping));
    assert_string_equal(mapping.path, "zfs");
    assert_int_equal(mapping.start, 0xffffffffc0401000);
    assert_int_equal(mapping.end, 0xffffffffc0403000);
    assert_false(proc_modules_next(&rest, &mapping));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(maps_lines),
                                       cmocka_unit_test(modules_lines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
