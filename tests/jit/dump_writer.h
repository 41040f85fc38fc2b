/* A jitdump writer that shares no code with Hotline, and can write what real runtimes get wrong. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Every generated function has this size, opens its frame in 4 bytes, and ends in a 1-byte ret. */
enum { CODE_SIZE = 0x80, HOT_LOOP = 0x50, AFTER_LOOP = 0x60, BARE_FRAME = 0x18 };

struct dump {
    FILE *file;
    unsigned long version, header_size, swap, tsc, clock_shift;
    unsigned long pad;       /* Records are padded to 8 bytes, loads after their code. */
    unsigned long bias;      /* added to the address of each line */
    unsigned long v8;        /* V8's mark in the header, and its junk in file names */
    unsigned long same_file; /* Lines after the first say "the same file". */
    unsigned long size;      /* of the functions that are loaded */
    uint64_t next_index;
};

enum unwind_form { FRAMES_FIRST, HEADER_FIRST, HEADER_ONLY, BATCH };

void dump_header(struct dump *dump);
/* Gives the function's index. */
uint64_t dump_load(struct dump *dump, const uint8_t *code, const char *name);
void dump_move(struct dump *dump, const uint8_t *from, const uint8_t *to, uint64_t index);
/* The hot loop gets `line`, and the code around it the lines around that. */
void dump_lines(struct dump *dump, const uint8_t *code, const char *file, uint32_t line);
/* For `count` adjacent functions without a frame pointer. */
void dump_unwinding(struct dump *dump, const uint8_t *code, enum unwind_form form, size_t count);
void dump_other(struct dump *dump, uint32_t id, size_t body_size);
