/* Remembers the source lines that a search of generated code has found. Threads may share one. */
#pragma once

#include "base/map.h"

#include <pthread.h>

struct line_cache {
    pthread_mutex_t lock;
    struct map lines;
};

void line_cache_init(struct line_cache *cache);
void line_cache_deinit(struct line_cache *cache);

/* Leaves `line` as it is if the key is unknown. */
bool line_cache_find(struct line_cache *cache, uint64_t key, uint32_t *line);

/* A full cache is emptied first. */
void line_cache_add(struct line_cache *cache, uint64_t key, uint32_t line);
