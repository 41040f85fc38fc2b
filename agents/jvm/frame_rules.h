/* DWARF call frame instructions for HotSpot's generated code, which has none of its own. */
#pragma once

#include "code_cache.h"

#include <buffer.h>

#ifdef __x86_64__
#define FRAME_RULES_KNOW_CPU true
#else
#define FRAME_RULES_KNOW_CPU false
#endif

/* Each appends to `cfi`. */
void frame_rules_for_method(const uint8_t *code, size_t size, const struct code_blob *blob,
                            struct buffer *cfi);
void frame_rules_for_stub(const uint8_t *code, size_t size, const struct code_blob *blob,
                          const char *name, struct buffer *cfi);
