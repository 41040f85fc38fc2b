#include "profile/recording.h"

#include "base/cursor.h"
#include "image/embed.h"
#include "perfdata/embedded.h"

struct recording *recording_create(struct perf_reader *reader,
                                   const struct profile_options *options, struct warnings *warnings)
{
    if (!reader)
        return NULL;
    struct recording *recording = xcalloc(1, sizeof *recording);
    recording->reader = reader;
    recording->info = perf_reader_info(reader);
    recording->warnings = warnings;
    recording->images = image_store_create(&(struct image_store_options){
        .symfs = options->symfs,
        .kallsyms = options->kallsyms,
        .vmlinux = options->vmlinux,
        .recording = recording->info,
        .warnings = warnings,
    });
    recording->timeline = timeline_create(recording->images);
    recording->jit = jit_sources_create(recording->info, recording->timeline, recording->images,
                                        options->symfs, warnings);
    return recording;
}

void recording_destroy(struct recording *recording)
{
    if (!recording)
        return;
    vec_deinit(&recording->pending_stacks);
    map_deinit(&recording->pending_by_sample);
    jit_sources_destroy(recording->jit);
    timeline_destroy(recording->timeline);
    image_store_destroy(recording->images);
    perf_reader_close(recording->reader);
    free(recording);
}

static bool add_pending_stack(struct recording *recording, struct bytes payload)
{
    struct pending_stack pending;
    if (!pending_stack_decode(payload, &pending))
        return false;
    *map_insert(&recording->pending_by_sample, hash_mix(pending.tid, pending.time), NULL) =
        recording->pending_stacks.count;
    vec_push(&recording->pending_stacks, pending);
    return true;
}

static bool apply_embedded(struct recording *recording, uint32_t kind, struct bytes payload)
{
    struct cursor cursor = cursor_make(payload.data, payload.size, false);
    switch (kind) {
    case EMBEDDED_RECORDER:
        recording->unwound_by_recorder = cursor_u32(&cursor) & RECORDER_UNWOUND;
        break;
    case EMBEDDED_WARNING: {
        const char *text = cursor_string(&cursor);
        if (*text)
            warnings_add(recording->warnings, "%s", text);
        break;
    }
    case EMBEDDED_IMAGE:
        return image_store_add_embedded(recording->images, payload);
    case EMBEDDED_STACK:
        return add_pending_stack(recording, payload);
    default:
        break;
    }
    return !cursor.failed;
}

bool recording_advance(struct recording *recording, int wait_ms, struct error *error)
{
    recording->pending_stacks.count = 0;
    map_deinit(&recording->pending_by_sample);
    recording->batch = perf_reader_next(recording->reader, wait_ms, error);
    if (!recording->batch)
        return false;
    vec_for_each (side, &recording->batch->sides) {
        if (side->kind != PERF_SIDE_EMBEDDED)
            timeline_apply(recording->timeline, side);
        else if (!apply_embedded(recording, side->embedded.kind, side->embedded.payload))
            warnings_add(recording->warnings,
                         "%s: embedded data of kind %u is damaged, and ignored",
                         recording->info->path, side->embedded.kind);
    }
    jit_sources_update(recording->jit, recording->batch);
    return true;
}

const struct pending_stack *recording_pending_stack(const struct recording *recording,
                                                    const struct perf_sample *sample)
{
    const uint64_t *index =
        map_find(&recording->pending_by_sample, hash_mix(sample->tid, sample->time));
    const struct pending_stack *pending = index ? &recording->pending_stacks.items[*index] : NULL;
    return pending && pending->tid == sample->tid && pending->time == sample->time ? pending : NULL;
}

bool recording_can_unwind(const struct recording *recording)
{
    return !recording->info->arch || str_equal(recording->info->arch, "x86_64");
}
