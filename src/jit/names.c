#include "jit/names.h"

#include "base/out.h"

#define DIGITS "0123456789"

static char *copy_range(struct arena *arena, const char *start, const char *end)
{
    return arena_copy(arena, start, (size_t)(end - start));
}

/* What follows the first of the NULL-ended `prefixes` that `text` starts with, or NULL. */
static const char *after_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (*text == **prefixes && str_starts_with(text, *prefixes))
            return text + strlen(*prefixes);
    return NULL;
}

/* If the text from `start` to `*end` ends with `separator` and a number, cuts those off. */
static bool cut_number(const char *start, const char **end, char separator, uint32_t *number)
{
    enum { MAX_DIGITS = 9 };
    const char *digits = *end;
    while (digits > start && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    if (digits == *end || *end - digits > MAX_DIGITS || digits == start || digits[-1] != separator)
        return false;
    *number = 0;
    for (const char *digit = digits; digit < *end; digit++)
        *number = *number * 10 + (uint32_t)(*digit - '0');
    *end = digits - 1;
    return true;
}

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
        if (at == start || after_prefix(last, roots))
            break;
    }
    return last;
}

static bool split_v8(const char *raw, struct v8_name *parts)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL};
    const char *name = after_prefix(raw, kinds);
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
    if (!cut_number(name, &end, ':', &last))
        return true;
    bool has_column = cut_number(name, &end, ':', &parts->line);
    *(has_column ? &parts->column : &parts->line) = last;
    parts->path = find_v8_path(name, end);
    if (parts->path) {
        parts->name_end = parts->path - 1;
        parts->path_end = end;
    }
    return true;
}

struct bytes jit_name_script(const char *raw)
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
    cut_number(parts->name, &end, '-', &index);
    name->function = copy_range(arena, parts->name, end);
    return true;
}

static bool parse_v8(const char *raw, struct arena *arena, struct jit_name *name)
{
    static const char *const built_in[] = {"Builtin:", "BytecodeHandler:", NULL};
    struct v8_name parts;
    if (!split_v8(raw, &parts))
        return after_prefix(raw, built_in) != NULL;
    if (!parts.path && parse_wasm(&parts, arena, name))
        return true;
    /* Without a tier or a position it may be anyone's name. */
    if (!parts.path && !parts.tier)
        return false;
    name->tier = parts.tier;
    name->function = copy_range(arena, parts.name, parts.name_end);
    if (parts.path) {
        name->file =
            parts.path < parts.path_end ? copy_range(arena, parts.path, parts.path_end) : NULL;
        name->line = parts.line;
    }
    if (*name->function)
        return true;
    const char *script = name->file ? path_base_name(name->file) : "<unknown>";
    if (!parts.path)
        name->function = "(anonymous)";
    else if (!str_starts_with(raw, "JS:") && parts.line == 1 && parts.column == 1)
        name->function = arena_printf(arena, "(script %s)", script);
    else if (parts.column)
        name->function =
            arena_printf(arena, "(anonymous %s:%u:%u)", script, parts.line, parts.column);
    else
        name->function = arena_printf(arena, "(anonymous %s:%u)", script, parts.line);
    return true;
}

/* "py::qualified.name:path" */
static bool parse_cpython(const char *raw, struct arena *arena, struct jit_name *name)
{
    if (!str_starts_with(raw, "py::"))
        return false;
    const char *start = raw + strlen("py::");
    const char *colon = strchr(start, ':');
    if (!colon)
        return false;
    name->function = copy_range(arena, start, colon);
    name->file = colon[1] ? colon + 1 : NULL;
    return true;
}

/* Appends a .NET name without its type arguments: "List`1[System.Int32]" becomes "List". */
static void append_without_generics(struct out *text, const char *start, const char *end)
{
    unsigned depth = 0;
    for (const char *at = start; at < end; at++) {
        if (*at == '[')
            depth++;
        else if (*at == ']' && depth)
            depth--;
        else if (*at == '`')
            at += strspn(at + 1, DIGITS);
        else if (!depth)
            out_char(text, *at);
    }
}

/* "instance int32 [Assembly] Name.Space.Class::method(int32)[OptimizedTier1]" */
static bool parse_dotnet(const char *raw, struct arena *arena, struct jit_name *name)
{
    const char *colons = strstr(raw, "::");
    const char *arguments = colons ? strchr(colons, '(') : NULL;
    if (!arguments)
        return false;
    const char *type = NULL;
    for (const char *at = raw; at + 1 < colons; at++)
        if (at[0] == ']' && at[1] == ' ')
            type = at + 2;
    if (!type || !memmem(raw, (size_t)(type - raw), " [", 2))
        return false;

    CLEANUP(out_deinit) struct out text = {0};
    append_without_generics(&text, type, colons);
    out_char(&text, '.');
    append_without_generics(&text, colons + (colons[2] == '.' ? 3 : 2), arguments);
    /* A stub carries the name of the method that it leads to. */
    if (str_starts_with(raw, "stub<") || str_starts_with(raw, "GenerateResolveStub"))
        name->tier = "stub";
    const char *close = strrchr(arguments, ')');
    if (close && close[1] == '[' && str_ends_with(close, "]"))
        name->tier = copy_range(arena, close + 2, close + strlen(close) - 1);
    name->function = arena_strdup(arena, out_string(&text));
    return true;
}

/* "module:function/2", with a "$" in front in a map. Its header is an entry of its own. */
static bool parse_erlang(const char *raw, struct arena *arena, struct jit_name *name)
{
    const char *start = raw + (*raw == '$');
    if (str_starts_with(raw, "$global::")) {
        name->function = start;
        return true;
    }
    const char *header = "-CodeInfoPrologue";
    const char *end = start + strlen(start) - (str_ends_with(start, header) ? strlen(header) : 0);
    const char *slash = end;
    uint32_t arity;
    if (!cut_number(start, &slash, '/', &arity) || !memchr(start, ':', (size_t)(slash - start)))
        return false;
    name->function = copy_range(arena, start, end);
    return true;
}

/* "julia_name_123", where the number differs between runs. */
static bool parse_julia(const char *raw, struct arena *arena, struct jit_name *name)
{
    static const char *const bodies[] = {"julia_", "japi1_", "japi3_", NULL};
    /* These call the function, so they keep their prefix, lest it seem to call itself. */
    static const char *const wrappers[] = {"jfptr_", "jlcapi_", "tojlinvoke_", NULL};
    const char *start = after_prefix(raw, wrappers) ? raw : after_prefix(raw, bodies);
    const char *end = raw + strlen(raw);
    uint32_t number;
    if (!start || !cut_number(start, &end, '_', &number))
        return false;
    name->function = copy_range(arena, start, end);
    return true;
}

/* "[JIT] name@path:2", for each block. */
static bool parse_ruby(const char *raw, struct arena *arena, struct jit_name *name)
{
    static const char *const prefixes[] = {"[JIT] ", "zjit::", "ZJIT: ", NULL};
    const char *start = after_prefix(raw, prefixes);
    if (!start)
        return false;
    name->tier = *raw == '[' ? "yjit" : "zjit";
    const char *end = start + strlen(start);
    const char *at = strchr(start, '@');
    /* The unary operators are called "-@" and "+@". */
    if (at && at[1] == '@')
        at++;
    if (at && cut_number(at, &end, ':', &name->block_line)) {
        name->function = copy_range(arena, start, at);
        name->file = copy_range(arena, at + 1, end);
    }
    return true;
}

/* "JIT$name", "TRACE-1$name$line", and "JIT$$name" for a stub. */
static bool parse_php(const char *raw, struct arena *arena, struct jit_name *name)
{
    if (str_starts_with(raw, "JIT$")) {
        if (raw[strlen("JIT$")] != '$') {
            name->function = raw + strlen("JIT$");
            name->tier = "function";
        }
        return true;
    }
    if (!str_starts_with(raw, "TRACE-"))
        return false;
    const char *start = raw + strlen("TRACE-");
    start += strspn(start, DIGITS "-");
    const char *end = start + strlen(start);
    uint32_t line;
    if (*start++ != '$' || !cut_number(start, &end, '$', &line))
        return false;
    name->function = copy_range(arena, start, end);
    name->tier = "trace";
    return true;
}

/* "Ljava/lang/String;hashCode()I" from perf's agent; "int java.lang.String.hashCode()" in a map. */
static bool parse_jvm(const char *raw, struct arena *arena, struct jit_name *name)
{
    const char *arguments = strchr(raw, '(');
    if (!arguments || !strchr(arguments, ')'))
        return false;
    size_t length = (size_t)(arguments - raw);
    if (*raw == 'L' && memchr(raw, ';', length) && !memchr(raw, ' ', length)) {
        char *function = copy_range(arena, raw + 1, arguments);
        for (char *at = function; (at = strpbrk(at, "/;"));)
            *at = '.';
        name->function = function;
        return true;
    }
    const char *space = memchr(raw, ' ', length);
    if (!space || !str_ends_with(raw, ")") || strchr(raw, ':') || arguments[-1] == ' ')
        return false;
    size_t rest = (size_t)(arguments - space - 1);
    if (memchr(space + 1, ' ', rest) || !memchr(space + 1, '.', rest))
        return false;
    name->function = copy_range(arena, space + 1, arguments);
    return true;
}

struct jit_name jit_name_parse(const char *raw, struct arena *arena)
{
    static const struct {
        enum jit_producer producer;
        bool (*parse)(const char *raw, struct arena *arena, struct jit_name *name);
    } forms[] = {
        {JIT_PRODUCER_V8, parse_v8},         {JIT_PRODUCER_CPYTHON, parse_cpython},
        {JIT_PRODUCER_RUBY, parse_ruby},     {JIT_PRODUCER_PHP, parse_php},
        {JIT_PRODUCER_JULIA, parse_julia},   {JIT_PRODUCER_DOTNET, parse_dotnet},
        {JIT_PRODUCER_ERLANG, parse_erlang}, {JIT_PRODUCER_JVM, parse_jvm},
    };
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        struct jit_name name = {.producer = forms[i].producer, .function = raw};
        if (forms[i].parse(raw, arena, &name) && *name.function)
            return name;
    }
    return (struct jit_name){.function = *raw ? raw : "(anonymous)"};
}
