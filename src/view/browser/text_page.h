/* Text that covers the list for a while: help, warnings, or an annotated function. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "view/browser/scroll.h"

struct page_line {
    const char *text; /* untrusted */
    enum style style;
    double percent; /* 0 if it has no cost */
};

/* A zeroed one is not open. It keeps copies, so it may outlive what it shows. */
struct text_page {
    const char *title;
    const char *hints;
    bool has_costs; /* Then it has a selection; otherwise it only scrolls. */
    VEC(struct page_line) lines;
    struct scroll scroll;
    struct arena arena;
};

void text_page_open(struct text_page *page, const char *title);
void text_page_close(struct text_page *page);

void text_page_add(struct text_page *page, enum style style, double percent, const char *text);
/* Breaks the text at its newlines, and between words where it is wider than `columns`. */
void text_page_add_wrapped(struct text_page *page, enum style style, const char *text, int columns);

void text_page_select_hottest(struct text_page *page, const struct terminal *terminal);
void text_page_take_key(struct text_page *page, int key, const struct terminal *terminal);
void text_page_draw(struct text_page *page, struct terminal *terminal);
