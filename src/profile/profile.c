#include "profile/profile.h"

#include "base/pool.h"
#include "profile/build/builder.h"

enum { MAX_RECORDINGS = 4096, RELEASE_PARTS = 16 };

struct profile_stream {
    struct profile_options options;
    struct warnings *warnings;
    struct recording *recording;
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
    interner_deinit(&builder->threads);
    interner_deinit(&builder->stacks);
    profile_destroy(builder->profile);
    filter_deinit(&builder->filter);
    vec_deinit(&builder->recordings);
    vec_deinit(&builder->images);
    entry_set_deinit(&builder->entries);
    free(builder->location_ids);
}

/* Unmapping a large input takes a while, so that is done beside the passes that leave cores idle.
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
    builder_name(builder);
    builder_stack(builder);
    builder_summarize(builder);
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

struct profile *profile_load(const char *const *paths, size_t count,
                             const struct profile_options *options, struct error *error)
{
    if (count > MAX_RECORDINGS) {
        error_set(error, "at most %d recordings can be merged", MAX_RECORDINGS);
        return NULL;
    }
    CLEANUP(builder_deinit) struct builder builder;
    if (!builder_init(&builder, options, NULL, error))
        return NULL;
    builder.is_whole_input = true;
    struct warnings *warnings = builder.profile->warnings;
    for (size_t i = 0; i < count; i++) {
        struct recording *recording =
            recording_create(perf_reader_open(paths[i], warnings, error), options, warnings);
        vec_push(&builder.profile->owned, recording);
        if (!recording || !recording_advance(recording, PERF_READ_ALL, error))
            return NULL;
        builder_collect(&builder, recording);
    }
    return builder_finish(&builder);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    vec_for_each (recording, &profile->owned)
        recording_destroy(*recording);
    if (profile->owns_warnings)
        warnings_destroy(profile->warnings);
    vec_deinit(&profile->owned);
    vec_deinit(&profile->recordings);
    vec_deinit(&profile->events);
    vec_deinit(&profile->threads);
    vec_deinit(&profile->functions);
    vec_deinit(&profile->symbols);
    vec_deinit(&profile->frames);
    vec_deinit(&profile->locations);
    vec_deinit(&profile->stacks);
    vec_deinit(&profile->entries);
    vec_deinit(&profile->samples);
    arena_deinit(&profile->arena);
    interner_deinit(&profile->strings);
    free(profile);
}

static struct profile_stream *stream_create(struct perf_reader *reader, struct warnings *warnings,
                                            const struct profile_options *options)
{
    if (!reader) {
        warnings_destroy(warnings);
        return NULL;
    }
    struct profile_stream *stream = xmalloc(sizeof *stream);
    *stream =
        (struct profile_stream){*options, warnings, recording_create(reader, options, warnings)};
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
    recording_destroy(stream->recording);
    warnings_destroy(stream->warnings);
    free(stream);
}

struct profile *profile_stream_next(struct profile_stream *stream, int wait_ms, bool *last,
                                    struct error *error)
{
    struct recording *recording = stream->recording;
    bool is_first = !recording->batch;
    CLEANUP(builder_deinit) struct builder builder;
    if (!builder_init(&builder, &stream->options, stream->warnings, error) ||
        !recording_advance(recording, wait_ms, error))
        return NULL;
    *last = recording->batch->last;
    builder.is_whole_input = is_first && *last;
    builder_collect(&builder, recording);
    struct profile *profile = builder_finish(&builder);
    if (stream->options.frees_ended && recording->batch->sidebands.count && !*last)
        timeline_free_ended(recording->timeline, vec_last(&recording->batch->sidebands)->time);
    return profile;
}

bool profile_event_has_name(const struct profile_event *event, const char *name)
{
    return str_starts_with(event->name, name) && strchr(":", event->name[strlen(name)]);
}

bool profile_event_is_clock(const struct profile_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_choice(const struct profile_event *event, const char *name, bool first_choice)
{
    if (!name)
        return event->samples || !first_choice;
    return first_choice ? str_equal(event->name, name) : profile_event_has_name(event, name);
}

bool profile_choose_event(const struct profile *profile, const char *name, uint32_t *event,
                          struct error *error)
{
    for (int pass = 0; pass < 2; pass++) {
        for (*event = 0; *event < profile->events.count; ++*event) {
            if (is_choice(&profile->events.items[*event], name, pass == 0))
                return true;
        }
    }
    const char *path = perf_reader_info(profile->recordings.items[0])->path;
    if (!name)
        return error_set(error, "%s has no events", path);
    return error_set(error, "%s has no event '%s'; 'hotline report --events' lists them", path,
                     name);
}

void profile_function_write_name(const struct profile_function *function, struct out *text)
{
    if (function->named)
        out_str(text, function->name);
    else
        out_printf(text, function->dso[0] == '[' ? "%s" : "[%s]", function->dso);
}

uint64_t profile_wall_clock_start(const struct profile *profile)
{
    /* The clocks of several recordings need not be the same, so then the first speaks for all. */
    const struct perf_info *info = perf_reader_info(profile->recordings.items[0]);
    if (!info->wall_clock_ns || profile->recordings.count > 1 || !profile->entries.count)
        return info->wall_clock_ns;
    return info->wall_clock_ns + profile->first_time - info->wall_clock_at;
}
