/*
 * The scripts and functions of one isolate, which is an instance of V8 with a heap of its own. Each
 * is read once, when a sample first meets it, and does not change afterwards.
 */
#pragma once

#include "base/interner.h"
#include "runtime/v8/heap/objects.h"

#define V8_NO_POSITION UINT32_MAX

struct v8_script {
    const char *path;                   /* or a name such as "node:fs"; NULL for code from `eval` */
    int32_t line_offset, column_offset; /* where it starts in its file */
    struct u32s line_starts;            /* empty if the source could not be read */
    uint64_t text_hash;                 /* by v8_hash_text, if it has a source map */
    char *map_url;                      /* of its source map, or NULL */
};

struct v8_function {
    struct v8_script *script;
    const char *name;       /* "" if it has none */
    bool is_script;         /* It is the code outside all functions. */
    uint32_t position;      /* in the script, of its parameter list */
    uint32_t name_position; /* of its name, if the script has a source map; or V8_NO_POSITION */
};

/* A zeroed one is empty. */
struct v8_sources {
    struct map scripts, functions;
    size_t bytes_kept;
    bool has_map_files; /* Some script's source map is a file. */
    struct arena arena;
};

/* What a function's SharedFunctionInfo held. While it holds the same, it is the same function. */
struct v8_identity {
    v8_value shared, map, script;
    v8_value script_field; /* the script, or the debugger's record that leads to it */
    v8_value script_id;
    uint32_t number; /* within the script */
};

void v8_sources_deinit(struct v8_sources *sources);

/* NULL unless `shared` is the SharedFunctionInfo of a compiled function that has a script. */
const struct v8_function *v8_sources_find(struct v8_sources *sources, struct v8_heap *heap,
                                          const struct v8_object *shared,
                                          struct v8_identity *identity);

/* Both count from 0, and without the script's offsets. */
struct v8_place {
    uint32_t line, column;
};

bool v8_script_find_place(const struct v8_script *script, uint32_t position,
                          struct v8_place *place);

/* Only ASCII counts, so that a text has one hash in every encoding. */
static inline uint64_t v8_hash_text(uint64_t hash, uint32_t unit)
{
    return unit < 128 ? hash * 31 + unit : hash;
}
