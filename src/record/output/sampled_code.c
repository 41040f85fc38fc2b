#include "record/output/sampled_code.h"

#include "image/embed.h"
#include "perfdata/chain.h"
#include "record/stacks/chain.h"

enum { RECENT_COUNT = 4096, NOTED_COUNT = 8192, LOWEST_CODE_ADDRESS = 4096 };

#define KERNEL_SPACE UINT32_MAX

/* An address that has been located. Native code need not be noted a second time. */
struct recent {
    uint64_t address;
    uint32_t space;
    uint32_t epoch : 31;
    uint32_t generated : 1;
    struct time_span span;
};

struct sampled_image {
    struct u64s offsets; /* since the last embedding */
    bool listed;
};

struct sampled_code {
    struct timeline *timeline;
    struct image_store *images;
    struct jit_capture *jit;
    bool list_build_ids;
    VEC(struct sampled_image) by_image;
    struct u32s touched; /* the images that have offsets */
    uint32_t user_epoch, kernel_epoch;
    struct recent recent[RECENT_COUNT];
    struct place noted[NOTED_COUNT]; /* so that each new process does not bring the same ones */
};

struct sampled_code *sampled_code_create(struct timeline *timeline, struct image_store *images,
                                         struct jit_capture *jit, bool list_build_ids)
{
    struct sampled_code *code = xcalloc(1, sizeof *code);
    code->timeline = timeline;
    code->images = images;
    code->jit = jit;
    code->list_build_ids = list_build_ids;
    code->user_epoch = code->kernel_epoch = 1;
    return code;
}

void sampled_code_destroy(struct sampled_code *code)
{
    if (!code)
        return;
    vec_for_each (image, &code->by_image)
        vec_deinit(&image->offsets);
    vec_deinit(&code->by_image);
    vec_deinit(&code->touched);
    free(code);
}

void sampled_code_invalidate_user(struct sampled_code *code)
{
    code->user_epoch = code->user_epoch % INT32_MAX + 1;
}

void sampled_code_invalidate_kernel(struct sampled_code *code)
{
    code->kernel_epoch = code->kernel_epoch % INT32_MAX + 1;
}

static void note_native(struct sampled_code *code, struct place place)
{
    struct place *noted = &code->noted[hash_mix(place.offset, place.image->id) % NOTED_COUNT];
    if (noted->image == place.image && noted->offset == place.offset)
        return;
    *noted = place;
    while (code->by_image.count <= place.image->id)
        vec_push(&code->by_image, (struct sampled_image){0});
    struct u64s *offsets = &code->by_image.items[place.image->id].offsets;
    if (!offsets->count)
        vec_push(&code->touched, place.image->id);
    vec_push(offsets, place.offset);
}

/* A NULL `space` is the kernel's. */
static void note(struct sampled_code *code, struct address_space *space, uint64_t address,
                 uint64_t time)
{
    uint32_t id = space ? space->id : KERNEL_SPACE;
    uint32_t epoch = space ? code->user_epoch : code->kernel_epoch;
    struct recent *recent = &code->recent[hash_mix(address, id) % RECENT_COUNT];
    if (UNLIKELY(recent->address != address || recent->space != id || recent->epoch != epoch ||
                 time < recent->span.from || time > recent->span.last)) {
        struct time_span span = TIME_SPAN_ALL;
        struct place place = space ? address_space_locate(space, address, time, &span)
                                   : timeline_locate_kernel(code->timeline, address, time, &span);
        *recent = (struct recent){address, id, epoch, place_is_generated(place), span};
        if (place.image && !recent->generated)
            note_native(code, place);
    }
    if (recent->generated)
        jit_capture_note(code->jit, space, address, time);
}

void sampled_code_note_chain(struct sampled_code *code, struct address_space *space,
                             const struct perf_sample *sample, const unaligned_u64 *chain,
                             size_t chain_size)
{
    if (sample->cpumode == PERF_RECORD_MISC_KERNEL)
        note(code, NULL, sample->ip, sample->time);
    else if (sample->cpumode == PERF_RECORD_MISC_USER && space)
        note(code, space, sample->ip, sample->time);

    struct chain_cursor frame =
        chain_cursor_make((struct chain){.words = chain, .size = chain_size}, sample->cpumode);
    while (chain_cursor_next(&frame)) {
        if (frame.mode == CHAIN_MODE_KERNEL)
            note(code, NULL, frame.address - !frame.interrupted, sample->time);
        else if (frame.mode == CHAIN_MODE_USER && space)
            note(code, space, frame.address - !frame.interrupted, sample->time);
    }
}

void sampled_code_note_stack(struct sampled_code *code, struct address_space *space, uint64_t time,
                             struct bytes stack)
{
    const unaligned_u64 *words = (const unaligned_u64 *)stack.data;
    for (size_t i = 0; i < stack.size / sizeof *words; i++)
        if (words[i] > LOWEST_CODE_ADDRESS && words[i] >> 56 == 0)
            note(code, space, words[i] - 1, time);
}

static void sort_without_repeats(struct u64s *numbers)
{
    vec_sort(numbers, u64s_compare);
    size_t kept = 0;
    vec_for_each (number, numbers)
        if (!kept || numbers->items[kept - 1] != *number)
            numbers->items[kept++] = *number;
    numbers->count = kept;
}

static void embed_image(struct sampled_code *code, uint32_t id, struct perf_writer *writer)
{
    struct sampled_image *sampled = &code->by_image.items[id];
    struct image *image = image_store_get(code->images, id);
    CLEANUP(out_deinit) struct out payload = {0};
    sort_without_repeats(&sampled->offsets);
    if (image_embed(image, sampled->offsets.items, sampled->offsets.count, &payload))
        perf_writer_add_embedded(
            writer, EMBEDDED_IMAGE,
            (struct bytes){.data = (const uint8_t *)payload.data, .size = payload.size});
    vec_deinit(&sampled->offsets);

    if (code->list_build_ids && !sampled->listed && image->build_id.size) {
        sampled->listed = true;
        perf_writer_add_file_id(writer, image->path, &image->build_id,
                                image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE);
    }
}

void sampled_code_embed(struct sampled_code *code, struct perf_writer *writer)
{
    vec_for_each (id, &code->touched)
        embed_image(code, *id, writer);
    code->touched.count = 0;
}
