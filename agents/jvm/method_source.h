/* The name, lines and inline frames of a compiled method, as the jitdump library takes them. */
#pragma once

#include "session.h"

#include <buffer.h>

/* Holds what a described function points to. A zeroed one is empty. */
struct method_source {
    struct session *session;
    void *methods;        /* a search tree of the methods met so far */
    struct buffer frames; /* of struct jitdump_frame */
    struct buffer ranges; /* of struct jitdump_range */
    struct buffer lines;  /* of struct jitdump_line */
};

/* What a load event says. */
struct compiled_method {
    jmethodID id;
    const jvmtiAddrLocationMap *map;
    size_t map_length;
    const void *compile_info;
};

/* Fills in `function`, whose address and size are set. What JVMTI will not tell is left out. */
void method_source_init(struct method_source *source, struct session *session,
                        const struct compiled_method *compiled, struct jitdump_function *function);
void method_source_deinit(struct method_source *source);
