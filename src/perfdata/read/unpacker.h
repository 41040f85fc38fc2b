/*
 * Unpacks piped and compressed input, on one thread, before the scan. Bytes go in as they are
 * stored, in pieces of any size, and whole, uncompressed records come out. Records that describe
 * the recording are also applied to the reader's perf_info.
 */
#pragma once

#include "perfdata/read/reader_state.h"

/* Against decompression bombs: output may be this allowance plus this many times the input. */
enum { UNPACK_FREE_OUTPUT = 64 << 20, UNPACK_MAX_RATIO = 4096 };

struct unpacker {
    struct perf_reader *reader;
    struct out records; /* the output */
    bool spills;        /* `records` is a spool, and not simply memory. */
    bool stopped;       /* It met damage, and has warned of that. */

    struct ZSTD_DCtx_s *zstd;
    struct out inflated; /* the start of a record whose rest is in the next compressed one */
    uint64_t compressed_size, inflated_size;
};

void unpacker_deinit(struct unpacker *unpacker);

/* Takes the whole records at the start of `*input`, which is left with the rest. */
bool unpacker_feed(struct unpacker *unpacker, struct bytes *input, struct error *error);

/* At the end of input, warns of what is left over: `unused` bytes, or a compressed part. */
void unpacker_end(struct unpacker *unpacker, struct bytes unused);

/* Scans all the output, which the reader then keeps. */
bool unpacker_scan_all(struct unpacker *unpacker, struct error *error);
