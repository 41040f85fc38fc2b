/* The whole page: a profile for each event and view of the frames, and then a list of them. */
#include "view/page/page.h"

#include "profile/transform/split_inlines.h"
#include "view/page/parts.h"

enum { MAX_METRICS = 8 };

struct document {
    struct out *out;
    struct out contents_text;
    struct json contents;
    struct warnings *omissions;
};

struct metrics {
    VEC_MEMBERS(struct cost_metric);
};

static void document_begin(struct document *document, struct out *out)
{
    *document = (struct document){
        .out = out,
        .contents = {.out = &document->contents_text, .spacing = JSON_COMPACT},
        .omissions = warnings_create(),
    };
    out_str(out, (const char *)PAGE_HEAD);
    json_begin_object(&document->contents, NULL);
    json_begin_array(&document->contents, "profiles");
}

static void add_profile(struct document *document, const struct profile *profile,
                        const struct cost_metric *metric, const struct comparison *comparison)
{
    json_begin_object(&document->contents, NULL);
    page_write_text(&document->contents, "event", metric->name);
    json_string(&document->contents, "frames", profile->shows_program ? "program" : "all");
    json_end_object(&document->contents);
    page_write_profile(profile, metric, comparison, document->out);
}

/* Data types are looked for in `profile` for each of `typed`. */
static void document_end(struct document *document, const struct profile *profile,
                         const struct metrics *typed)
{
    struct json *contents = &document->contents;
    json_end_array(contents);
    json_begin_array(contents, "types");
    if (typed->count)
        page_add_types(contents, profile, typed->items, typed->count);
    json_end_array(contents);
    page_write_sentences(contents, "warnings", profile->warnings);
    page_write_sentences(contents, "omissions", document->omissions);
    json_end_object(contents);
    page_write_line(document->out, &document->contents_text, NULL);
    out_str(document->out, "end");
    out_str(document->out, (const char *)PAGE_TAIL);
    out_deinit(&document->contents_text);
    warnings_destroy(document->omissions);
}

/* The choices of the page's list of events: `first`, and then each other event with samples. */
static void list_metrics(const struct profile *profile, const struct cost_metric *first,
                         struct metrics *metrics, struct warnings *omissions)
{
    vec_push(metrics, *first);
    for (uint32_t event = 0; event < profile->events.count; event++) {
        struct cost_metric metric = cost_metric_of_event(profile, event);
        if (!metric.total.samples || str_equal(metric.name, first->name))
            continue;
        if (metrics->count == MAX_METRICS)
            warnings_add(omissions, "The event %s is not shown; export it with -e.", metric.name);
        else
            vec_push(metrics,
                     first->counts_samples ? cost_metric_counting_samples(metric) : metric);
    }
}

/* NULL if no runtime was sampled. */
static struct profile *create_program_view(const struct profile *profile)
{
    if (!profile->shows_program && !profile->has_runtime)
        return NULL;
    struct profile *program = profile->shows_program
                                  ? profile_copy(profile)
                                  : profile_switch_frames(profile, FRAMES_PROGRAM);
    /* On the page, a thread has the same name in both views. */
    vec_for_each (thread, &program->threads)
        if (thread->own_comm)
            thread->comm = thread->own_comm;
    return program;
}

void view_page(const struct profile *profile, const struct cost_metric *metric, struct out *out)
{
    struct profile *all =
        profile->shows_program ? profile_switch_frames(profile, FRAMES_ALL) : profile_copy(profile);
    profile_define_inlines(all);
    struct profile *program = create_program_view(profile);
    struct document document;
    document_begin(&document, out);
    AUTO_VEC struct metrics metrics = {0};
    list_metrics(profile, metric, &metrics, document.omissions);
    vec_for_each (shown, &metrics) {
        if (profile->shows_program)
            add_profile(&document, program, shown, NULL);
        add_profile(&document, all, shown, NULL);
        if (program && !profile->shows_program)
            add_profile(&document, program, shown, NULL);
    }
    document_end(&document, all, &metrics);
    profile_destroy(program);
    profile_destroy(all);
}

void view_page_diff(const struct comparison *comparison, struct out *out)
{
    const struct profile *profile = comparison->profile;
    struct cost_metric metric = cost_metric_of_event(profile, comparison_event(comparison, AFTER));
    struct document document;
    document_begin(&document, out);
    add_profile(&document, profile, &metric, comparison);
    document_end(&document, profile, &(struct metrics){0});
}
