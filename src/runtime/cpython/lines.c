#include "runtime/cpython/lines.h"

#include "base/cursor.h"
#include "base/search.h"

static void add_run(struct cpython_lines *lines, uint32_t units, int64_t line)
{
    struct cpython_line_run *last = lines->runs.count ? vec_last(&lines->runs) : NULL;
    uint32_t start = last ? last->end : 0;
    struct cpython_line_run run = {.end = start + MIN(units, UINT32_MAX - start),
                                   .line = line > 0 && line <= INT32_MAX ? (uint32_t)line : 0};
    if (last && last->line == run.line)
        *last = run;
    else if (units)
        vec_push(&lines->runs, run);
}

/* Up to 3.9: pairs of a size in bytes, and the change of the line after that much code. */
static void decode_lnotab(struct cpython_lines *lines, struct cursor table, int64_t line)
{
    /* A long run is split into sizes of 255, so a size can be odd. */
    for (uint32_t odd_byte = 0; cursor_left(&table) >= 2; line += (int8_t)cursor_u8(&table)) {
        uint32_t size = cursor_u8(&table) + odd_byte;
        add_run(lines, size / 2, line);
        odd_byte = size % 2;
    }
    add_run(lines, UINT32_MAX, line);
}

/* 3.10: pairs of a size in bytes, and the change of the line before that much code. */
static void decode_pairs(struct cpython_lines *lines, struct cursor table, int64_t line)
{
    enum { NO_LINE = 0x80 };
    while (cursor_left(&table) >= 2) {
        uint8_t size = cursor_u8(&table), change = cursor_u8(&table);
        if (change != NO_LINE)
            line += (int8_t)change;
        add_run(lines, size / 2, change == NO_LINE ? 0 : line);
    }
}

/* Six bits a byte, lowest first, while bit 6 is set. The number's lowest bit is its sign. */
static int64_t take_signed(struct cursor *table)
{
    enum { MORE = 0x40, MAX_BITS = 36 };
    uint64_t value = 0;
    uint8_t byte = MORE;
    for (unsigned shift = 0; byte & MORE && shift < MAX_BITS; shift += 6) {
        byte = cursor_u8(table);
        value |= (uint64_t)(byte & (MORE - 1)) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: only an entry's first byte has bit 7 set, and it holds a kind and a length. */
static void decode_locations(struct cpython_lines *lines, struct cursor table, int64_t line)
{
    enum { STARTS_ENTRY = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15 };
    while (cursor_left(&table)) {
        uint8_t first = cursor_u8(&table), kind = first >> 3 & 0xf;
        if (!(first & STARTS_ENTRY))
            continue;
        if (kind >= ONE_LINE && kind < NO_LOCATION)
            line += kind < NO_COLUMNS ? kind - ONE_LINE : take_signed(&table);
        if (!table.failed)
            add_run(lines, (first & 7) + 1, kind == NO_LOCATION ? 0 : line);
    }
}

void cpython_lines_decode(struct cpython_lines *lines, uint32_t minor, struct bytes table,
                          uint32_t first_line)
{
    struct cursor cursor = cursor_make(table.data, table.size, false);
    if (minor < 10)
        decode_lnotab(lines, cursor, first_line);
    else if (minor == 10)
        decode_pairs(lines, cursor, first_line);
    else
        decode_locations(lines, cursor, first_line);
}

uint32_t cpython_lines_find(const struct cpython_lines *lines, uint64_t unit)
{
    size_t index = COUNT_LEADING(i, lines->runs.count, lines->runs.items[i].end <= unit);
    return index < lines->runs.count ? lines->runs.items[index].line : 0;
}
