/*
 * An interner that many threads fill at once. It is split into shards, each with its own lock, so
 * ids have gaps and depend on timing: renumber them before they reach any output.
 */
#pragma once

#include "base/interner.h"

struct shared_interner;

struct shared_interner *shared_interner_create(void);
/* The keys' memory goes to `heir`, unless that is NULL. */
void shared_interner_destroy(struct shared_interner *interner, struct arena *heir);

/* `hash` is hash_bytes of the key. `copy` may be NULL; else it gets the copy, which never moves. */
uint32_t shared_interner_add(struct shared_interner *interner, const void *key, size_t size,
                             uint64_t hash, struct bytes *copy);

/* These two are for when nobody adds. A gap below the limit has a NULL key. */
uint32_t shared_interner_id_limit(const struct shared_interner *interner);
struct bytes shared_interner_key(const struct shared_interner *interner, uint32_t id);
