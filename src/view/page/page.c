#include "view/page/page.h"

#include "base/gzip.h"
#include "view/frames_note.h"
#include "view/page/parts.h"

enum { MAX_WARNINGS = 100, GZIP_LEVEL = 3 };

static void add_summary(struct page *page)
{
    const struct profile *profile = page->profile;
    const struct cost_metric *metric = page->metric;
    uint64_t cut = 0;
    uint64_t unread = 0;
    uint64_t unnamed = 0;
    AUTO_FREE bool *is_unread = profile_find_unread(profile);
    AUTO_FREE bool *is_left_out = xcalloc(profile->events.count, sizeof *is_left_out);
    vec_for_each (entry, &profile->entries) {
        if (!cost_metric_includes(metric, entry)) {
            is_left_out[entry->event] = true;
            continue;
        }
        uint32_t function =
            profile_location_function(profile, profile_entry_location(profile, entry));
        cut += profile->stacks.items[entry->stack].cut ? entry->samples : 0;
        if (is_unread && profile_stack_has(&profile->stacks.items[entry->stack], is_unread))
            unread += entry->samples;
        unnamed += profile->functions.items[function].named ? 0 : entry->samples;
    }
    page_write_text(page, "event", metric->name);
    json_unsigned(&page->json, "samples", metric->total.samples);
    json_unsigned(&page->json, "lost", profile->quality.lost_samples);
    json_unsigned(&page->json, "cut", cut);
    json_unsigned(&page->json, "unread", unread);
    json_unsigned(&page->json, "unnamed", unnamed);
    page_write_text(page, "framesNote", view_frames_note(profile));
    json_bool(&page->json, "inNanoseconds", metric->unit == COST_NANOSECONDS);

    if (metric->total.samples && !metric->has_stacks)
        warnings_add(page->omissions, "This recording has no stacks, so callers are unknown.");
    for (size_t event = 0; event < profile->events.count; event++)
        if (is_left_out[event])
            warnings_add(page->omissions, "The event %s is not shown; export it with -e.",
                         profile->events.items[event].name);
}

static const char *kind_name(enum image_kind kind)
{
    if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE)
        return "kernel";
    if (kind == IMAGE_JIT)
        return "jit";
    return kind == IMAGE_ANONYMOUS ? "other" : "native";
}

static void add_function(struct page *page, const char *name, const char *dso, enum image_kind kind)
{
    json_begin_array(&page->json, NULL);
    page_write_text(page, NULL, name);
    page_write_text(page, NULL, dso);
    json_string(&page->json, NULL, kind_name(kind));
    json_end_array(&page->json);
}

static void add_functions(struct page *page)
{
    static const char *const SPECIAL_NAMES[PAGE_FIRST_FUNCTION] = {
        [PAGE_ROOT] = "all", [PAGE_CUT] = "[cut]", [PAGE_LEFT_OUT] = "[left out]"};
    json_begin_array(&page->json, "functions");
    for (size_t i = 0; i < PAGE_FIRST_FUNCTION; i++)
        add_function(page, SPECIAL_NAMES[i], "", IMAGE_ANONYMOUS);
    CLEANUP(out_deinit) struct out name = {0};
    vec_for_each (id, &page->functions) {
        const struct profile_function *function = &page->profile->functions.items[*id];
        name.size = 0;
        profile_function_write_name(function, &name);
        add_function(page, out_string(&name), function->dso, function->kind);
    }
    json_end_array(&page->json);
}

static void add_sentences(struct page *page, const char *name, struct warnings *sentences)
{
    size_t count;
    const char *const *list = warnings_list(sentences, &count);
    json_begin_array(&page->json, name);
    for (size_t i = 0; i < MIN(count, (size_t)MAX_WARNINGS); i++)
        page_write_text(page, NULL, list[i]);
    if (count > MAX_WARNINGS) {
        AUTO_FREE char *rest = xasprintf("and %zu more", count - MAX_WARNINGS);
        json_string(&page->json, NULL, rest);
    }
    json_end_array(&page->json);
}

static void write_base64(struct out *out, const uint8_t *data, size_t size)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, (size_t)3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++)
            out_char(out, DIGITS[group >> (18 - 6 * i) & 63]);
        out_repeat(out, '=', 3 - count);
    }
}

/* The data is in base64, so that no name from the recording can be taken for markup. */
static void write_document(struct page *page, struct out *out)
{
    struct out *data = page->json.out;
    out_char(data, '\0');
    out_bytes(data, page->numbers.data, page->numbers.size);
    CLEANUP(out_deinit) struct out packed = {0};
    out_gzip(&packed, (struct bytes){.data = (const uint8_t *)data->data, .size = data->size},
             GZIP_LEVEL);
    out_str(out, (const char *)PAGE_HEAD);
    write_base64(out, (const uint8_t *)packed.data, packed.size);
    out_str(out, (const char *)PAGE_TAIL);
}

void view_page(const struct profile *profile, const struct cost_metric *metric, struct out *out)
{
    CLEANUP(out_deinit) struct out data = {0};
    struct page page = {.profile = profile,
                        .metric = metric,
                        .json = {.out = &data, .spacing = JSON_COMPACT},
                        .omissions = warnings_create()};
    json_begin_object(&page.json, NULL);
    add_summary(&page);
    page_add_tree(&page);
    add_functions(&page);
    page_add_samples(&page);
    page_add_sources(&page);
    page_add_types(&page);
    add_sentences(&page, "warnings", profile->warnings);
    add_sentences(&page, "omissions", page.omissions);
    json_end_object(&page.json);
    write_document(&page, out);

    vec_deinit(&page.nodes);
    free(page.entry_nodes);
    vec_deinit(&page.functions);
    free(page.function_numbers);
    out_deinit(&page.numbers);
    warnings_destroy(page.omissions);
}
