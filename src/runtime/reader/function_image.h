/* EMBEDDED_FUNCTIONS, read back: the functions that frame readers found, as one image. */
#pragma once

#include "base/interner.h"
#include "image/image.h"

/* An offset in it is the address of a FRAME_RUNTIME. It is destroyed through its `ops`. */
struct image *function_image_create(void);

/* The input of runtime_function_decode; empty if there is no such function. */
struct bytes function_image_encoded(struct image *image, uint32_t number);

/* Copies what it keeps. No other thread may query the image meanwhile. False if it is damaged. */
bool function_image_add(struct image *image, struct bytes payload);

/* Frees the functions, and from then on answers as image/summary.h says. Call it at most once. */
void function_image_summarize(struct image *image, const uint64_t *offsets, size_t count,
                              struct interner *shared);
