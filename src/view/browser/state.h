/* What the browser's key handling and its drawing share. */
#pragma once

#include "view/browser/live.h"
#include "view/browser/outline.h"
#include "view/browser/terminal.h"
#include "view/browser/text_page.h"

struct browser {
    struct terminal *terminal;
    struct browser_live *live;   /* or NULL */
    const struct profile *given; /* by browser_show */
    struct profile *switched;    /* the same with the other frames, while those are shown */
    enum frame_view frames;      /* the user's choice, or FRAMES_AUTOMATIC before there is one */
    struct outline outline;
    struct scroll scroll;
    bool follows_selection; /* Otherwise the first line is selected, whatever comes to be there. */
    bool is_typing;         /* a search */
    struct error notice;    /* It replaces the hints until the next key. */
    struct text_page page;
    size_t version; /* of the annotated function */
};

/* How many of the outline's lines fit. */
size_t browser_list_height(const struct browser *browser);
void browser_draw(struct browser *browser);

void browser_open_help(struct browser *browser);
void browser_open_warnings(struct browser *browser);
void browser_open_output(struct browser *browser);
void browser_open_details(struct browser *browser, const struct outline_line *line);
