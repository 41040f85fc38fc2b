/* A function's name without the parts that depend on how it was compiled or loaded. */
#pragma once

#include "profile/profile.h"

/* Appends it as raw text. It is the same for a function's clones and where it is inlined. */
void stable_name_write(const struct profile_function *function, struct out *text);
