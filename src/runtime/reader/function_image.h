/* EMBEDDED_FUNCTIONS, read back: the functions that frame readers found, as one image. */
#pragma once

#include "image/image.h"

/* An offset in it is the address of a FRAME_RUNTIME. It is destroyed through its `ops`. */
struct image *function_image_create(void);

/* Copies what it keeps. No other thread may query the image meanwhile. False if it is damaged. */
bool function_image_add(struct image *image, struct bytes payload);
