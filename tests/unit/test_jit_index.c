/* The JIT index against a naive model, and its embedded part against the whole. */
#include "dump_builder.h"
#include "jit/embed.h"
#include "jit/perf_map.h"
#include "unit.h"

#include <inttypes.h>

enum { SEEDS = 60, STEPS = 60, QUERIES = 200, BASE = 0x10000, SPACE = 6000, MAX_SIZE = 3000 };

struct claim {
    uint64_t address, size, time;
    const char *name; /* "" for an empty range */
    uint64_t index;
};

struct model {
    struct built_dump dump;
    struct out map_text;
    struct image *map;
    VEC(struct claim) claims, map_lines;
    uint64_t end_time;
    struct arena arena;
};

static bool covers(const struct claim *claim, uint64_t address)
{
    return address - claim->address < claim->size;
}

static const struct claim *model_current(const struct model *model, uint64_t address, uint64_t time)
{
    const struct claim *current = NULL;
    vec_for_each (claim, &model->claims)
        if (covers(claim, address) && claim->time <= time)
            current = claim;
    return current;
}

static const char *model_name(const struct model *model, uint64_t address, uint64_t time)
{
    const struct claim *found = model_current(model, address, time);
    if (found && *found->name)
        return found->name;
    found = NULL;
    vec_for_each (claim, &model->claims)
        if (!found && covers(claim, address) && claim->time > time)
            found = claim;
    if (found && *found->name)
        return found->name;
    const char *name = "";
    vec_for_each (line, &model->map_lines)
        if (covers(line, address))
            name = line->name;
    return name;
}

static void add_move(struct model *model, struct claim to)
{
    const struct claim *found = model_current(model, to.address ^ 0x400, to.time);
    if (!found || !found->index || model_current(model, found->address, to.time) != found)
        return;
    struct claim from = *found;
    built_dump_move(&model->dump, to.time, from.index, from.address, to.address, from.size);
    vec_push(&model->claims, (struct claim){from.address, from.size, to.time, ""});
    vec_push(&model->claims, (struct claim){to.address, from.size, to.time, from.name, from.index});
}

static void add_step(struct model *model, uint64_t *seed, int step)
{
    /* Many steps share a time, so ties are tested. */
    model->end_time += random_below(seed, 3);
    struct claim claim = {.address = BASE + random_below(seed, SPACE),
                          .size = 1 + random_below(seed, step % 8 ? 200 : MAX_SIZE),
                          .time = model->end_time,
                          .name = arena_printf(&model->arena, "f%d", step)};
    uint64_t kind = random_below(seed, 8);
    if (kind == 0) {
        out_printf(&model->map_text, "%" PRIx64 " %" PRIx64 " %s\n", claim.address, claim.size,
                   claim.name);
        vec_push(&model->map_lines, claim);
    } else if (kind == 1) {
        built_dump_unload(&model->dump, claim.time, claim.address, claim.size);
        claim.name = "";
        vec_push(&model->claims, claim);
    } else if (kind < 4) {
        add_move(model, claim);
    } else {
        claim.index =
            built_dump_load(&model->dump, claim.time, claim.address, claim.size, claim.name);
        vec_push(&model->claims, claim);
    }
}

static void model_init(struct model *model, uint64_t *seed)
{
    *model = (struct model){.end_time = 10};
    built_dump_init(&model->dump, 0);
    for (int step = 0; step < STEPS; step++)
        add_step(model, seed, step);
    built_dump_read(&model->dump, JIT_TIMED);
    struct bytes text = {.data = (const uint8_t *)model->map_text.data,
                         .size = model->map_text.size};
    struct perf_map *map = perf_map_create("perf-7.map", jit_input_from_bytes(text), NULL);
    perf_map_read(map, true, &model->dump.index);
    model->map = perf_map_image(map);
    model->map->id = 1;
}

static void model_deinit(struct model *model)
{
    built_dump_deinit(&model->dump);
    model->map->ops->destroy(model->map);
    out_deinit(&model->map_text);
    vec_deinit(&model->claims);
    vec_deinit(&model->map_lines);
    arena_deinit(&model->arena);
}

static void agrees_with_the_model_throughout_each_span(void **state)
{
    for (uint64_t run = 1; run <= SEEDS; run++) {
        uint64_t seed = run;
        CLEANUP(model_deinit) struct model model;
        model_init(&model, &seed);
        for (int i = 0; i < QUERIES; i++) {
            uint64_t address = BASE + random_below(&seed, SPACE);
            uint64_t time = random_below(&seed, model.end_time + 5);
            const char *name = jit_name_at(&model.dump.index, address, time);
            struct jit_hit hit;
            struct time_span span = TIME_SPAN_ALL;
            if (jit_index_find(&model.dump.index, address, time, &hit, &span)) {
                const struct claim *current = model_current(&model, address, time);
                assert_int_equal(hit.tentative, !current || !*current->name);
            }
            assert_string_equal(name, model_name(&model, address, time));
            assert_string_equal(name, model_name(&model, address, span.from));
            assert_string_equal(name, model_name(&model, address, span.last));
        }
    }
}

struct copy {
    const struct jit_index *whole;
    struct jit_embedded embedded;
    struct jit_embedded_placements placements;
};

static void copy_entry(void *context, enum jit_layer layer, const struct range_entry *entry)
{
    struct copy *copy = context;
    uint32_t function = (uint32_t)entry->value;
    struct jit_embedded_placement placement = {
        .layer = layer,
        .order = (uint64_t)(entry - copy->whole->layers[layer].entries.items),
        .placement = {.image = entry->owner,
                      .function = function,
                      .address = entry->start,
                      .size = (uint32_t)entry->size,
                      .time = entry->time}};
    CLEANUP(out_deinit) struct out payload = {0};
    jit_embed(entry->owner,
              &(struct u32s){.items = &function, .count = function != JIT_NO_FUNCTION},
              &(struct jit_embedded_placements){.items = &placement, .count = 1}, &payload);
    assert_true(jit_embedded_add(
        &copy->embedded,
        (struct bytes){.data = (const uint8_t *)payload.data, .size = payload.size},
        &copy->placements));
}

static int compare_orders(const void *a, const void *b)
{
    return COMPARE(((const struct jit_embedded_placement *)a)->order,
                   ((const struct jit_embedded_placement *)b)->order);
}

static void embedded_part_gives_the_same_answers(void **state)
{
    enum { SAMPLES = 12, LENGTH = 6 };
    for (uint64_t run = 1; run <= SEEDS; run++) {
        uint64_t seed = run;
        CLEANUP(model_deinit) struct model model;
        model_init(&model, &seed);
        struct image_store *images = image_store_create(&(struct image_store_options){0});
        struct copy copy = {.whole = &model.dump.index, .embedded = {.images = images}};
        uint64_t addresses[SAMPLES];
        uint64_t times[SAMPLES];
        for (int i = 0; i < SAMPLES; i++) {
            addresses[i] = BASE + random_below(&seed, SPACE);
            times[i] = random_below(&seed, model.end_time);
            jit_index_visit(copy.whole, addresses[i],
                            (struct time_span){.from = times[i], .last = times[i] + LENGTH},
                            copy_entry, &copy);
        }
        struct jit_index part = {0};
        vec_sort(&copy.placements, compare_orders);
        vec_for_each (entry, &copy.placements)
            jit_index_place(&part, entry->layer, &entry->placement);
        for (int i = 0; i < SAMPLES; i++)
            for (uint64_t time = times[i]; time <= times[i] + LENGTH; time++)
                assert_string_equal(jit_name_at(&part, addresses[i], time),
                                    model_name(&model, addresses[i], time));
        jit_index_deinit(&part);
        vec_deinit(&copy.placements);
        jit_embedded_deinit(&copy.embedded);
        image_store_destroy(images);
    }
}

static void without_a_clock_only_single_functions_are_named(void **state)
{
    CLEANUP(built_dump_deinit) struct built_dump dump;
    built_dump_init(&dump, 0);
    built_dump_load(&dump, 10, 0x1000, 0x20, "first");
    built_dump_load(&dump, 20, 0x1010, 0x20, "second");
    built_dump_load(&dump, 30, 0x1020, 0x10, "second");
    built_dump_read(&dump, JIT_UNCLOCKED);
    assert_string_equal(jit_name_at(&dump.index, 0x1008, 1), "first");
    assert_string_equal(jit_name_at(&dump.index, 0x1018, 25), "");
    assert_string_equal(jit_name_at(&dump.index, 0x1028, 1), "second");
}

static void broken_lines_of_a_map_are_skipped_with_a_warning(void **state)
{
    static const char text[] =
        "0x1000 0x10 first\r\n\nnonsense\n2000 10 a\r2010 10 b\n3000 10 last";
    struct warnings *warnings = warnings_create();
    struct bytes bytes = {.data = (const uint8_t *)text, .size = strlen(text)};
    struct perf_map *map = perf_map_create("perf-7.map", jit_input_from_bytes(bytes), warnings);
    CLEANUP(jit_index_deinit) struct jit_index index = {0};
    perf_map_read(map, true, &index);
    perf_map_warn(map);
    assert_string_equal(jit_name_at(&index, 0x100f, 1), "first");
    assert_string_equal(jit_name_at(&index, 0x2000, 1), "");
    assert_string_equal(jit_name_at(&index, 0x3000, 1), "last");
    size_t count;
    const char *const *texts = warnings_list(warnings, &count);
    assert_int_equal(count, 1);
    assert_non_null(strstr(texts[0], "skipped 2 of its lines, first line 3"));
    perf_map_image(map)->ops->destroy(perf_map_image(map));
    warnings_destroy(warnings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_model_throughout_each_span),
        cmocka_unit_test(embedded_part_gives_the_same_answers),
        cmocka_unit_test(without_a_clock_only_single_functions_are_named),
        cmocka_unit_test(broken_lines_of_a_map_are_skipped_with_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
