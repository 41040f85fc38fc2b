/* A selection in a list, and the part of the list that is in sight. */
#pragma once

#include "view/browser/terminal.h"

struct scroll {
    size_t selected, top;
};

/* False if the key does not move the selection. Follow it with scroll_clamp. */
static inline bool scroll_move(struct scroll *scroll, int key, size_t count, size_t height)
{
    size_t step = key == INPUT_PAGE_UP || key == INPUT_PAGE_DOWN || key == ' ' ? height : 1;
    if (key == INPUT_UP || key == 'k' || key == INPUT_PAGE_UP)
        scroll->selected -= MIN(step, scroll->selected);
    else if (key == INPUT_DOWN || key == 'j' || key == INPUT_PAGE_DOWN || key == ' ')
        scroll->selected += step;
    else if (key == INPUT_HOME || key == 'g')
        scroll->selected = 0;
    else if (key == INPUT_END || key == 'G')
        scroll->selected = count;
    else
        return false;
    return true;
}

/* Keeps the selection inside the list and in sight. */
static inline void scroll_clamp(struct scroll *scroll, size_t count, size_t height)
{
    scroll->selected = MIN(scroll->selected, count ? count - 1 : 0);
    scroll->top = MIN(scroll->top, MIN(scroll->selected, count - MIN(count, height)));
    if (height && scroll->selected >= scroll->top + height)
        scroll->top = scroll->selected - height + 1;
}
