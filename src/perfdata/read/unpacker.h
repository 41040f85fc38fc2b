/*
 * The serial stage before the scan, for piped and compressed input. Stored records go in, in pieces
 * of any size; whole, plain records come out, and those about the recording are taken in.
 */
#pragma once

#include "perfdata/read/reader_state.h"

/* Against decompression bombs: output may be this allowance plus this many times the input. */
enum { FRONT_FREE_OUTPUT = 64 << 20, FRONT_MAX_RATIO = 4096 };

struct front {
    struct perf_reader *reader;
    struct out records; /* the output */
    bool spills;        /* `records` is a spool, and not simply memory. */
    bool stopped;       /* by damage, of which it has warned */

    struct ZSTD_DCtx_s *zstd;
    struct out inflated; /* the start of a record whose rest is in the next compressed one */
    uint64_t compressed_size, inflated_size;
};

void front_deinit(struct front *front);

/* Takes the whole records at the start of `*input`, which is left with the rest. */
bool front_feed(struct front *front, struct bytes *input, struct error *error);

/* At the end of input, warns of what is left over: `unused` bytes, or a compressed part. */
void front_end(struct front *front, struct bytes unused);

/* Scans all the output, which the reader then keeps. */
bool front_scan_all(struct front *front, struct error *error);
