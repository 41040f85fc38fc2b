/* Hashes for in-memory tables. They differ from run to run, so none may reach any output. */
#pragma once

#include "base/util.h"

/*
 * The address of this variable seeds the hashes. It changes with every run, so nobody can craft a
 * file whose keys all collide.
 */
extern const char hash_seed;

static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    uint64_t seed = (uintptr_t)&hash_seed;
    __uint128_t product = (__uint128_t)(a ^ (UINT64_C(0x9e3779b97f4a7c15) + seed)) *
                          (b ^ (UINT64_C(0xd6e8feb86659fd93) - seed));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_u64(uint64_t value)
{
    return hash_mix(value, 0);
}

static inline uint64_t hash_bytes(const void *data, size_t size)
{
    const uint8_t *next = data;
    uint64_t hash = size;
    uint64_t words[2];
    for (; size >= sizeof words; size -= sizeof words, next += sizeof words) {
        memcpy(words, next, sizeof words);
        hash = hash_mix(words[0], words[1] ^ hash);
    }
    words[0] = words[1] = 0;
    if (size)
        memcpy(words, next, size);
    return hash_u64(hash_mix(words[0], words[1] ^ hash));
}
