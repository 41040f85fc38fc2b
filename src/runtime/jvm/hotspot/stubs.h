/* The names and bounds of the small routines that HotSpot packs into one blob. */
#pragma once

#include "runtime/jvm/hotspot/layout.h"

struct listed_stub {
    struct address_range range;
    uint64_t name;
};

/* A copy of the JVM's list of stubs, which only grows. A zeroed one is empty. */
struct stub_list {
    uint64_t head;
    VEC(struct listed_stub) stubs;
};

void stub_list_deinit(struct stub_list *list);

/* If no listed stub is at `address`, `range` is the gap between them, and `name` is unchanged. */
bool stub_list_find(struct stub_list *list, const struct vm *vm, uint64_t address,
                    struct address_range *range, struct vm_name *name);

/* "vtable stub" or "itable stub" for an address in a chunk of those; NULL if it cannot be told. */
const char *dispatch_stub_name(const struct vm *vm, struct address_range chunk, uint64_t address);
