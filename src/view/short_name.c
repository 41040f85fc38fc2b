#include "view/short_name.h"

#include "base/text.h"

/* Deeper template arguments go in the first step, which bounds the passes over a name. */
enum { DEEPEST_KEPT = 4 };

#define ELLIPSIS "..."

/* The length of a C++ operator's name at `text`, whose brackets open nothing; or 0. */
static size_t operator_length(const char *text)
{
    static const char *const SIGNS[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                        "<=",  ">=",  "->",  "<",   ">"};
    if (*text != 'o' || !str_starts_with(text, "operator"))
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(SIGNS); i++)
        if (str_starts_with(text + strlen("operator"), SIGNS[i]))
            return strlen("operator") + strlen(SIGNS[i]);
    return 0;
}

/* Names such as "<module>" and "String.<init>" have no template arguments. */
static bool opens_arguments(const char *name, const char *at, size_t depth)
{
    return *at == '<' && (depth || (at > name && !strchr(".(#", at[-1]) &&
                                    (at[-1] != ' ' || (at > name + 1 && at[-2] == '<'))));
}

static void drop_arguments(const char *name, size_t kept_depth, struct out *result)
{
    size_t depth = 0;
    for (const char *at = name; *at;) {
        size_t length = str_starts_with(at, "->") ? 2 : operator_length(at);
        if (!length && *at == '>' && depth)
            depth--;
        if (depth <= kept_depth)
            out_bytes(result, at, MAX(length, 1U));
        if (!length && opens_arguments(name, at, depth) && depth++ == kept_depth)
            out_str(result, ELLIPSIS);
        at += MAX(length, 1U);
    }
}

/* Keeps the last folder of the path in "run (/srv/app/jobs/__init__.py)". */
static void drop_folders(const char *name, struct out *result)
{
    const char *path = strstr(name, " (/");
    const char *file = path ? strrchr(path, '/') : NULL;
    const char *folder = path ? memrchr(path, '/', (size_t)(file - path)) : NULL;
    if (folder && folder > path + strlen(" (" ELLIPSIS)) {
        out_bytes(result, name, (size_t)(path - name));
        out_str(result, " (" ELLIPSIS);
        name = folder;
    }
    out_str(result, name);
}

/* What follows the first `separator` that is in no brackets, or NULL. */
static const char *skip_qualifier(const char *name, const char *separator)
{
    size_t depth = 0;
    for (const char *at = name; *at && !operator_length(at); at++) {
        if (strchr("<([{", *at))
            depth++;
        else if (depth && strchr(">)]}", *at))
            depth--;
        else if (!depth && str_starts_with(at, separator) && at[strlen(separator)])
            return at + strlen(separator);
    }
    return NULL;
}

static void drop_qualifiers(const char *name, size_t columns, struct out *result)
{
    /* Where "::" is used, a dot starts the suffix of a clone, such as ".cold". */
    const char *separator = strstr(name, "::") ? "::" : strchr(name, '\\') ? "\\" : ".";
    size_t width = text_columns(name) + strlen(ELLIPSIS);
    const char *rest = name;
    for (const char *next; width > columns && (next = skip_qualifier(rest, separator));
         rest = next) {
        AUTO_FREE char *dropped = xstrndup(rest, (size_t)(next - rest));
        width -= MIN(width, text_columns(dropped));
    }
    out_str(result, rest > name ? ELLIPSIS : "");
    out_str(result, rest);
}

void short_name_write(struct out *text, const char *name, size_t columns)
{
    if (text_columns(name) <= columns) {
        out_str(text, name);
        return;
    }
    CLEANUP(out_deinit) struct out without_folders = {0};
    CLEANUP(out_deinit) struct out shorter = {0};
    drop_folders(name, &without_folders);
    for (size_t depth = DEEPEST_KEPT + 1; depth-- > 0;) {
        shorter.size = 0;
        drop_arguments(out_string(&without_folders), depth, &shorter);
        if (text_columns(out_string(&shorter)) <= columns) {
            out_str(text, out_string(&shorter));
            return;
        }
    }
    drop_qualifiers(out_string(&shorter), columns, text);
}
