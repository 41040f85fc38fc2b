#include "dump_writer.h"

#include <string.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

enum { LOAD, MOVE, DEBUG_INFO, CLOSE, UNWINDING_INFO };
enum { CIE_SIZE = 24, FDE_SIZE = 28, TABLE_SIZE = 20, ORC_TABLE_SIZE = 12 };

struct buffer {
    bool swap;
    size_t size;
    uint8_t bytes[32768];
};

static void put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

static void put(struct buffer *buffer, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer->bytes[buffer->size++] = (uint8_t)(value >> 8 * (buffer->swap ? size - 1 - i : i));
}

static uint64_t now(const struct dump *dump)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return dump->tsc ? __rdtsc()
                     : ((uint64_t)time.tv_sec + dump->clock_shift) * 1000000000 + time.tv_nsec;
}

static void begin(const struct dump *dump, struct buffer *record, uint32_t id)
{
    record->swap = dump->swap;
    record->size = 0;
    put(record, id, 4);
    put(record, 0, 4);
    put(record, now(dump), 8);
}

static void end(struct dump *dump, struct buffer *record)
{
    while (dump->pad && record->size % 8)
        put(record, 0, 1);
    size_t size = record->size;
    record->size = 4;
    put(record, size, 4);
    fwrite(record->bytes, 1, size, dump->file);
}

void dump_header(struct dump *dump)
{
    struct buffer header = {dump->swap};
    put(&header, 0x4a695444, 4);
    put(&header, dump->version, 4);
    put(&header, dump->header_size, 4);
    put(&header, 62, 4);
    put(&header, dump->v8 ? 0xdeadbeef : 0, 4);
    put(&header, getpid(), 4);
    put(&header, now(dump), 8);
    put(&header, dump->tsc, 8);
    while (header.size < dump->header_size)
        put(&header, 0xaa, 1);
    fwrite(header.bytes, 1, header.size, dump->file);
}

static void put_place(struct buffer *record, const uint8_t *code)
{
    put(record, getpid(), 4);
    put(record, getpid(), 4);
    put(record, (uintptr_t)code, 8);
}

uint64_t dump_load(struct dump *dump, const uint8_t *code, const char *name)
{
    struct buffer record;
    begin(dump, &record, LOAD);
    put_place(&record, code);
    put(&record, (uintptr_t)code, 8);
    put(&record, dump->size, 8);
    put(&record, dump->next_index, 8);
    put_bytes(&record, name, strlen(name) + 1);
    put_bytes(&record, code, dump->size);
    end(dump, &record);
    return dump->next_index++;
}

void dump_move(struct dump *dump, const uint8_t *from, const uint8_t *to, uint64_t index)
{
    struct buffer record;
    begin(dump, &record, MOVE);
    put_place(&record, to);
    put(&record, (uintptr_t)from, 8);
    put(&record, (uintptr_t)to, 8);
    put(&record, dump->size, 8);
    put(&record, index, 8);
    end(dump, &record);
}

void dump_lines(struct dump *dump, const uint8_t *code, const char *file, uint32_t line)
{
    static const unsigned offsets[] = {0, 0x10, HOT_LOOP, AFTER_LOOP};
    struct buffer record;
    begin(dump, &record, DEBUG_INFO);
    put(&record, (uintptr_t)code, 8);
    put(&record, 4, 8);
    for (unsigned i = 0; i < 4; i++) {
        put(&record, (uintptr_t)code + offsets[i] + dump->bias, 8);
        put(&record, line - 2 + i, 4);
        put(&record, 0, 4);
        uint8_t *name = record.bytes + record.size;
        const char *text = i && dump->same_file ? "\xff" : file;
        put_bytes(&record, text, strlen(text) + 1);
        if (dump->v8)
            memcpy(name, (const uint64_t[]){0x55d0c8a1b2f0, 0}, 16);
    }
    end(dump, &record);
}

/* `distance` leads from the start of the frames to the first function. */
static void put_frames(struct buffer *record, int64_t distance, size_t count)
{
    static const uint8_t cie[CIE_SIZE] = {20, 0,    0,  0, 0,    0,    0, 0, 1,    'z', 'R', 0,
                                          1,  0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1,   0,   0};
    static const uint8_t rules[] = {0, 0x44, 0x0e, BARE_FRAME + 8, 2, CODE_SIZE - 5, 0x0e, 8, 0,
                                    0, 0,    0};
    put_bytes(record, cie, sizeof cie);
    for (size_t i = 0; i < count; i++) {
        size_t at = CIE_SIZE + i * FDE_SIZE;
        put(record, FDE_SIZE - 4, 4);
        put(record, at + 4, 4);
        put(record, distance + i * CODE_SIZE - (at + 8), 4);
        put(record, CODE_SIZE, 4);
        put_bytes(record, rules, sizeof rules);
    }
    put(record, 0, 4);
}

/* The distances lead from the start of the table. */
static void put_table(struct buffer *record, int64_t to_frames, int64_t to_code, bool empty)
{
    put_bytes(record, "\x01\x1b\x03\x3b", 4);
    put(record, empty ? 0 : to_frames - 4, 4);
    put(record, !empty, 4);
    put(record, empty ? 0 : to_code, 4);
    put(record, empty ? 0 : to_frames + CIE_SIZE, 4);
}

void dump_unwinding(struct dump *dump, const uint8_t *code, enum unwind_form form, size_t count)
{
    int64_t frames = form == HEADER_ONLY ? 0 : (int64_t)(CIE_SIZE + count * FDE_SIZE + 4);
    int64_t table = form == BATCH ? ORC_TABLE_SIZE : TABLE_SIZE;
    struct buffer record;
    begin(dump, &record, UNWINDING_INFO);
    put(&record, frames + table, 8);
    put(&record, table, 8);
    put(&record, form == FRAMES_FIRST || form == HEADER_FIRST ? frames + table : 0, 8);
    record.swap = false; /* The payload is for the machine that runs the code. */
    if (form == FRAMES_FIRST) {
        put_frames(&record, -CODE_SIZE, count);
        put_table(&record, -frames, -frames - CODE_SIZE, false);
    } else if (form == HEADER_FIRST) {
        put_table(&record, table, -CODE_SIZE, false);
        put_frames(&record, -CODE_SIZE - table, count);
    } else if (form == BATCH) { /* as LLVM's ORC writes it */
        put_bytes(&record, "\x01\x0c\xff\xff", 4);
        put(&record, (uintptr_t)code + 0x8000, 8);
        put_frames(&record, -0x8000, count);
    } else {
        put_table(&record, 0, 0, true);
    }
    record.swap = dump->swap;
    end(dump, &record);
}

void dump_other(struct dump *dump, uint32_t id, size_t body_size)
{
    struct buffer record;
    begin(dump, &record, id);
    for (size_t i = 0; i < body_size; i++)
        put(&record, 0x5a, 1);
    end(dump, &record);
}
