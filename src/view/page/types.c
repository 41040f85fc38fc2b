/* The page's table of data types, which is empty wherever they cannot be found. */
#include "annotate/layout.h"
#include "view/page/parts.h"

#include <inttypes.h>

enum { MAX_TYPES = 100, MAX_ROWS = 400 };

static void write_costs(struct page *page, const struct layouts *layouts, struct layout_cost reads,
                        struct layout_cost writes)
{
    out_printf(&page->json, ",\"reads\":%" PRIu64 ",\"writes\":%" PRIu64,
               layouts_measure(layouts, reads), layouts_measure(layouts, writes));
}

static void write_row(struct page *page, const struct layouts *layouts,
                      const struct layout_row *row)
{
    const char *unused = row->kind == LAYOUT_HOLE ? "(hole)" : "(padding)";
    bool is_member = row->kind == LAYOUT_MEMBER;
    page_separate(page);
    out_printf(&page->json,
               "{\"depth\":%u,\"offset\":%" PRIu64 ",\"size\":%" PRIu64 ",\"name\":", row->depth,
               row->offset, row->size);
    page_write_text(page, is_member ? row->name : unused);
    out_str(&page->json, ",\"type\":");
    page_write_text(page, is_member ? row->type : NULL);
    write_costs(page, layouts, row->reads, row->writes);
    out_char(&page->json, '}');
}

static void write_type(struct page *page, const struct layouts *layouts, const struct layout *type)
{
    page_separate(page);
    out_str(&page->json, "{\"name\":");
    page_write_text(page, type->name);
    write_costs(page, layouts, type->reads, type->writes);
    size_t shown = MIN(type->rows.count, (size_t)MAX_ROWS);
    out_printf(&page->json, ",\"size\":%" PRIu64 ",\"leftOut\":%zu,\"members\":[", type->size,
               type->rows.count - shown);
    for (size_t i = 0; i < shown; i++)
        write_row(page, layouts, &type->rows.items[i]);
    out_str(&page->json, "]}");
}

void page_add_types(struct page *page)
{
    struct error ignored;
    struct profile_accesses *accesses = profile_accesses_create(page->profile, true, &ignored);
    if (!accesses)
        return;
    struct layouts layouts;
    layouts_init(&layouts, page->profile, accesses, page->event, NULL);
    size_t shown = MIN(layouts.count, (size_t)MAX_TYPES);
    out_printf(&page->json, ",\"types\":{\"total\":%" PRIu64 ",\"leftOut\":%zu,\"note\":",
               layouts_measure(&layouts, layouts.total), layouts.count - shown);
    page_write_text(page, profile_accesses_skid_note(accesses, page->event));
    out_str(&page->json, ",\"list\":[");
    for (size_t i = 0; i < shown; i++)
        write_type(page, &layouts, &layouts.items[i]);
    out_str(&page->json, "]}");
    layouts_deinit(&layouts);
    profile_accesses_destroy(accesses);
}
