/* Finds the valid name that a mistyped one most likely meant. */
#pragma once

#include "base/error.h"

/* Set `wanted` and zero the rest. */
struct nearest {
    const char *wanted;
    char best[256]; /* empty while nothing is near enough */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

/* Adds "did you mean" to the message, or `otherwise` if that is not NULL. Gives false. */
bool nearest_suggest(const struct nearest *nearest, const char *otherwise, struct error *error);
