/* The lines around the list, and the pages of plain text. */
#include "view/browser/state.h"

#if HAVE_NCURSES

#include "view/browser/outline_draw.h"

#include <inttypes.h>

/* Above the list: the heading, the quality and the titles. Below it: the hints. */
enum { ROWS_ABOVE = 3, ROWS_BELOW = 1, ROWS_FOR_ALL = 6 };

static const char HELP[] = "Up Down PgUp PgDn Home End   move (also j k Space g G)\n"
                           "Enter +     expand or collapse callers and callees\n"
                           "e c         expand all below this line; collapse it\n"
                           "E C         expand the first rows; collapse all\n"
                           "t           zoom into the row's busiest thread, or out\n"
                           "d           zoom into the image (DSO), or out\n"
                           "/           search: keep the rows that hold a text\n"
                           "Esc Left    leave the last zoom or search\n"
                           "a           annotate: cost by instruction and source line\n"
                           "i           show the line's names in full\n"
                           "s           sort by self or by inclusive cost\n"
                           "v           show the program's own functions, or all frames\n"
                           "n           show or hide the number of samples\n"
                           "Tab         next event\n"
                           "w           warnings\n"
                           "? h         this help\n"
                           "q           quit";
static const char LIVE_HELP[] = "p f         pause or resume the display\n"
                                "z           show only the last refresh, or the whole window\n"
                                "o           the command's output";

size_t browser_list_height(const struct browser *browser)
{
    int rows = terminal_rows(browser->terminal);
    return (size_t)(rows < ROWS_FOR_ALL ? MAX(rows - 1, 1) : rows - ROWS_ABOVE - ROWS_BELOW);
}

static void draw_heading(const struct browser *browser, struct pen pen)
{
    const struct outline *outline = &browser->outline;
    const struct browser_live *live = browser->live;
    pen_write(&pen, STYLE_PLAIN, live && live->paused ? " PAUSED  " : " ");
    if (!outline->table) {
        pen_write(&pen, STYLE_PLAIN, "Collecting samples...");
        return;
    }
    const struct profile *profile = outline->profile;
    const struct profile_event *event = &profile->events.items[outline->event];
    pen_printf(&pen, STYLE_PLAIN, "Samples: %" PRIu64, outline->shown.samples);
    if (outline->shown.samples != event->all_samples)
        pen_printf(&pen, STYLE_PLAIN, "/%" PRIu64, event->all_samples);
    pen_printf(&pen, STYLE_PLAIN, " of event '%s'", event->name);
    if (profile->events.count > 1)
        pen_printf(&pen, STYLE_PLAIN, " (%u/%zu)", outline->event + 1, profile->events.count);
    if (live)
        pen_printf(&pen, STYLE_PLAIN, " in the last %.1f s", live->seconds);
    if (event->is_wall && profile->idle.time)
        pen_write(&pen, STYLE_PLAIN, ", without idle time (--idle)");
    if (profile->shows_program || profile->has_runtime)
        pen_write(&pen, STYLE_PLAIN,
                  profile->shows_program ? ", program frames (v: all)"
                                         : ", all frames (v: program)");
    vec_for_each (zoom, &outline->zooms) {
        static const char *const LABELS[] = {
            [ZOOM_THREAD] = "Thread", [ZOOM_IMAGE] = "DSO", [ZOOM_SEARCH] = "Search"};
        pen_printf(&pen, STYLE_PLAIN, " > %s: %s", LABELS[zoom->kind], zoom->text);
        if (zoom->kind == ZOOM_THREAD)
            pen_printf(&pen, STYLE_PLAIN, " (%d)", (int)zoom->tid);
    }
}

static enum style alarm_if(bool condition)
{
    return condition ? STYLE_WARNING : STYLE_FAINT;
}

static void draw_quality(const struct profile *profile, struct pen pen)
{
    const struct profile_quality *quality = &profile->quality;
    uint64_t samples = profile_sample_count(profile);
    if (quality->recovered)
        pen_write(&pen, STYLE_WARNING, " damaged recording ");
    pen_printf(&pen, alarm_if(quality->lost_samples), " %" PRIu64 " lost", quality->lost_samples);
    pen_printf(&pen, alarm_if(quality->cut_stacks), "  %.1f%% cut stacks",
               percent_of(quality->cut_stacks, samples));
    if (quality->unread_stacks)
        pen_printf(&pen, STYLE_WARNING, "  %.1f%% unread stacks",
                   percent_of(quality->unread_stacks, samples));
    pen_printf(&pen, alarm_if(quality->unnamed_samples), "  %.1f%% unnamed",
               percent_of(quality->unnamed_samples, samples));
    size_t count;
    const char *const *warnings = warnings_list(profile->warnings, &count);
    if (count)
        pen_printf(&pen, STYLE_WARNING, "  %zu warning%s (w): %s", count, count == 1 ? "" : "s",
                   warnings[0]);
}

static void draw_hints(const struct browser *browser, struct pen pen)
{
    if (browser->is_typing)
        pen_printf(&pen, STYLE_PLAIN, " Search: %s_", vec_last(&browser->outline.zooms)->text);
    else if (*browser->notice.message)
        pen_printf(&pen, STYLE_PLAIN, " %s", browser->notice.message);
    else
        pen_printf(&pen, STYLE_PLAIN, " ? help  q quit  Enter expand  a annotate  / search  %s%s",
                   browser->outline.zooms.count ? "Esc zoom out" : "t thread  d DSO",
                   browser->live ? "  p pause" : "");
}

static void draw_list(struct browser *browser)
{
    struct terminal *terminal = browser->terminal;
    const struct outline *outline = &browser->outline;
    int rows = terminal_rows(terminal);
    bool is_tall = rows >= ROWS_FOR_ALL;
    int titles = is_tall ? ROWS_ABOVE - 1 : -1;
    size_t height = browser_list_height(browser);
    scroll_clamp(&browser->scroll, outline->lines.count, height);
    if (is_tall)
        draw_heading(browser, pen_start(terminal, 0, STYLE_BAR));
    if (is_tall && outline->profile)
        draw_quality(outline->profile, pen_start(terminal, 1, STYLE_PLAIN));
    if (outline->lines.count) {
        outline_draw(outline, &browser->scroll, terminal, titles, height);
    } else if (outline->table) {
        struct pen pen = pen_start(terminal, titles + 1, STYLE_PLAIN);
        pen_write(&pen, STYLE_FAINT, outline->shown.samples ? " No row matches." : " No samples.");
    }
    if (rows > 1)
        draw_hints(browser, pen_start(terminal, rows - 1, STYLE_BAR));
}

void browser_draw(struct browser *browser)
{
    terminal_erase(browser->terminal);
    if (browser->page.title)
        text_page_draw(&browser->page, browser->terminal);
    else
        draw_list(browser);
    terminal_show(browser->terminal);
}

static void add_text(struct browser *browser, enum style style, const char *text)
{
    text_page_add_wrapped(&browser->page, style, text, terminal_columns(browser->terminal));
}

void browser_open_help(struct browser *browser)
{
    text_page_open(&browser->page, "Help");
    add_text(browser, STYLE_PLAIN, HELP);
    if (browser->live)
        add_text(browser, STYLE_PLAIN, LIVE_HELP);
}

void browser_open_warnings(struct browser *browser)
{
    const struct profile *profile = browser->outline.profile;
    size_t count = 0;
    const char *const *warnings = profile ? warnings_list(profile->warnings, &count) : NULL;
    text_page_open(&browser->page, count ? "Warnings" : "There are no warnings");
    for (size_t i = 0; i < count; i++) {
        add_text(browser, STYLE_PLAIN, warnings[i]);
        add_text(browser, STYLE_PLAIN, "");
    }
}

void browser_open_output(struct browser *browser)
{
    text_page_open(&browser->page, "The command's output");
    add_text(browser, STYLE_PLAIN, out_string(&browser->live->output));
    browser->page.scroll.selected = browser->page.lines.count;
}

void browser_open_details(struct browser *browser, const struct outline_line *line)
{
    const struct outline *outline = &browser->outline;
    const struct sort_keys *keys = &outline->options.table.keys;
    text_page_open(&browser->page, "Details");
    if (line->node && line->node->function != CALL_CUT) {
        const struct profile_function *function =
            &outline->profile->functions.items[line->node->function];
        add_text(browser, STYLE_STRONG, function->name);
        add_text(browser, STYLE_PLAIN, function->dso);
        return;
    }
    CLEANUP(out_deinit) struct out text = {0};
    for (size_t i = 0; i < keys->count; i++) {
        text.size = 0;
        table_write_value(outline->table, line->row, keys->items[i], &text);
        add_text(browser, STYLE_FAINT, keys->items[i]->title);
        add_text(browser, STYLE_PLAIN, out_string(&text));
    }
}

#endif
