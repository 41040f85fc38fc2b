#include "view/page/parts.h"

#include "base/gzip.h"
#include "base/text.h"

enum { MAX_TEXT_COLUMNS = 1000, MAX_WARNINGS = 100, GZIP_LEVEL = 3 };

bool page_includes(const struct page *page, const struct profile_entry *entry)
{
    return page->comparison ? comparison_side(page->comparison, entry) >= 0
                            : cost_metric_includes(page->metric, entry);
}

void page_write_text(struct json *json, const char *key, const char *text)
{
    text = text ? text : "";
    size_t plain = text_plain_prefix(text);
    if (!text[plain] && plain <= MAX_TEXT_COLUMNS) {
        json_string(json, key, text);
        return;
    }
    CLEANUP(out_deinit) struct out shown = {0};
    if (text_columns(text) > MAX_TEXT_COLUMNS)
        out_text_column(&shown, text, MAX_TEXT_COLUMNS);
    else
        out_text(&shown, text);
    json_string(json, key, out_string(&shown));
}

void page_write_sentences(struct json *json, const char *key, struct warnings *sentences)
{
    size_t count;
    const char *const *list = warnings_list(sentences, &count);
    json_begin_array(json, key);
    for (size_t i = 0; i < MIN(count, (size_t)MAX_WARNINGS); i++)
        page_write_text(json, NULL, list[i]);
    if (count > MAX_WARNINGS) {
        AUTO_FREE char *rest = xasprintf("and %zu more", count - MAX_WARNINGS);
        json_string(json, NULL, rest);
    }
    json_end_array(json);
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

/* It is in base64, so that no name from the recording can be taken for markup. */
void page_write_line(struct out *out, struct out *json, const struct out *numbers)
{
    out_char(json, '\0');
    if (numbers)
        out_bytes(json, numbers->data, numbers->size);
    CLEANUP(out_deinit) struct out packed = {0};
    out_gzip(&packed, (struct bytes){.data = (const uint8_t *)json->data, .size = json->size},
             GZIP_LEVEL);
    write_base64(out, (const uint8_t *)packed.data, packed.size);
    out_char(out, '\n');
}
