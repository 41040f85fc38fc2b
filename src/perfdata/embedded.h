/*
 * What Hotline adds to perf.data in forms that perf ignores; docs/file-format.md specifies them.
 *
 * Embedded data travels in records of type 65. Each kind's payload belongs to the module named
 * beside it, and is little-endian.
 *
 * Call chains use no value that perf does not know. The address after a PERF_CONTEXT_USER mark is
 * an interrupted one and all others are return addresses, so the mark is repeated before a frame
 * that a signal interrupted. A chain that ends with the mark is cut.
 */
#pragma once

enum { EMBEDDED_VERSION = 1 };

enum embedded_kind {
    EMBEDDED_RECORDER = 1, /* u32 of the flags below; the first embedded record */
    EMBEDDED_WARNING = 2,  /* text and a NUL: what the recorder wants every reader to repeat */
    EMBEDDED_IMAGE = 3,    /* image/embed.h: identity, sampled symbols, the vDSO's bytes */
    EMBEDDED_JIT = 4,      /* jit/embed.h: sampled JIT functions */
    EMBEDDED_STACK = 5,    /* process/pending_stack.h: the rest of a stack, for the reader */
};

enum {
    RECORDER_UNWOUND = 1 << 0, /* A call chain without the cut mark is whole. */
};
