/*
 * Steps through the records of a dump that may be damaged or still growing. Where the framing
 * breaks, as when a forked child flushes its parent's buffer again, it looks for the next record.
 */
#pragma once

#include "base/warnings.h"
#include "jit/dump/records.h"
#include "jit/input.h"

enum {
    JIT_MAX_RECORD = 64 << 20,
    JIT_MAX_SKIPPED = 256 << 20, /* bytes of damage and of unknown records, after which it stops */
};

enum jit_scanner_state {
    JIT_SCAN_HEADER,
    JIT_SCAN_RECORDS,
    JIT_SCAN_SEARCHING,
    JIT_SCAN_FOREIGN,
    JIT_SCAN_TOO_NEW,
};

/* A zeroed scanner, given its input, is at the start. */
struct jit_scanner {
    struct jit_input input;
    enum jit_scanner_state state;
    struct jit_header header;
    bool may_lack_header; /* The file was truncated, and `header` is what it had before. */
    uint64_t offset;      /* of the next record, or of the search for one */
    bool has_times;
    uint64_t first_time, latest_time;
    uint64_t skipped_bytes;
    /* What to warn of: the offset at which each was first seen, or 0. */
    uint64_t damaged_at, doubled_at, cut_at;
};

static inline void jit_scanner_note_first(uint64_t *first, uint64_t offset)
{
    if (!*first)
        *first = offset;
}

/*
 * The next valid record with a known id, which lives until the next call. False if there is none
 * for now. `final` says that the dump will not grow, so a partial record is cut.
 */
bool jit_scanner_next(struct jit_scanner *scanner, bool final, struct jit_record *record,
                      uint64_t *offset);

/* Decodes again the record at `offset`, using `arena` as jit_input_fetch does. */
bool jit_scanner_fetch(const struct jit_scanner *scanner, uint64_t offset, struct arena *arena,
                       struct jit_record *record);

/* After the final call: says what was wrong with the dump at `path`. */
void jit_scanner_warn(const struct jit_scanner *scanner, const char *path,
                      struct warnings *warnings);
