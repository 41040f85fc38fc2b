/* The names and line tables of Java methods, each read when it is first sampled. */
#pragma once

#include "base/map.h"
#include "runtime/jvm/hotspot/unloading.h"

struct bytecode_line {
    uint32_t index, line; /* The line holds from this index in the bytecode on. */
};

struct java_method {
    struct sighting sighting;
    const char *name; /* java.lang.String.hashCode; these two live as long as the cache */
    const char *file; /* java/lang/String.java, or NULL */
    struct address_range bytecode;
    VEC(struct bytecode_line) lines; /* not sorted */
    uint32_t interpreted;            /* its number in the function table, or NO_ID */
};

/* A zeroed cache is empty. */
struct method_cache {
    struct map by_address;
    struct interner texts;
};

void method_cache_deinit(struct method_cache *cache);

/*
 * The method whose `Method` is at `address`, as of `time` or later; NULL if there is none. It is
 * valid until the next call.
 */
struct java_method *method_cache_find(struct method_cache *cache, const struct vm *vm,
                                      struct unloading *unloading, uint64_t address, uint64_t time);

/* 0 if it is not known. */
uint32_t java_method_line(const struct java_method *method, uint32_t bytecode_index);
