/* The pieces of generated code in a JVM's code cache, each read when it is first sampled. */
#pragma once

#include "runtime/jvm/hotspot/stubs.h"
#include "runtime/jvm/hotspot/unloading.h"
#include "unwind/cfi/cfi.h"

enum { MAX_CODE_SIZE = 8 << 20, MAX_BLOB_HEADER = 512, MAX_CODE_HEAPS = 8 };

enum code_kind {
    KIND_METHOD,
    KIND_INTERPRETER,
    KIND_STUB,
    KIND_DISPATCH_STUBS, /* many small stubs, which have no frame */
    KIND_UNLISTED_STUBS, /* many stubs whose bounds are unknown */
};

/* What tells a blob from another that takes its place. */
struct blob_identity {
    uint64_t address, size, name, method, compile_id;
};

/* Unwind data that was derived from the instructions. It is zero until it is needed. */
struct code_rules {
    struct cfi_table *table;
    char *frames; /* the table's bytes */
    uint64_t made_at;
    bool is_borrowed; /* Someone else frees these. */
};

void code_rules_deinit(struct code_rules *rules);

/* A whole blob, or one of the listed stubs in a blob. */
struct generated_code {
    enum code_kind kind;
    struct address_range range;
    struct vm_name name; /* HotSpot's, which for a method says only that it is one */
    uint32_t frame_size; /* in bytes, with the return address; 0 if it has no fixed frame */

    struct blob_identity identity;
    struct bytes header; /* a copy of the blob's */
    bool is_permanent;
    struct sighting sighting;

    struct code_rules rules;
    uint32_t function;       /* its number in the function table, or NO_ID */
    bool runs_continuations; /* It may be the caller of a virtual thread. */
};

struct code_heap {
    struct address_range range;
    uint64_t segment_map;
    uint32_t segment_shift;
};

/* A zeroed cache is empty. */
struct code_cache_view {
    struct code_heap heaps[MAX_CODE_HEAPS];
    size_t heap_count;
    VEC(struct generated_code *) known; /* by address; none overlap */
    struct stub_list stubs;
};

/* False if the JVM has no code heap, or one that makes no sense. */
bool code_view_read_heaps(struct code_cache_view *view, const struct vm *vm);
void code_view_deinit(struct code_cache_view *view);

/* NULL if the address is outside the code cache. */
const struct code_heap *code_view_heap_at(const struct code_cache_view *view, uint64_t address);

/* The code at `address`, as of `time` or later; or NULL. It is valid until the next call. */
struct generated_code *code_view_find(struct code_cache_view *view, const struct vm *vm,
                                      struct unloading *unloading, uint64_t address, uint64_t time);

/* Whether the blob is still there now. */
bool generated_code_exists(const struct generated_code *code, const struct vm *vm);

/* The JVM makes a frame return to such a handler in order to deoptimize it. */
bool generated_code_is_deopt_handler(const struct generated_code *code, const struct vm *vm,
                                     uint64_t address);
