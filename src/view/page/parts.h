/* Shared by the files that write the page's data. web/data.js reads and describes that data. */
#pragma once

#include "base/json.h"
#include "profile/query/cost.h"

/* The page's list of functions starts with these three, which are not real functions. */
enum { PAGE_ROOT, PAGE_CUT, PAGE_LEFT_OUT, PAGE_FIRST_FUNCTION };

struct page_node {
    uint32_t parent;
    uint32_t label; /* twice the page's function, plus 1 if it is inlined */
};

struct page {
    const struct profile *profile;
    const struct cost_metric *metric;
    VEC(struct page_node) nodes; /* The first is the root, and a parent precedes its children. */
    uint32_t *entry_nodes;       /* NO_ID for an entry that is not of the metric */
    struct u32s functions;       /* the profile's, from PAGE_FIRST_FUNCTION on */
    uint32_t *function_numbers;  /* the reverse; 0 for one that is not on the page */
    struct json json;            /* inside an object, to which each part adds its members */
    struct out numbers;          /* ULEB128 */
    struct warnings *omissions;  /* sentences on what was left out to keep the page small */
};

/* Untrusted text as a JSON string, with controls and invalid UTF-8 spelled out. NULL gives "". */
void page_write_text(struct page *page, const char *key, const char *text);

/* In this order: the first fills in the nodes and functions, which the others use. */
void page_add_tree(struct page *page);
void page_add_samples(struct page *page);
void page_add_sources(struct page *page);
void page_add_types(struct page *page);

/* The page's markup, style and script, before and after its data. Made from web/. */
extern const unsigned char PAGE_HEAD[], PAGE_TAIL[];
