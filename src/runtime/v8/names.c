#include "runtime/v8/names.h"

/* "JS:*name path:line:column" */
struct v8_name {
    const char *tier;
    const char *name, *name_end;
    const char *path, *path_end; /* NULL if there is no position */
    uint32_t line, column;
};

static const char *v8_tier(char mark)
{
    switch (mark) {
    case '~':
        return "interpreted";
    case '^':
        return "baseline";
    case '+':
        return "maglev";
    case '*':
        return "optimized";
    default:
        return NULL;
    }
}

/* Both the name and the path may hold spaces, so look for what starts a path. */
static const char *find_v8_path(const char *start, const char *end)
{
    static const char *const roots[] = {"/", "file:", "node:", "http:", "https:", NULL};
    const char *last = NULL;
    for (const char *at = start; (at = memchr(at, ' ', (size_t)(end - at))); at++) {
        last = at + 1;
        if (at == start || name_after_prefix(last, roots))
            break;
    }
    return last;
}

static bool split_v8(const char *raw, struct v8_name *parts)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};
    const char *name = name_after_prefix(raw, kinds);
    if (!name)
        return false;
    /* Code that is entered in the middle of a loop has an "o" before its tier. */
    name += name[0] == 'o' && (name[1] == '+' || name[1] == '*');
    const char *tier = v8_tier(*name);
    if (tier)
        name += name[1] == '\'' ? 2 : 1;
    else if (str_starts_with(raw, "Interpreted"))
        tier = v8_tier('~');
    const char *end = name + strlen(name);
    *parts = (struct v8_name){.tier = tier, .name = name, .name_end = end};

    uint32_t last;
    if (!name_cut_number(name, &end, ':', &last))
        return true;
    bool has_column = name_cut_number(name, &end, ':', &parts->line);
    *(has_column ? &parts->column : &parts->line) = last;
    parts->path = find_v8_path(name, end);
    if (parts->path) {
        parts->name_end = parts->path - 1;
        parts->path_end = end;
    }
    return true;
}

struct bytes v8_find_script(const char *raw)
{
    struct v8_name parts;
    if (!split_v8(raw, &parts) || !parts.path)
        return (struct bytes){0};
    return (struct bytes){.data = (const uint8_t *)parts.path,
                          .size = (size_t)(parts.path_end - parts.path)};
}

/* "JS:name-INDEX-liftoff" */
static bool parse_wasm(const struct v8_name *parts, struct arena *arena, struct jit_name *name)
{
    const char *end = strrchr(parts->name, '-');
    if (!end || (!str_equal(end, "-liftoff") && !str_equal(end, "-turbofan")))
        return false;
    name->tier = end + 1;
    uint32_t index;
    name_cut_number(parts->name, &end, '-', &index);
    name->function = name_copy(arena, parts->name, end);
    return true;
}

const char *v8_name_anonymous(const char *file, uint32_t line, uint32_t column, bool is_script,
                              struct arena *arena)
{
    const char *script = file ? path_base_name(file) : "<unknown>";
    if (is_script)
        return arena_printf(arena, "(script %s)", script);
    if (!line)
        return "(anonymous)";
    return column ? arena_printf(arena, "(anonymous %s:%u:%u)", script, line, column)
                  : arena_printf(arena, "(anonymous %s:%u)", script, line);
}

bool v8_parse_name(const char *raw, struct arena *arena, struct jit_name *name)
{
    static const char *const built_in[] = {"Builtin:", "BytecodeHandler:", NULL};
    struct v8_name parts;
    if (!split_v8(raw, &parts))
        return name_after_prefix(raw, built_in) != NULL;
    if (!parts.path && parse_wasm(&parts, arena, name))
        return true;
    /* Without a tier or a position it may be anyone's name. */
    if (!parts.path && !parts.tier)
        return false;
    name->tier = parts.tier;
    name->function = name_copy(arena, parts.name, parts.name_end);
    if (parts.path) {
        name->file =
            parts.path < parts.path_end ? name_copy(arena, parts.path, parts.path_end) : NULL;
        name->line = parts.line;
    }
    bool is_script = !str_starts_with(raw, "JS:") && parts.line == 1 && parts.column == 1;
    if (!*name->function)
        name->function = v8_name_anonymous(name->file, parts.path ? parts.line : 0, parts.column,
                                           is_script, arena);
    return true;
}
