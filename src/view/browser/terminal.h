/* The screen and the keyboard. However the program ends, the terminal is left as it was found. */
#pragma once

#include "base/error.h"

enum style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_BAR, /* the first and the last line */
    STYLE_SELECTED,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_WARNING,
    STYLE_KERNEL,
    STYLE_JIT,
    STYLE_SOURCE,
    STYLE_COUNT,
};

/* A key is a Unicode character or one of these. */
enum {
    INPUT_NONE = -1, /* The time ran out. */
    INPUT_ESCAPE = 0x1b,
    INPUT_STOP = 0x110000, /* by a signal, or because the terminal has gone */
    INPUT_REDRAW,
    INPUT_UP,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_BACKSPACE,
    INPUT_BACK_TAB,
};

struct stop_cause {
    int signal;    /* or 0 */
    bool by_a_key; /* Then the whole process group got it. */
};

struct terminal;

/* Whether standard output is a terminal that can move its cursor, and there is a keyboard. */
bool terminal_is_usable(void);

/* Call it before starting threads: it blocks the signals that it watches. One at a time. */
struct terminal *terminal_open(struct error *error);
void terminal_close(struct terminal *terminal);

/* Waits for a key; with a negative `wait_ms`, without limit. */
int terminal_read(struct terminal *terminal, int wait_ms);
struct stop_cause terminal_stop_cause(const struct terminal *terminal);

int terminal_rows(const struct terminal *terminal);
int terminal_columns(const struct terminal *terminal);
bool terminal_has_unicode(const struct terminal *terminal);

void terminal_erase(struct terminal *terminal);
void terminal_show(struct terminal *terminal);

/* Writes one line from left to right. What is beyond the screen is dropped. */
struct pen {
    struct terminal *terminal;
    int row, column;
    enum style line_style; /* Unless it is plain, all text on the line gets it. */
};

struct pen pen_start(struct terminal *terminal, int row, enum style line_style);

/* The text is untrusted. If it is cut short, it ends in a mark. */
void pen_write(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* Takes exactly `columns`. */
void pen_write_cell(struct pen *pen, enum style style, const char *text, int columns);
/* Takes PERCENT_COLUMNS, and is coloured by its size. */
void pen_write_percent(struct pen *pen, double percent);

enum { PERCENT_COLUMNS = 8 };
