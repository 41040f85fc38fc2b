/* What PLT stubs have pushed at each instruction, which unwinds those that have no CFI. */
#include "unit.h"

#include "arch/x86_64/stubs.h"

#define CODE(text) ((struct bytes){.data = (const uint8_t *)(text), .size = sizeof(text) - 1})

static struct plt_stub decode(struct bytes section, size_t offset)
{
    struct plt_stub stub;
    assert_true(x86_64_decode_plt_stub(section, 0x1000, offset, &stub));
    return stub;
}

static void test_lazy_stub(void **state)
{
    struct bytes plt = CODE("\xff\x35\2\0\0\0"   /*  0: push GOT+8 */
                            "\xff\x25\4\0\0\0"   /*  6: jmp *GOT+16 */
                            "\x0f\x1f\x40\0"     /* 12: nop */
                            "\xff\x25\x10\0\0\0" /* 16: jmp *slot */
                            "\x68\3\0\0\0"       /* 22: push $3 */
                            "\xe9\xe0\xff\xff\xff" /* 27: jmp 0 */);
    assert_true(decode(plt, 0).is_header);
    assert_int_equal(decode(plt, 0).pushed, 8);
    assert_int_equal(decode(plt, 6).pushed, 16);
    assert_int_equal(decode(plt, 16).pushed, 0);
    assert_int_equal(decode(plt, 22).pushed, 0);
    assert_int_equal(decode(plt, 27).pushed, 8);
    assert_int_equal(decode(plt, 27).slot, 0x1000 + 22 + 0x10);
    assert_int_equal(decode(plt, 27).relocation, 3);
}

static void test_header_of_mold(void **state)
{
    struct bytes plt = CODE("\xf3\x0f\x1e\xfa" /*  0: endbr64 */
                            "\x41\x53"         /*  4: push %r11 */
                            "\xff\x35\2\0\0\0" /*  6: push GOT+8 */
                            "\xff\x25\4\0\0\0" /* 12: jmp *GOT+16 */);
    assert_int_equal(decode(plt, 4).pushed, 0);
    assert_int_equal(decode(plt, 6).pushed, 8);
    assert_int_equal(decode(plt, 12).pushed, 16);
    assert_true(decode(plt, 12).is_header);
}

static void test_start_ends_at_the_next_function(void **state)
{
    struct bytes code = CODE("\x31\xed"     /* 0: xor %ebp,%ebp */
                             "\xe8\1\0\0\0" /* 2: call 8 */
                             "\xf4"         /* 7: hlt */
                             "\x55\x48\x89\xe5" /* 8: push %rbp; mov %rsp,%rbp */);
    assert_true(x86_64_is_in_start(code, 6));
    assert_false(x86_64_is_in_start(code, 8));
    assert_false(x86_64_is_in_start(CODE("\x90\x90\xc3"), 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lazy_stub),
        cmocka_unit_test(test_header_of_mold),
        cmocka_unit_test(test_start_ends_at_the_next_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
