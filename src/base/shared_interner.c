#include "base/shared_interner.h"

#include <pthread.h>

enum { SHARD_BITS = 5, SHARD_COUNT = 1 << SHARD_BITS, CACHE_LINE = 64 };

struct shard {
    pthread_mutex_t lock;
    struct interner keys;
    char apart_from_next[CACHE_LINE];
};

struct shared_interner {
    struct shard shards[SHARD_COUNT];
};

struct shared_interner *shared_interner_create(void)
{
    struct shared_interner *interner = xcalloc(1, sizeof *interner);
    for (size_t i = 0; i < SHARD_COUNT; i++)
        interner->shards[i].lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    return interner;
}

void shared_interner_destroy(struct shared_interner *interner, struct arena *heir)
{
    for (size_t i = 0; interner && i < SHARD_COUNT; i++) {
        if (heir)
            arena_adopt(heir, &interner->shards[i].keys.arena);
        interner_deinit(&interner->shards[i].keys);
        pthread_mutex_destroy(&interner->shards[i].lock);
    }
    free(interner);
}

uint32_t shared_interner_add(struct shared_interner *interner, const void *key, size_t size,
                             uint64_t hash, struct bytes *copy)
{
    uint32_t number = (uint32_t)(hash >> (64 - SHARD_BITS));
    struct shard *shard = &interner->shards[number];
    pthread_mutex_lock(&shard->lock);
    uint32_t id = interner_add_hashed(&shard->keys, key, size, hash);
    if (copy)
        *copy = interner_key(&shard->keys, id);
    pthread_mutex_unlock(&shard->lock);
    return id << SHARD_BITS | number;
}

uint32_t shared_interner_id_limit(const struct shared_interner *interner)
{
    uint32_t largest = 0;
    for (size_t i = 0; i < SHARD_COUNT; i++)
        largest = MAX(largest, interner_count(&interner->shards[i].keys));
    return largest << SHARD_BITS;
}

struct bytes shared_interner_key(const struct shared_interner *interner, uint32_t id)
{
    const struct interner *keys = &interner->shards[id % SHARD_COUNT].keys;
    id >>= SHARD_BITS;
    return id < interner_count(keys) ? interner_key(keys, id) : (struct bytes){0};
}
