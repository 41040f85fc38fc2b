#include "image/kernel/kallsyms.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/interner.h"
#include "base/pool.h"
#include "image/symbols/symbol_match.h"

#include <stdatomic.h>
#include <unistd.h>

enum { READ_SIZE = 16 * 1024, USUAL_TEXT_SIZE = 16 << 20, MAX_TEXT_SIZE = 256 << 20 };

struct kallsyms_entry {
    uint64_t address;
    const char *name;
    uint32_t module; /* NO_ID for the kernel itself */
    uint32_t rank;   /* 0 unless it names code */
};

/*
 * The lines that are known to be sorted by address are searched as text. Only the others are
 * parsed.
 */
struct kallsyms {
    pthread_mutex_t lock;
    int fd; /* -1 once all is read */
    struct bytes mapped;
    struct out read;
    struct bytes text; /* one of those two */
    size_t ordered;    /* the end of the sorted lines */
    bool past_ordered;
    size_t parsed;
    VEC(struct kallsyms_entry) entries;
    uint64_t highest; /* of the kernel's own symbols so far */
    struct interner names;
    pthread_t reader;
    bool has_reader; /* Nothing else touches the table while that runs. */
    atomic_bool reads_ahead;
};

static size_t line_start(const struct kallsyms *table, size_t at)
{
    const uint8_t *before = at ? memrchr(table->text.data, '\n', at) : NULL;
    return before ? (size_t)(before - table->text.data) + 1 : 0;
}

static size_t line_end(const struct kallsyms *table, size_t at)
{
    const uint8_t *end = memchr(table->text.data + at, '\n', table->text.size - at);
    return end ? (size_t)(end - table->text.data) + 1 : table->text.size;
}

/* An editor may have put a byte order mark before the first line, or spaces before any. */
static size_t first_digit(const struct kallsyms *table, size_t at)
{
    const uint8_t *text = table->text.data;
    while (at < table->text.size && (text[at] == ' ' || text[at] == '\t' || text[at] > 0x7f))
        at++;
    return at;
}

static uint64_t address_at(const struct kallsyms *table, size_t at)
{
    uint64_t address = 0;
    for (at = first_digit(table, at); at < table->text.size && table->text.data[at] > ' '; at++) {
        uint8_t digit = table->text.data[at];
        address = address << 4 | (uint64_t)((digit & 15) + (digit > '9' ? 9 : 0));
    }
    return address;
}

/* The kernel's own symbols end at the first line that names a module. */
static void extend_ordered(struct kallsyms *table)
{
    size_t left = table->text.size - table->ordered;
    if (table->past_ordered || !left)
        return;
    const uint8_t *module = memchr(table->text.data + table->ordered, '[', left);
    table->past_ordered = module != NULL;
    table->ordered =
        line_start(table, module ? (size_t)(module - table->text.data) : table->text.size);
    if (table->ordered)
        table->highest = address_at(table, line_start(table, table->ordered - 1));
}

static bool read_more(struct kallsyms *table)
{
    if (table->fd < 0)
        return false;
    ssize_t got = read(table->fd, out_reserve(&table->read, READ_SIZE), READ_SIZE);
    table->read.size += got > 0 ? (size_t)got : 0;
    table->text =
        (struct bytes){.data = (const uint8_t *)table->read.data, .size = table->read.size};
    extend_ordered(table);
    if (got <= 0 || table->read.size > MAX_TEXT_SIZE) {
        close(table->fd);
        table->fd = -1;
    }
    return got > 0;
}

struct kallsyms *kallsyms_open(const char *path, bool unedited, struct error *error)
{
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, error);
    struct bytes mapped;
    if (fd < 0 || !file_map_fd(fd, path, &mapped, error))
        return NULL;
    if (mapped.size > MAX_TEXT_SIZE) {
        file_unmap(&mapped);
        error_set(error, "%s is larger than %d MB, which no kallsyms is", path,
                  MAX_TEXT_SIZE >> 20);
        return NULL;
    }
    struct kallsyms *table = xcalloc(1, sizeof *table);
    /* A file in /proc seems to be empty. */
    table->fd = mapped.size ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    table->mapped = mapped;
    table->text = mapped;
    table->past_ordered = !unedited;
    extend_ordered(table);
    return table;
}

static void *read_ahead(void *argument)
{
    struct kallsyms *table = argument;
    /* What follows the code is seldom asked for, and can be half of the table. */
    static const char last_wanted[] = " _etext\n";
    for (size_t seen = 0; table->reads_ahead && !table->past_ordered && read_more(table);
         seen = table->ordered)
        if (memmem(table->text.data + seen, table->text.size - seen, last_wanted,
                   strlen(last_wanted)))
            break;
    table->reads_ahead = false;
    return NULL;
}

void kallsyms_start_reading(struct kallsyms *table)
{
    /* Growing would copy the text, and leave the old copies resident. */
    out_reserve(&table->read, USUAL_TEXT_SIZE);
    table->reads_ahead = true;
    table->has_reader = pool_start_thread(&table->reader, read_ahead, table);
    if (!table->has_reader)
        table->reads_ahead = false;
}

bool kallsyms_is_reading(const struct kallsyms *table)
{
    return table->reads_ahead;
}

void kallsyms_stop_reading(struct kallsyms *table)
{
    table->reads_ahead = false;
    if (table->has_reader)
        pthread_join(table->reader, NULL);
    table->has_reader = false;
}

void kallsyms_close(struct kallsyms *table)
{
    if (!table)
        return;
    kallsyms_stop_reading(table);
    close_indirect(&table->fd);
    file_unmap(&table->mapped);
    out_deinit(&table->read);
    vec_deinit(&table->entries);
    interner_deinit(&table->names);
    free(table);
}

static uint32_t take_word(struct kallsyms *table, struct cursor *line)
{
    while (cursor_left(line) && line->start[line->at] <= ' ')
        line->at++;
    size_t start = line->at;
    while (cursor_left(line) && line->start[line->at] > ' ')
        line->at++;
    return line->at > start ? interner_add(&table->names, line->start + start, line->at - start)
                            : NO_ID;
}

/* "ffffffffc0401000 t name\t[module]" */
static bool parse_line(struct kallsyms *table, size_t at, struct kallsyms_entry *entry)
{
    at = first_digit(table, at);
    struct cursor line = cursor_make(table->text.data + at, line_end(table, at) - at, false);
    while (cursor_u8(&line) > ' ') {
    }
    uint8_t type = cursor_u8(&line);
    uint32_t name = take_word(table, &line);
    if (name == NO_ID)
        return false;
    *entry = (struct kallsyms_entry){address_at(table, at), interner_string(&table->names, name),
                                     take_word(table, &line)};
    /*
     * A data symbol names nothing; it only ends the function before it. Among aliases, perf shows
     * the last.
     */
    if (entry->address && type && strchr("tTwW", type) && !str_equal(entry->name, "_etext") &&
        !str_equal(entry->name, "_einittext"))
        entry->rank = (uint32_t)at + 1;
    /* On Arm, "$x" and the like mark the kind of bytes. */
    return *entry->name != '$';
}

static void parse_rest(struct kallsyms *table)
{
    while (read_more(table)) {
    }
    for (table->parsed = MAX(table->parsed, table->ordered); table->parsed < table->text.size;
         table->parsed = line_end(table, table->parsed)) {
        struct kallsyms_entry entry;
        if (!parse_line(table, table->parsed, &entry))
            continue;
        if (entry.module == NO_ID)
            table->highest = MAX(table->highest, entry.address);
        vec_push(&table->entries, entry);
    }
}

/* The first place from `at` on where `word`, which starts with a space, ends its line. */
static const uint8_t *find_last_word(const struct kallsyms *table, size_t at, const char *word)
{
    const uint8_t *text = table->text.data, *found;
    while (at < table->text.size &&
           (found = memmem(text + at, table->text.size - at, word, strlen(word)))) {
        at = (size_t)(found - text) + strlen(word);
        size_t end = line_end(table, at);
        while (at < end && text[at] <= ' ')
            at++;
        /* A line that has been read only in part may go on. */
        if (at == end && (text[end - 1] == '\n' || table->fd < 0))
            return found;
    }
    return NULL;
}

uint64_t kallsyms_address_of(struct kallsyms *table, const char *name)
{
    AUTO_FREE char *word = xasprintf(" %s", name);
    const uint8_t *found = NULL;
    pthread_mutex_lock(&table->lock);
    size_t searched = 0;
    do {
        found = find_last_word(table, searched, word);
        searched = line_start(table, table->text.size);
    } while (!found && read_more(table));
    uint64_t address =
        found ? address_at(table, line_start(table, (size_t)(found - table->text.data))) : 0;
    pthread_mutex_unlock(&table->lock);
    return address;
}

static void offer(const struct kallsyms_entry *entry, uint64_t limit, struct symbol_match *match)
{
    symbol_match_offer(match, &(struct symbol_candidate){.name = entry->name,
                                                         .start = entry->address,
                                                         .limit = entry->rank ? limit : 0,
                                                         .rank = entry->rank});
}

static size_t first_line_above(const struct kallsyms *table, uint64_t address)
{
    size_t low = 0, high = table->ordered;
    while (low < high) {
        size_t middle = line_start(table, low + (high - low) / 2);
        if (address_at(table, middle) <= address)
            low = line_end(table, middle);
        else
            high = middle;
    }
    return low;
}

/* For each address, the lines with the last address before it, and the next line. */
static void offer_ordered(struct kallsyms *table, uint64_t limit, struct symbol_match *match)
{
    for (size_t i = 0, offered = 0; i < match->count; i++) {
        size_t next = first_line_above(table, match->addresses[i]);
        if (next > offered) {
            uint64_t start = address_at(table, line_start(table, next - 1));
            size_t first = start ? first_line_above(table, start - 1) : next;
            offered = MAX(offered, first);
        }
        for (; offered <= next && offered < table->ordered; offered = line_end(table, offered)) {
            struct kallsyms_entry entry;
            if (parse_line(table, offered, &entry))
                offer(&entry, limit, match);
        }
    }
}

void kallsyms_find_symbols(struct kallsyms *table, const char *module, uint64_t limit,
                           const uint64_t *addresses, size_t count, struct image_symbol *symbols)
{
    pthread_mutex_lock(&table->lock);
    while (!table->past_ordered && table->highest <= addresses[count - 1] && read_more(table)) {
    }
    bool needs_rest = module || !table->ordered;
    if (needs_rest)
        parse_rest(table);
    struct symbol_match match;
    symbol_match_init(&match, addresses, count);
    if (!module) {
        /* Nothing tells where the last function ends; like perf, take the end of its page. */
        limit = MIN(limit - 1, table->highest | 4095) + 1;
        offer_ordered(table, limit, &match);
    }
    uint32_t id = module ? interner_add_string(&table->names, module) : NO_ID;
    for (size_t i = 0; needs_rest && i < table->entries.count; i++) {
        struct kallsyms_entry entry = table->entries.items[i];
        /* Other code may lie within a module's range. It ends the function before it. */
        if (entry.module != id)
            entry.rank = 0;
        if (entry.module == id || (module && entry.address < limit))
            offer(&entry, limit, &match);
    }
    symbol_match_finish(&match, symbols);
    pthread_mutex_unlock(&table->lock);
}
