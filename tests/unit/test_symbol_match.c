/* The one-pass matcher and the index behind repeated queries, against a naive search. */
#include "unit.h"

#include "image/binary.h"

enum { SYMBOL_COUNT = 40, SPAN = 600, ROUNDS = 300 };

static struct image_symbol naive_search(const struct symbol_candidate *symbols, uint64_t address)
{
    const struct symbol_candidate *cover = NULL, *last = NULL;
    uint64_t next = SPAN;
    for (const struct symbol_candidate *s = symbols; s < symbols + SYMBOL_COUNT; s++) {
        if (s->start > address) {
            next = MIN(next, s->start);
            continue;
        }
        if (address < s->start + s->size && (!cover || s->start > cover->start))
            cover = s;
        if (!last || s->start > last->start || (s->start == last->start && s->size && !last->size))
            last = s;
    }
    if (cover)
        return (struct image_symbol){
            .raw_name = cover->name, .start = cover->start, .size = cover->size};
    if (last && !last->size)
        return (struct image_symbol){
            .raw_name = last->name, .start = last->start, .size = next - last->start};
    return (struct image_symbol){0};
}

static void assert_same(const struct image_symbol *a, const struct image_symbol *b)
{
    assert_ptr_equal(a->raw_name, b->raw_name);
    assert_int_equal(a->start, b->start);
    assert_int_equal(a->size, b->size);
}

static void test_random_tables(void **state)
{
    uint64_t seed = 1;
    char names[SYMBOL_COUNT][2] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_VEC struct u64s addresses = {0};
        for (uint64_t at = 0; (at += 1 + random_below(&seed, 40)) < SPAN;)
            vec_push(&addresses, at);
        struct symbol_match match;
        symbol_match_init(&match, addresses.items, addresses.count);
        struct symbol_candidate symbols[SYMBOL_COUNT];
        for (int i = 0; i < SYMBOL_COUNT; i++) {
            symbols[i] = (struct symbol_candidate){
                .name = names[i], .start = random_below(&seed, SPAN / 4) * 4, .limit = SPAN};
            symbols[i].size = random_below(&seed, 3) ? random_below(&seed, 30) : 0;
            symbol_match_offer(&match, &symbols[i]);
        }
        struct image_symbol found[SPAN] = {0};
        symbol_match_finish(&match, found);
        for (size_t i = 0; i < addresses.count; i++) {
            struct image_symbol expected = naive_search(symbols, addresses.items[i]);
            assert_same(&found[i], &expected);
        }
    }
}

static void test_index_agrees_with_the_first_pass(void **state)
{
    struct error error;
    struct search search = {.root = AT_FDCWD};
    struct elf_file *elf = elf_open(AT_FDCWD, "/proc/self/exe", &error);
    assert_non_null(elf);
    struct binary *binary = binary_create(elf, NULL, elf->path, &search);
    const struct elf_section *text = elf_find_section(elf, ".text");
    AUTO_VEC struct u64s addresses = {0};
    for (uint64_t at = 0; at < text->size; at += 7)
        vec_push(&addresses, text->address + at);
    AUTO_FREE struct image_symbol *all = xcalloc(addresses.count, sizeof *all);
    binary_find_symbols(binary, ELF_FUNCTIONS, addresses.items, addresses.count, all);
    size_t named = 0;
    for (size_t i = 0; i + 3 <= addresses.count; i += 3) {
        struct image_symbol few[3] = {0};
        binary_find_symbols(binary, ELF_FUNCTIONS, addresses.items + i, 3, few);
        for (size_t j = 0; j < 3; j++) {
            assert_same(&few[j], &all[i + j]);
            named += few[j].raw_name != NULL;
        }
    }
    assert_true(named > addresses.count / 2);
    binary_destroy(binary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_tables),
        cmocka_unit_test(test_index_agrees_with_the_first_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
