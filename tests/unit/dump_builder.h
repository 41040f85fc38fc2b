/* Builds small jitdumps in memory, and reads them back. */
#pragma once

#include "jit/dump/dump.h"

struct built_dump {
    struct out bytes;
    uint64_t loads;
    /* After built_dump_read: */
    struct warnings *warnings;
    struct image *image;
    struct jit_index index;
};

/* `padding` is the header's field, by which V8 is known. */
void built_dump_init(struct built_dump *dump, uint32_t padding);
void built_dump_deinit(struct built_dump *dump);

/* The prefix of a record, whose `size` bytes of fields the caller appends. */
void built_dump_record(struct built_dump *dump, uint32_t id, uint64_t time, size_t size);

/* Gives the load's index. The code is all `nop`. */
uint64_t built_dump_load(struct built_dump *dump, uint64_t time, uint64_t address, uint64_t size,
                         const char *name);
void built_dump_move(struct built_dump *dump, uint64_t time, uint64_t index, uint64_t from,
                     uint64_t to, uint64_t size);
void built_dump_unload(struct built_dump *dump, uint64_t time, uint64_t address, uint64_t size);

void built_dump_read(struct built_dump *dump, enum jit_layer layer);

/* The readable name of what `index` has there, or "". */
const char *jit_name_at(const struct jit_index *index, uint64_t address, uint64_t time);
