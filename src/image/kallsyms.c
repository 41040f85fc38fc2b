#include "image/kallsyms.h"

#include "base/file.h"
#include "base/interner.h"
#include "image/symbol_match.h"

#include <pthread.h>
#include <unistd.h>

/* The kernel's own limit on a name is 512 bytes. */
enum { BUFFER_SIZE = 16 * 1024 };

struct kallsyms_entry {
    uint64_t address;
    const char *name;
    uint32_t module; /* NO_ID for the kernel itself */
    bool is_code;
};

struct kallsyms {
    pthread_mutex_t lock;
    int fd; /* -1 once all is read */
    bool unedited;
    char buffer[BUFFER_SIZE];
    size_t buffered;
    VEC(struct kallsyms_entry) entries;
    size_t ordered;   /* So many at the start are the kernel's own, and rise. */
    uint64_t highest; /* of the kernel's own functions so far */
    struct interner modules;
    struct arena names;
};

struct kallsyms *kallsyms_open(const char *path, bool unedited, struct error *error)
{
    int fd = file_open_regular(AT_FDCWD, path, error);
    if (fd < 0)
        return NULL;
    struct kallsyms *table = xcalloc(1, sizeof *table);
    table->fd = fd;
    table->unedited = unedited;
    return table;
}

void kallsyms_close(struct kallsyms *table)
{
    if (!table)
        return;
    close_indirect(&table->fd);
    vec_deinit(&table->entries);
    interner_deinit(&table->modules);
    arena_deinit(&table->names);
    free(table);
}

/* "ffffffffc0401000 t name\t[module]" */
static void parse_line(struct kallsyms *table, const char *line)
{
    struct kallsyms_entry entry = {.module = NO_ID};
    for (; (*line >= '0' && *line <= '9') || (*line >= 'a' && *line <= 'f'); line++)
        entry.address = entry.address << 4 | (uint64_t)((*line & 15) + (*line > '9' ? 9 : 0));
    if (line[0] != ' ' || !line[1] || line[2] != ' ' || line[3] == '$')
        return;
    const char *name = line + 3;
    size_t length = strcspn(name, "\t \r");
    if (!length)
        return;
    const char *module = strchr(name + length, '[');
    if (module)
        entry.module = interner_add(&table->modules, module, strcspn(module, "\r"));
    entry.is_code = strchr("tTwW", line[1]) != NULL;
    entry.name = arena_copy(&table->names, name, length);
    if (entry.is_code && !module)
        table->highest = MAX(table->highest, entry.address);
    if (!module && table->ordered == table->entries.count &&
        (!table->ordered || vec_last(&table->entries)->address <= entry.address))
        table->ordered++;
    vec_push(&table->entries, entry);
}

static bool read_more(struct kallsyms *table)
{
    if (table->fd < 0)
        return false;
    ssize_t got = read(table->fd, table->buffer + table->buffered, BUFFER_SIZE - table->buffered);
    if (got <= 0) {
        close(table->fd);
        table->fd = -1;
        /* The last line may lack its end. */
        got = table->buffered < BUFFER_SIZE;
        if (got)
            table->buffer[table->buffered] = '\n';
    }
    char *line = table->buffer, *end = line + table->buffered + got;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
        *stop = '\0';
        parse_line(table, line);
    }
    table->buffered = (size_t)(end - line);
    memmove(table->buffer, line, table->buffered);
    return true;
}

/* Without the right to see them, every address reads as 0. */
static bool is_hidden(const struct kallsyms *table)
{
    return table->entries.count && vec_last(&table->entries)->is_code && !table->highest;
}

uint64_t kallsyms_address_of(struct kallsyms *table, const char *name)
{
    uint64_t address = 0;
    pthread_mutex_lock(&table->lock);
    for (size_t i = 0; !address && !is_hidden(table);) {
        if (i == table->entries.count) {
            if (!read_more(table))
                break;
            continue;
        }
        const struct kallsyms_entry *entry = &table->entries.items[i++];
        if (entry->module == NO_ID && str_equal(entry->name, name))
            address = entry->address;
    }
    pthread_mutex_unlock(&table->lock);
    return address;
}

static bool marks_end_of_code(const char *name)
{
    return str_equal(name, "_etext") || str_equal(name, "_einittext");
}

static void offer_entry(const struct kallsyms *table, size_t index, uint64_t limit,
                        struct symbol_match *match)
{
    const struct kallsyms_entry *entry = &table->entries.items[index];
    /* Data only ends the function before it. Of kernel aliases, perf shows the last. */
    struct symbol_candidate candidate = {.name = entry->name, .start = entry->address};
    if (entry->address && entry->is_code && !marks_end_of_code(entry->name)) {
        candidate.limit = limit;
        candidate.rank = (uint32_t)index + 1;
    }
    symbol_match_offer(match, &candidate);
}

static void offer_entries(const struct kallsyms *table, uint32_t module, uint64_t limit,
                          struct symbol_match *match)
{
    const struct kallsyms_entry *entries = table->entries.items;
    for (size_t i = 0, offered = 0; module == NO_ID && i < match->count; i++) {
        size_t next = COUNT_UP_TO(entries, table->ordered, address, match->addresses[i]);
        size_t first = next;
        while (first > offered && entries[first - 1].address == entries[next - 1].address)
            first--;
        for (offered = MAX(offered, first); offered < MIN(next + 1, table->ordered); offered++)
            offer_entry(table, offered, limit, match);
    }
    for (size_t i = table->ordered; i < table->entries.count; i++)
        if (entries[i].module == module)
            offer_entry(table, i, limit, match);
}

void kallsyms_find_symbols(struct kallsyms *table, const char *module, uint64_t limit,
                           const uint64_t *addresses, size_t count, struct image_symbol *symbols)
{
    pthread_mutex_lock(&table->lock);
    while ((module || !table->unedited || table->highest <= addresses[count - 1]) &&
           !is_hidden(table) && read_more(table)) {
    }
    uint32_t id = module ? interner_find(&table->modules, module, strlen(module)) : NO_ID;
    if (!module || id != NO_ID) {
        /* Nothing tells where the last function ends; like perf, take the end of its page. */
        if (!module)
            limit = MIN(limit, (table->highest | 4095) + 1);
        struct symbol_match match;
        symbol_match_init(&match, addresses, count);
        offer_entries(table, id, limit, &match);
        symbol_match_finish(&match, symbols);
    }
    pthread_mutex_unlock(&table->lock);
}
