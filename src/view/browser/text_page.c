#include "view/browser/text_page.h"

#if HAVE_NCURSES

#include "base/text.h"

void text_page_open(struct text_page *page, const char *title)
{
    text_page_close(page);
    page->title = arena_strdup(&page->arena, title);
    page->hints = "Esc back";
}

void text_page_close(struct text_page *page)
{
    vec_deinit(&page->lines);
    arena_deinit(&page->arena);
    *page = (struct text_page){0};
}

static void add_line(struct text_page *page, struct page_line line, size_t size)
{
    char *copy = arena_copy(&page->arena, line.text, size);
    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    line.text = copy;
    vec_push(&page->lines, line);
}

void text_page_add(struct text_page *page, enum style style, double percent, const char *text)
{
    add_line(page, (struct page_line){.text = text, .style = style, .percent = percent},
             strlen(text));
}

/* How many bytes of the text go on its first line. */
static size_t first_line_size(const char *text, int columns)
{
    size_t size = 0;
    size_t after_space = 0;
    for (int used = 0; text[size] && text[size] != '\n';) {
        struct text_char next = text_next(text + size);
        used += next.columns;
        if (used > columns && size)
            return after_space ? after_space : size;
        size += next.size;
        if (next.code == ' ')
            after_space = size;
    }
    return size;
}

void text_page_add_wrapped(struct text_page *page, enum style style, const char *text, int columns)
{
    do {
        size_t size = first_line_size(text, columns - 1);
        add_line(page, (struct page_line){.text = text, .style = style}, size);
        text += size + (text[size] == '\n');
    } while (*text);
}

static size_t page_height(const struct terminal *terminal)
{
    return (size_t)MAX(terminal_rows(terminal) - 2, 1);
}

/* The order of Tab: the costliest first, and among equals the upper one. */
static bool comes_before(const struct text_page *page, size_t a, size_t b)
{
    double left = page->lines.items[a].percent;
    double right = page->lines.items[b].percent;
    return left > right || (left == right && a < b);
}

/* Selects the costly line that is next to `from`; after the last one, the first. */
static void select_costly(struct text_page *page, size_t from, bool backwards, size_t height)
{
    size_t next = SIZE_MAX;
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < page->lines.count; i++) {
        if (page->lines.items[i].percent <= 0)
            continue;
        if (first == SIZE_MAX || comes_before(page, i, first) != backwards)
            first = i;
        if (from != SIZE_MAX && i != from && comes_before(page, from, i) != backwards &&
            (next == SIZE_MAX || comes_before(page, i, next) != backwards))
            next = i;
    }
    if (first == SIZE_MAX)
        return;
    page->scroll.selected = next == SIZE_MAX ? first : next;
    page->scroll.top = page->scroll.selected - MIN(page->scroll.selected, height / 2);
}

void text_page_select_hottest(struct text_page *page, const struct terminal *terminal)
{
    select_costly(page, SIZE_MAX, false, page_height(terminal));
}

void text_page_take_key(struct text_page *page, int key, const struct terminal *terminal)
{
    size_t height = page_height(terminal);
    if (key == '\t' || key == INPUT_BACK_TAB)
        select_costly(page, page->scroll.selected, key != '\t', height);
    else if (key == 'H')
        text_page_select_hottest(page, terminal);
    else if (key == 'q' || key == INPUT_ESCAPE || key == INPUT_LEFT || key == '\n')
        text_page_close(page);
    else
        scroll_move(&page->scroll, key, page->lines.count, height);
}

void text_page_draw(struct text_page *page, struct terminal *terminal)
{
    size_t height = page_height(terminal);
    size_t count = page->lines.count;
    struct scroll *scroll = &page->scroll;
    if (page->has_costs)
        scroll_clamp(scroll, count, height);
    else
        scroll->top = scroll->selected = MIN(scroll->selected, count - MIN(count, height));

    struct pen pen = pen_start(terminal, 0, STYLE_BAR);
    pen_printf(&pen, STYLE_PLAIN, " %s", page->title);
    for (size_t i = scroll->top; i < MIN(count, scroll->top + height); i++) {
        const struct page_line *line = &page->lines.items[i];
        bool selected = page->has_costs && i == scroll->selected;
        pen = pen_start(terminal, pen.row + 1, selected ? STYLE_SELECTED : STYLE_PLAIN);
        if (line->percent > 0)
            pen_write_percent(&pen, line->percent);
        pen.column = page->has_costs ? PERCENT_COLUMNS + 2 : 1;
        pen_write(&pen, line->style, line->text);
    }
    pen = pen_start(terminal, (int)height + 1, STYLE_BAR);
    pen_printf(&pen, STYLE_PLAIN, " %s%s", page->hints,
               scroll->top + height < count ? "   (more below)" : "");
}

#endif
