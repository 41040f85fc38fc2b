#include "view/page/parts.h"

#include "base/text.h"

enum { MAX_TEXT_COLUMNS = 1000 };

void page_write_text(struct page *page, const char *key, const char *text)
{
    text = text ? text : "";
    size_t plain = text_plain_prefix(text);
    if (!text[plain] && plain <= MAX_TEXT_COLUMNS) {
        json_string(&page->json, key, text);
        return;
    }
    CLEANUP(out_deinit) struct out shown = {0};
    if (text_columns(text) > MAX_TEXT_COLUMNS)
        out_text_column(&shown, text, MAX_TEXT_COLUMNS);
    else
        out_text(&shown, text);
    json_string(&page->json, key, out_string(&shown));
}
