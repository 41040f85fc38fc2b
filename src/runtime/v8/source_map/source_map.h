/* A source map (ECMA-426): from places in generated JavaScript to those in the original files. */
#pragma once

#include "base/util.h"

struct source_map;

/* Lines and columns count from 0. The strings live as long as the map. */
struct original_place {
    const char *file;
    uint32_t line, column;
    const char *name; /* of the identifier that starts exactly at the generated place, or NULL */
};

/* `path` is where the map lies, for its relative file names; or NULL. NULL if it is damaged. */
struct source_map *source_map_parse(struct bytes json, const char *path);
void source_map_destroy(struct source_map *map);

/* False if the generated place comes from no original. */
bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column,
                     struct original_place *place);

/* The original file, if there is just one; else NULL. */
const char *source_map_only_file(const struct source_map *map);
