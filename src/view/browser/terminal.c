#include "view/browser/terminal.h"

#if HAVE_NCURSES

#include "base/out.h"
#include "base/text.h"
#include "view/browser/crash_restore.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <term.h>
#include <unistd.h>
#include <wchar.h>

/* term.h has a macro for each capability. */
#undef columns

enum { ESCAPE_DELAY_MS = 25, CONTROL_L = 0x0c, DELETE = 0x7f };

static const int WATCHED[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};

struct terminal {
    SCREEN *screen;
    FILE *keyboard;
    int signals;
    sigset_t earlier_mask;
    struct stop_cause stop;
    bool has_unicode;
    attr_t styles[STYLE_COUNT];
};

/* Standard input may carry the recording. */
static int open_keyboard(void)
{
    return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

static const char *capability(const char *name)
{
    const char *value = tigetstr(name);
    return value && (intptr_t)value != -1 ? value : "";
}

bool terminal_is_usable(void)
{
    AUTO_CLOSE int keyboard = isatty(STDOUT_FILENO) ? open_keyboard() : -1;
    int reason;
    if (keyboard < 0 || setupterm(NULL, STDOUT_FILENO, &reason) != OK)
        return false;
    bool moves_cursor = *capability("cup");
    del_curterm(cur_term);
    return moves_cursor;
}

/* Only the character set is taken, so numbers keep their form. Names are UTF-8 in "C" too. */
static bool choose_character_set(void)
{
    const char *name = setlocale(LC_CTYPE, "");
    bool has_unicode = str_equal(nl_langinfo(CODESET), "UTF-8");
    if (!name || str_equal(name, "C"))
        setlocale(LC_CTYPE, "C.UTF-8");
    return has_unicode;
}

static void choose_styles(struct terminal *terminal)
{
    static const struct {
        attr_t attributes;
        short colour; /* 0 for none */
    } LOOKS[STYLE_COUNT] = {
        [STYLE_FAINT] = {A_DIM},
        [STYLE_STRONG] = {A_BOLD},
        [STYLE_BAR] = {A_REVERSE, COLOR_CYAN},
        [STYLE_SELECTED] = {A_REVERSE},
        [STYLE_HOT] = {A_BOLD, COLOR_RED},
        [STYLE_WARM] = {A_NORMAL, COLOR_GREEN},
        [STYLE_WARNING] = {A_BOLD, COLOR_YELLOW},
        [STYLE_KERNEL] = {A_NORMAL, COLOR_MAGENTA},
        [STYLE_JIT] = {A_NORMAL, COLOR_GREEN},
        [STYLE_SOURCE] = {A_NORMAL, COLOR_CYAN},
    };
    const char *no_colour = getenv("NO_COLOR");
    bool coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                    use_default_colors() == OK;
    for (int style = 0; style < STYLE_COUNT; style++) {
        terminal->styles[style] = LOOKS[style].attributes;
        if (coloured && LOOKS[style].colour &&
            init_pair((short)style, LOOKS[style].colour, -1) == OK)
            terminal->styles[style] |= COLOR_PAIR(style);
    }
}

static void do_nothing(int number)
{
}

/* ncurses takes over each signal that has no handler, so for a moment they all get one. */
static void start_screen(struct terminal *terminal)
{
    sigset_t watched;
    sigemptyset(&watched);
    struct sigaction earlier[ARRAY_SIZE(WATCHED)];
    for (size_t i = 0; i < ARRAY_SIZE(WATCHED); i++) {
        sigaction(WATCHED[i], NULL, &earlier[i]);
        if (earlier[i].sa_handler != SIG_IGN)
            sigaddset(&watched, WATCHED[i]);
    }
    pthread_sigmask(SIG_BLOCK, &watched, &terminal->earlier_mask);
    terminal->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    for (size_t i = 0; i < ARRAY_SIZE(WATCHED); i++)
        signal(WATCHED[i], do_nothing);
    if (terminal->signals >= 0 && terminal->keyboard)
        terminal->screen = newterm(NULL, stdout, terminal->keyboard);
    for (size_t i = 0; i < ARRAY_SIZE(WATCHED); i++)
        sigaction(WATCHED[i], &earlier[i], NULL);
}

struct terminal *terminal_open(struct error *error)
{
    struct terminal *terminal = xcalloc(1, sizeof *terminal);
    terminal->has_unicode = choose_character_set();
    terminal->keyboard = fdopen(open_keyboard(), "r");
    struct termios modes = {0};
    tcgetattr(STDOUT_FILENO, &modes);
    start_screen(terminal);
    if (!terminal->screen) {
        error_set(error, "cannot use the terminal; try --stdio");
        terminal_close(terminal);
        return NULL;
    }
    AUTO_FREE char *leave = xasprintf("%s%s%s%s", capability("sgr0"), capability("cnorm"),
                                      capability("rmkx"), capability("rmcup"));
    crash_restore_enable(&modes, leave);
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    curs_set(0);
    choose_styles(terminal);
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    if (!terminal)
        return;
    if (terminal->screen) {
        endwin();
        crash_restore_disable();
        delscreen(terminal->screen);
    }
    if (terminal->keyboard)
        fclose(terminal->keyboard);
    close_indirect(&terminal->signals);
    setlocale(LC_CTYPE, "C");
    pthread_sigmask(SIG_SETMASK, &terminal->earlier_mask, NULL);
    free(terminal);
}

static void suspend(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    /* If a script started us, its shell may have taken the terminal back already. */
    void (*earlier)(int) = signal(SIGTTOU, SIG_IGN);
    endwin();
    signal(SIGTTOU, earlier);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    refresh();
}

static int start_afresh(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
    return INPUT_REDRAW;
}

static int take_signal(struct terminal *terminal)
{
    struct signalfd_siginfo info;
    if (read(terminal->signals, &info, sizeof info) != sizeof info)
        return INPUT_NONE;
    int number = (int)info.ssi_signo;
    if (number == SIGTSTP)
        suspend();
    if (number == SIGTSTP || number == SIGCONT || number == SIGWINCH)
        return start_afresh();
    terminal->stop = (struct stop_cause){
        .signal = number, .by_a_key = number != SIGHUP && info.ssi_code == SI_KERNEL};
    return INPUT_STOP;
}

static int take_key(void)
{
    static const int NAMED[][2] = {
        {KEY_UP, INPUT_UP},         {KEY_DOWN, INPUT_DOWN},
        {KEY_LEFT, INPUT_LEFT},     {KEY_RIGHT, INPUT_RIGHT},
        {KEY_PPAGE, INPUT_PAGE_UP}, {KEY_NPAGE, INPUT_PAGE_DOWN},
        {KEY_HOME, INPUT_HOME},     {KEY_END, INPUT_END},
        {KEY_BTAB, INPUT_BACK_TAB}, {KEY_BACKSPACE, INPUT_BACKSPACE},
        {KEY_ENTER, '\n'},          {KEY_F(1), '?'},
    };
    wint_t key;
    int kind = get_wch(&key);
    if (kind == ERR)
        return INPUT_NONE;
    if (kind == OK && key == CONTROL_L)
        return start_afresh();
    if (kind == OK)
        return key == DELETE || key == '\b' ? INPUT_BACKSPACE : (int)key;
    for (size_t i = 0; i < ARRAY_SIZE(NAMED); i++)
        if (NAMED[i][0] == (int)key)
            return NAMED[i][1];
    return INPUT_REDRAW;
}

int terminal_read(struct terminal *terminal, int wait_ms)
{
    /* ncurses may hold keys that it has read ahead. */
    int key = take_key();
    if (key != INPUT_NONE)
        return key;
    struct pollfd fds[] = {{terminal->signals, POLLIN}, {fileno(terminal->keyboard), POLLIN}};
    poll(fds, ARRAY_SIZE(fds), wait_ms);
    if (fds[0].revents)
        return take_signal(terminal);
    if (fds[1].revents & ~POLLIN) {
        terminal->stop = (struct stop_cause){.signal = SIGHUP};
        return INPUT_STOP;
    }
    return fds[1].revents ? take_key() : INPUT_NONE;
}

struct stop_cause terminal_stop_cause(const struct terminal *terminal)
{
    return terminal->stop;
}

int terminal_rows(const struct terminal *terminal)
{
    return getmaxy(stdscr);
}

int terminal_columns(const struct terminal *terminal)
{
    return getmaxx(stdscr);
}

bool terminal_has_unicode(const struct terminal *terminal)
{
    return terminal->has_unicode;
}

void terminal_erase(struct terminal *terminal)
{
    erase();
}

void terminal_show(struct terminal *terminal)
{
    refresh();
}

struct pen pen_start(struct terminal *terminal, int row, enum style line_style)
{
    attrset(A_NORMAL);
    mvhline(row, 0, ' ' | terminal->styles[line_style], terminal_columns(terminal));
    return (struct pen){.terminal = terminal, .row = row, .column = 0, .line_style = line_style};
}

/* `text` is valid and has no controls. Widths are the C library's, which ncurses goes by. */
static void put_text(struct pen *pen, const char *text, int end)
{
    for (int start = pen->column; *text && start < end;) {
        struct text_char next = text_next(text);
        text += next.size;
        wchar_t character = wcwidth((wchar_t)next.code) < 0 ? L'?' : (wchar_t)next.code;
        int width = wcwidth(character);
        if (pen->column + width > end || (pen->column + width == end && *text)) {
            mvaddstr(pen->row, pen->column, pen->terminal->has_unicode ? "…" : "~");
            pen->column = end;
            return;
        }
        if (width || pen->column > start)
            mvaddnwstr(pen->row, pen->column, &character, 1);
        pen->column += width;
    }
}

static void write_until(struct pen *pen, enum style style, const char *text, int end)
{
    CLEANUP(out_deinit) struct out safe = {0};
    out_text(&safe, text);
    attrset(pen->terminal->styles[pen->line_style == STYLE_PLAIN ? style : pen->line_style]);
    put_text(pen, out_string(&safe), MIN(end, terminal_columns(pen->terminal)));
}

void pen_write(struct pen *pen, enum style style, const char *text)
{
    write_until(pen, style, text, terminal_columns(pen->terminal));
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_write(pen, style, text);
}

void pen_write_cell(struct pen *pen, enum style style, const char *text, int columns)
{
    int end = pen->column + columns;
    write_until(pen, style, text, end);
    pen->column = end;
}

void pen_write_percent(struct pen *pen, double percent)
{
    /* The thresholds are perf's. */
    enum style style = percent >= 5 ? STYLE_HOT : percent >= 0.5 ? STYLE_WARM : STYLE_FAINT;
    pen_printf(pen, style, "%*.2f%%", PERCENT_COLUMNS - 1, percent);
}

#endif
