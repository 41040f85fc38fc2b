/* What the files that write the page share. web/data.js describes the data from the reader's side.
 */
#pragma once

#include "profile/query/table.h"

/* The first of the page's functions stand for no code. */
enum { PAGE_ROOT, PAGE_CUT, PAGE_LEFT_OUT, PAGE_FIRST_FUNCTION };

struct page_node {
    uint32_t parent;
    uint32_t label; /* twice the page's function, plus 1 if it is inlined */
};

struct page {
    const struct profile *profile;
    uint32_t event;
    bool by_period;
    VEC(struct page_node) nodes; /* The first is the root, and a parent precedes its children. */
    uint32_t *entry_nodes;       /* NO_ID for other events */
    struct u32s functions;       /* the profile's, from PAGE_FIRST_FUNCTION on */
    uint32_t *function_numbers;  /* the reverse; 0 for one that is not on the page */
    struct out json;             /* an object, to which each part adds `,"name":value` */
    struct out numbers;          /* ULEB128 */
    struct warnings *omissions;  /* sentences on what was left out to keep the page small */
};

static inline uint64_t page_weight(const struct page *page, const struct profile_entry *entry)
{
    return page->by_period ? entry->period : entry->samples;
}

/* Untrusted text as a JSON string, with controls and invalid UTF-8 spelled out. NULL gives "". */
void page_write_text(struct page *page, const char *text);

/* Writes a comma, unless an array or an object has just begun. */
void page_separate(struct page *page);

/* In this order: the first fills in the nodes and functions, which the others use. */
void page_add_tree(struct page *page);
void page_add_samples(struct page *page);
void page_add_sources(struct page *page);
void page_add_types(struct page *page);

/* The page's markup, style and script, before and after its data. Made from web/. */
extern const unsigned char PAGE_HEAD[], PAGE_TAIL[];
