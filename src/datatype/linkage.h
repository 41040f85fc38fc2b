/* What the dynamic linker will put into an ELF image: its GOT, pointer tables and TLS layout. */
#pragma once

#include "base/vec.h"
#include "image/image.h"

enum link_kind {
    LINK_FOREIGN,       /* something in another image */
    LINK_ADDRESS,       /* `value` is a link-time address */
    LINK_THREAD_OFFSET, /* where a thread-local variable is; `value` is its offset in the block */
    LINK_THREAD_MODULE, /* the argument of __tls_get_addr; `value` likewise */
};

struct link_slot {
    uint64_t address, value;
    enum link_kind kind;
};

struct linkage {
    struct image *image;
    bool fixed_addresses;        /* It is not position-independent: a constant can be an address. */
    uint64_t thread_block_size;  /* The thread pointer of an executable points just past it. */
    VEC(struct link_slot) slots; /* by address */
};

/* An image that is no ELF file gets an empty one. Any threads may then read it. */
void linkage_init(struct linkage *linkage, struct image *image);
void linkage_deinit(struct linkage *linkage);

/* The relocated word at link-time `address`, or NULL. */
const struct link_slot *linkage_find(const struct linkage *linkage, uint64_t address);

/* The pointer at `address` when the program starts, as a link-time address; 0 if unknown. */
uint64_t linkage_read_pointer(const struct linkage *linkage, uint64_t address);
