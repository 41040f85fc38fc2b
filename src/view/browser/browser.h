/* The interactive view of `report` and `top`. */
#pragma once

#include "view/browser/live.h"
#include "view/browser/terminal.h"
#include "view/report/report.h"

struct browser;

#define BROWSER_UNUSABLE                                                                           \
    (HAVE_NCURSES ? "--tui needs a terminal that TERM describes, so this is text"                  \
                  : "this build has no terminal browser (ncursesw), so this is text")

/* False without a suitable terminal, and in a build without ncurses. */
bool browser_is_usable(void);

/* Takes over the terminal; see terminal_open. `live` is NULL for a finished recording. */
struct browser *browser_open(const struct report_options *options, struct browser_live *live,
                             struct error *error);
void browser_close(struct browser *browser);

/* The profile must live until the next one is shown. With NO_ID the event stays as it is. */
void browser_show(struct browser *browser, const struct profile *profile, uint32_t event);

/* Waits for a key and acts on it. False once the browser should close. */
bool browser_step(struct browser *browser, int wait_ms);
struct stop_cause browser_stop_cause(const struct browser *browser);
