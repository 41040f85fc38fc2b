/* Sends messages to the recorder. See record/source/alloc_message.h. */
#pragma once

#include "record/source/alloc_message.h"

#include <stdbool.h>

struct settings {
    uint64_t key;
    uint64_t interval;   /* the mean number of bytes from one sample to the next */
    bool adapts;         /* Fewer samples are taken of a program that allocates fast. */
    uint64_t spacing_ns; /* The rings can take a sample this often from each thread. */
};

/* Gives the text that follows the settings, or NULL if they are malformed. */
const char *settings_parse(const char *text, struct settings *settings);

/* Maps the page of the bells. False if the program has something else there. */
bool bell_install(void);

/* Only after bell_install. `text` may be NULL. It is safe in a signal handler. */
void bell_ring(const struct settings *settings, enum alloc_message_kind kind, uint64_t block,
               uint64_t bytes, const char *text);
