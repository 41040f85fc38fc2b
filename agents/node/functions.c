#include "functions.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Bounds our memory in a program that compiles without end. */
enum { MAX_FUNCTIONS = 1 << 20 };

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    if (a->isolate != b->isolate)
        return (uintptr_t)a->isolate < (uintptr_t)b->isolate ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* Where the ":NUMBER" that ends at `end` starts, or NULL. */
static const char *number_before(const char *start, const char *end)
{
    const char *at = end;
    while (at > start && isdigit((unsigned char)at[-1]))
        at--;
    return at < end && at > start && at[-1] == ':' ? at - 1 : NULL;
}

/* Steps back over UTF-8 text that is `units` long in UTF-16. */
static const char *units_before(const char *start, const char *end, size_t units)
{
    while (end > start && units) {
        unsigned char byte = (unsigned char)*--end;
        if ((byte & 0xc0) != 0x80)
            units -= byte >= 0xf0 && units > 1 ? 2 : 1;
    }
    return units ? NULL : end;
}

/* Modules are named by URL. */
static void url_to_path(char *file)
{
    if (strncmp(file, "file:///", 8) != 0)
        return;
    const char *from = file + 7;
    while (*from && *from != '?' && *from != '#') {
        if (from[0] == '%' && isxdigit((unsigned char)from[1]) &&
            isxdigit((unsigned char)from[2])) {
            *file++ = (char)strtol((char[]){from[1], from[2], 0}, NULL, 16);
            from += 3;
        } else {
            *file++ = *from++;
        }
    }
    *file = '\0';
}

/* A tier's mark may have an "o" before it, for a loop's entry, and an apostrophe after it. */
static const char *skip_tier(const char *text)
{
    if (text[0] == 'o' && (text[1] == '*' || text[1] == '+'))
        text++;
    return text + strspn(text, "~^+*'");
}

/* Names and paths can both hold spaces and colons, so only the path's length tells them apart. */
static struct function *parse_label(const char *label, size_t file_units)
{
    const char *name = strchr(label, ':');
    if (!name || !file_units)
        return NULL;
    name = skip_tier(name + 1);
    /* Node.js 18 gives no column. */
    const char *last = number_before(name, name + strlen(name));
    const char *line = last ? number_before(name, last) ?: last : NULL;
    const char *file = line ? units_before(name, line, file_units) : NULL;
    if (!file || file == name || file[-1] != ' ')
        return NULL;

    size_t file_size = (size_t)(line - file) + 1;
    size_t name_room = strlen(name) + sizeof "(anonymous )";
    struct function *function = calloc(1, sizeof *function + name_room + file_size);
    if (!function)
        return NULL;
    char *path = memcpy(function->name + name_room, file, file_size - 1);
    /* An inlined function gets the name that a report gives to its own code. */
    const char *slash = strrchr(path, '/');
    if (file - name > 1)
        memcpy(function->name, name, (size_t)(file - name - 1));
    else
        snprintf(function->name, name_room, "(anonymous %s%s)", slash ? slash + 1 : path, line);
    url_to_path(path);
    function->file = path;
    function->line = (uint32_t)strtoul(line + 1, NULL, 10);
    return function;
}

void functions_add(struct functions *functions, const struct heap_layout *layout,
                   const void *isolate, v8_value shared_info, const char *label)
{
    struct function key = {.isolate = isolate, .id = v8_function_id(layout, shared_info)};
    if (!key.id)
        return;
    /* A new worker can have the address, and so the keys, of one that has ended. */
    struct function **slot = tfind(&key, &functions->tree, compare_functions);
    if (slot) {
        struct function *old = *slot;
        tdelete(&key, &functions->tree, compare_functions);
        free(old);
        functions->count--;
    }
    if (functions->count == MAX_FUNCTIONS)
        return;

    struct function *function =
        parse_label(label, v8_script_name_length(layout, v8_script_of(layout, shared_info)));
    if (!function)
        return;
    function->isolate = isolate;
    function->id = key.id;
    if (tsearch(function, &functions->tree, compare_functions))
        functions->count++;
    else
        free(function);
}

const struct function *functions_find(const struct functions *functions,
                                      const struct heap_layout *layout, const void *isolate,
                                      v8_value shared_info)
{
    struct function key = {.isolate = isolate, .id = v8_function_id(layout, shared_info)};
    struct function **slot = tfind(&key, &functions->tree, compare_functions);
    return slot ? *slot : NULL;
}

bool label_is_optimized(const char *label)
{
    const char *colon = strchr(label, ':');
    const char *mark = colon ? strpbrk(colon, "*+") : NULL;
    return mark && mark < skip_tier(colon + 1);
}
