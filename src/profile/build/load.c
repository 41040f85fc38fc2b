/* Runs the passes of builder.h, for files and for streams. profile/profile.h declares these. */
#include "base/pool.h"
#include "image/sharing.h"
#include "profile/build/builder.h"
#include "profile/build/piece.h"
#include "profile/transform/program_view.h"
#include "profile/transform/transform.h"

enum { MAX_RECORDINGS = 4096, RELEASE_PARTS = 16 };

struct profile_stream {
    struct profile_options options;
    struct warnings *warnings;
    struct recording *recording;
    struct source_cache sources;
};

static bool builder_init(struct builder *builder, const struct profile_options *options,
                         struct warnings *warnings, struct error *error)
{
    struct profile *profile = xcalloc(1, sizeof *profile);
    profile->options = *options;
    if (!options->jobs)
        profile->options.jobs = pool_default_jobs();
    profile->first_time = UINT64_MAX;
    profile->owns_warnings = !warnings;
    profile->warnings = warnings ? warnings : warnings_create();
    *builder = (struct builder){.profile = profile,
                                .locations = location_table_create(),
                                .threads_lock = PTHREAD_MUTEX_INITIALIZER};
    vec_push(&builder->images, NULL);
    return filter_init(&builder->filter, options, error);
}

static void builder_deinit(struct builder *builder)
{
    location_table_destroy(builder->locations);
    wait_table_deinit(&builder->waits);
    interner_deinit(&builder->threads);
    interner_deinit(&builder->details);
    profile_destroy(builder->profile);
    filter_deinit(&builder->filter);
    vec_deinit(&builder->times);
    vec_deinit(&builder->recordings);
    vec_deinit(&builder->images);
    map_deinit(&builder->image_indices);
    entry_set_deinit(&builder->entries);
    free(builder->location_ids);
    vec_deinit(&builder->slices);
    function_set_deinit(&builder->functions);
    code_owners_deinit(&builder->owners);
}

/* Native debug information is slow to read, so it is left alone if no native frame will show. */
static void find_frames(struct builder *builder)
{
    bool may_skip = transform_may_hide_native_code(builder->profile);
    builder_find_frames(builder, may_skip);
    code_owners_init(&builder->owners, builder->profile);
    if (may_skip && !program_view_hides_native_code(builder->profile, &builder->owners))
        builder_find_frames(builder, false);
}

/*
 * Task 0 runs the remaining passes, and each other task releases a part of the input's pages. That
 * takes a while for a large input, and the passes leave cores idle.
 */
static void finish_or_release(void *context, size_t index, unsigned worker)
{
    struct builder *builder = context;
    if (index > 0) {
        vec_for_each (recording, &builder->recordings)
            perf_reader_release_pages((*recording)->reader, (unsigned)index - 1, RELEASE_PARTS);
        return;
    }
    builder_order(builder);
    builder_find_symbols(builder);
    builder_make_stacks(builder);
    find_frames(builder);
    builder_summarize(builder);
}

/* One recording may need stacks from all, so none may be collected without them before this. */
static void builder_prepare(struct builder *builder, const struct recording *recording)
{
    struct profile *profile = builder->profile;
    for (uint32_t id = 0; id < image_store_count(recording->images); id++)
        profile->has_jit_code |= image_store_get(recording->images, id)->kind == IMAGE_JIT;
    profile->options.stacks |= transform_needs_stacks(&profile->options, profile->has_jit_code);
    /* Every view says how many samples have unread frames. */
    profile->options.stacks |= recording->runtime_functions && !recording_knows_flaws(recording);
    profile->options.stacks |= recording->imported != NULL;
    /* What a thread waits for is told from its stack. */
    builder->has_waits |= recording->waits.event != NO_ID;
    profile->options.stacks |= builder->has_waits;
}

static struct profile *builder_finish(struct builder *builder)
{
    const struct profile_options *options = &builder->profile->options;
    bool releases = builder->is_whole_input && !options->samples;
    pool_run(MIN(options->jobs, 2U), releases ? 1 + RELEASE_PARTS : 1, finish_or_release, builder);
    struct profile *profile = builder->profile;
    builder->profile = NULL;
    return profile;
}

/* Collects those recordings that were read since the last call. */
static void collect_new(struct builder *builder, bool is_merging)
{
    struct profile *profile = builder->profile;
    while (builder->recordings.count < profile->owned.count) {
        struct recording *recording = profile->owned.items[builder->recordings.count];
        if (recording->imported)
            builder_import(builder, recording);
        else
            builder_collect(builder, recording);
        if (is_merging && profile->options.only_names)
            recording_summarize_functions(recording, &profile->summaries);
        if (is_merging && !profile->options.keeps_sidebands)
            recording_release_samples(recording);
    }
}

struct profile *profile_load(const char *const *paths, size_t count,
                             const struct profile_options *options, struct error *error)
{
    if (count > MAX_RECORDINGS) {
        error_set(
            error,
            "at most %d recordings can be merged; of a folder, --since and --until choose fewer",
            MAX_RECORDINGS);
        return NULL;
    }
    CLEANUP(builder_deinit) struct builder builder;
    if (!builder_init(&builder, options, NULL, error))
        return NULL;
    builder.is_whole_input = true;
    bool is_merging = count > 1;
    CLEANUP(image_sharing_deinit) struct image_sharing sharing = {0};
    for (size_t i = 0; i < count; i++) {
        struct recording *recording = recording_read(paths[i], &builder.profile->options,
                                                     count == 1 ? RECORDING_ALONE
                                                     : i == 0   ? RECORDING_FIRST
                                                                : RECORDING_LATER,
                                                     builder.profile->warnings, error);
        if (!recording)
            return NULL;
        vec_push(&builder.profile->owned, recording);
        for (uint32_t id = 0; is_merging && id < image_store_count(recording->images); id++)
            image_sharing_add(&sharing, image_store_get(recording->images, id));
        builder_prepare(&builder, recording);
        if (builder.profile->options.stacks)
            collect_new(&builder, is_merging);
        else if (is_merging)
            perf_reader_release_pages(recording->reader, 0, 1);
    }
    collect_new(&builder, is_merging);
    return builder_finish(&builder);
}

static struct profile_stream *stream_create(struct perf_reader *reader, struct warnings *warnings,
                                            const struct profile_options *options)
{
    if (!reader) {
        warnings_destroy(warnings);
        return NULL;
    }
    struct profile_stream *stream = xmalloc(sizeof *stream);
    *stream = (struct profile_stream){.options = *options,
                                      .warnings = warnings,
                                      .recording = recording_create(reader, options, warnings)};
    recording_read_ahead(stream->recording, options);
    return stream;
}

struct profile_stream *profile_stream_open(const char *path, const struct profile_options *options,
                                           struct error *error)
{
    struct warnings *warnings = warnings_create();
    return stream_create(perf_reader_open(path, warnings, error), warnings, options);
}

struct profile_stream *profile_stream_open_fd(int fd, const char *name,
                                              const struct profile_options *options,
                                              struct error *error)
{
    struct warnings *warnings = warnings_create();
    return stream_create(perf_reader_open_fd(fd, name, warnings, error), warnings, options);
}

void profile_stream_close(struct profile_stream *stream)
{
    if (!stream)
        return;
    source_cache_deinit(&stream->sources);
    recording_destroy(stream->recording);
    warnings_destroy(stream->warnings);
    free(stream);
}

/* Initialises `builder`, also when it fails, and collects the stream's next batch into it. */
static bool collect_batch(struct profile_stream *stream, struct builder *builder, int wait_ms,
                          bool *last, struct error *error)
{
    struct recording *recording = stream->recording;
    bool is_first = !recording->batch;
    if (!builder_init(builder, &stream->options, stream->warnings, error) ||
        !recording_advance(recording, wait_ms, error))
        return false;
    *last = recording->batch->last;
    builder->is_whole_input = is_first && *last;
    builder_prepare(builder, recording);
    builder_collect(builder, recording);
    if (stream->options.frees_ended && recording->batch->sidebands.count && !*last)
        timeline_free_ended(recording->timeline, vec_last(&recording->batch->sidebands)->time);
    return true;
}

struct profile *profile_stream_next(struct profile_stream *stream, int wait_ms, bool *last,
                                    struct error *error)
{
    CLEANUP(builder_deinit) struct builder builder;
    return collect_batch(stream, &builder, wait_ms, last, error) ? builder_finish(&builder) : NULL;
}

struct profile_piece *profile_stream_next_piece(struct profile_stream *stream, int wait_ms,
                                                bool *last, struct error *error)
{
    CLEANUP(builder_deinit) struct builder builder;
    if (!collect_batch(stream, &builder, wait_ms, last, error))
        return NULL;
    return profile_piece_create(&builder);
}

struct profile *profile_stream_sum(struct profile_stream *stream,
                                   struct profile_piece *const *pieces, size_t count)
{
    CLEANUP(builder_deinit) struct builder builder;
    /* This cannot fail, since the same filters were parsed when the pieces were collected. */
    builder_init(&builder, &stream->options, stream->warnings, &(struct error){0});
    builder_prepare(&builder, stream->recording);
    free(builder_add_recording(&builder, stream->recording));
    for (size_t i = 0; i < count; i++)
        profile_piece_add_to(pieces[i], &builder);
    source_cache_reserve(&stream->sources, image_store_count(stream->recording->images));
    builder.source_cache = &stream->sources;
    return builder_finish(&builder);
}
