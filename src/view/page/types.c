/* The page's table of data types, which is empty wherever they cannot be found. */
#include "annotate/layout.h"
#include "view/page/parts.h"

enum { MAX_TYPES = 100, MAX_ROWS = 400 };

static void write_costs(struct page *page, const struct layouts *layouts, struct layout_cost reads,
                        struct layout_cost writes)
{
    json_unsigned(&page->json, "reads", layouts_measure(layouts, reads));
    json_unsigned(&page->json, "writes", layouts_measure(layouts, writes));
}

static void write_row(struct page *page, const struct layouts *layouts,
                      const struct layout_row *row)
{
    const char *unused = row->kind == LAYOUT_HOLE ? "(hole)" : "(padding)";
    bool is_member = row->kind == LAYOUT_MEMBER;
    json_begin_object(&page->json, NULL);
    json_unsigned(&page->json, "depth", row->depth);
    json_unsigned(&page->json, "offset", row->offset);
    json_unsigned(&page->json, "size", row->size);
    page_write_text(page, "name", is_member ? row->name : unused);
    page_write_text(page, "type", is_member ? row->type : NULL);
    write_costs(page, layouts, row->reads, row->writes);
    json_end_object(&page->json);
}

static void write_type(struct page *page, const struct layouts *layouts, const struct layout *type)
{
    json_begin_object(&page->json, NULL);
    page_write_text(page, "name", type->name);
    write_costs(page, layouts, type->reads, type->writes);
    size_t shown = MIN(type->rows.count, (size_t)MAX_ROWS);
    json_unsigned(&page->json, "size", type->size);
    json_unsigned(&page->json, "leftOut", type->rows.count - shown);
    json_begin_array(&page->json, "members");
    for (size_t i = 0; i < shown; i++)
        write_row(page, layouts, &type->rows.items[i]);
    json_end_array(&page->json);
    json_end_object(&page->json);
}

void page_add_types(struct page *page)
{
    struct error ignored;
    struct profile_accesses *accesses = profile_accesses_create(page->profile, true, &ignored);
    if (!accesses)
        return;
    struct layouts layouts;
    layouts_init(&layouts, page->profile, accesses, page->metric->events[0], NULL);
    size_t shown = MIN(layouts.count, (size_t)MAX_TYPES);
    json_begin_object(&page->json, "types");
    json_unsigned(&page->json, "total", layouts_measure(&layouts, layouts.total));
    json_unsigned(&page->json, "leftOut", layouts.count - shown);
    page_write_text(page, "note", profile_accesses_skid_note(accesses, page->metric->events[0]));
    json_begin_array(&page->json, "list");
    for (size_t i = 0; i < shown; i++)
        write_type(page, &layouts, &layouts.items[i]);
    json_end_array(&page->json);
    json_end_object(&page->json);
    layouts_deinit(&layouts);
    profile_accesses_destroy(accesses);
}
