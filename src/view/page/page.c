#include "view/page/page.h"

#include "base/gzip.h"
#include "base/text.h"
#include "view/page/parts.h"

#include <inttypes.h>

enum { MAX_TEXT_COLUMNS = 1000, MAX_WARNINGS = 100, GZIP_LEVEL = 3 };

void page_write_text(struct page *page, const char *text)
{
    text = text ? text : "";
    size_t plain = text_plain_prefix(text);
    if (!text[plain] && plain <= MAX_TEXT_COLUMNS) {
        out_json(&page->json, text);
        return;
    }
    CLEANUP(out_deinit) struct out shown = {0};
    if (text_columns(text) > MAX_TEXT_COLUMNS)
        out_text_column(&shown, text, MAX_TEXT_COLUMNS);
    else
        out_text(&shown, text);
    out_json(&page->json, out_string(&shown));
}

void page_separate(struct page *page)
{
    if (!strchr("[{", page->json.data[page->json.size - 1]))
        out_char(&page->json, ',');
}

static void add_summary(struct page *page)
{
    const struct profile *profile = page->profile;
    const struct profile_event *event = &profile->events.items[page->event];
    uint64_t cut = 0;
    uint64_t unnamed = 0;
    vec_for_each (entry, &profile->entries) {
        if (entry->event != page->event)
            continue;
        uint32_t function =
            profile_location_function(profile, profile_entry_location(profile, entry));
        cut += profile->stacks.items[entry->stack].cut ? entry->samples : 0;
        unnamed += profile->functions.items[function].named ? 0 : entry->samples;
    }
    out_str(&page->json, "\"event\":");
    page_write_text(page, event->name);
    out_printf(&page->json,
               ",\"samples\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"cut\":%" PRIu64
               ",\"unnamed\":%" PRIu64 ",\"inNanoseconds\":%s",
               event->samples, profile->quality.lost_samples, cut, unnamed,
               page->by_period && profile_event_is_clock(event) ? "true" : "false");

    if (event->samples && !event->has_stacks)
        warnings_add(page->omissions, "This recording has no stacks, so callers are unknown.");
    vec_for_each (other, &profile->events)
        if (other != event && other->samples)
            warnings_add(page->omissions, "The event %s is not shown; export it with -e.",
                         other->name);
}

static const char *kind_name(enum image_kind kind)
{
    if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE)
        return "kernel";
    if (kind == IMAGE_JIT)
        return "jit";
    return kind == IMAGE_ANONYMOUS ? "other" : "native";
}

static void add_functions(struct page *page)
{
    out_str(&page->json, ",\"functions\":[[\"all\",\"\",\"other\"],[\"[cut]\",\"\",\"other\"],"
                         "[\"[left out]\",\"\",\"other\"]");
    CLEANUP(out_deinit) struct out name = {0};
    vec_for_each (id, &page->functions) {
        const struct profile_function *function = &page->profile->functions.items[*id];
        name.size = 0;
        profile_function_write_name(function, &name);
        out_str(&page->json, ",[");
        page_write_text(page, out_string(&name));
        out_char(&page->json, ',');
        page_write_text(page, function->dso);
        out_printf(&page->json, ",\"%s\"]", kind_name(function->kind));
    }
    out_char(&page->json, ']');
}

static void add_sentences(struct page *page, const char *name, struct warnings *sentences)
{
    size_t count;
    const char *const *list = warnings_list(sentences, &count);
    out_printf(&page->json, ",\"%s\":[", name);
    for (size_t i = 0; i < MIN(count, (size_t)MAX_WARNINGS); i++) {
        page_separate(page);
        page_write_text(page, list[i]);
    }
    if (count > MAX_WARNINGS)
        out_printf(&page->json, ",\"and %zu more\"", count - MAX_WARNINGS);
    out_char(&page->json, ']');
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

/* As base64, no name from the recording can be taken for markup. */
static void write_document(struct page *page, struct out *out)
{
    out_char(&page->json, '\0');
    out_bytes(&page->json, page->numbers.data, page->numbers.size);
    CLEANUP(out_deinit) struct out packed = {0};
    out_gzip(&packed,
             (struct bytes){.data = (const uint8_t *)page->json.data, .size = page->json.size},
             GZIP_LEVEL);
    out_str(out, (const char *)PAGE_HEAD);
    write_base64(out, (const uint8_t *)packed.data, packed.size);
    out_str(out, (const char *)PAGE_TAIL);
}

void view_page(const struct profile *profile, uint32_t event, bool by_period, struct out *out)
{
    struct page page = {
        .profile = profile, .event = event, .by_period = by_period, .omissions = warnings_create()};
    out_char(&page.json, '{');
    add_summary(&page);
    page_add_tree(&page);
    add_functions(&page);
    page_add_samples(&page);
    page_add_sources(&page);
    page_add_types(&page);
    add_sentences(&page, "warnings", profile->warnings);
    add_sentences(&page, "omissions", page.omissions);
    out_char(&page.json, '}');
    write_document(&page, out);

    vec_deinit(&page.nodes);
    free(page.entry_nodes);
    vec_deinit(&page.functions);
    free(page.function_numbers);
    out_deinit(&page.json);
    out_deinit(&page.numbers);
    warnings_destroy(page.omissions);
}
