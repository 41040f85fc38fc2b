#include "profile/query/stable_name.h"

static const char DIGITS[] = "0123456789";

/* The length of a suffix by which GCC or LLVM names a part or a clone, if `text` starts with one.
 */
static size_t measure_clone_suffix(const char *text)
{
    static const char *const KINDS[] = {".cold",     ".constprop",   ".isra",   ".part",
                                        ".lto_priv", ".specialized", ".__uniq", ".llvm"};
    for (size_t i = 0; i < ARRAY_SIZE(KINDS); i++) {
        if (!str_starts_with(text, KINDS[i]))
            continue;
        size_t length = strlen(KINDS[i]);
        size_t digits = text[length] == '.' ? strspn(text + length + 1, DIGITS) : 0;
        length += digits ? 1 + digits : 0;
        /* Only GCC's ".cold" comes without a number. */
        if ((digits || str_equal(KINDS[i], ".cold")) && (!text[length] || text[length] == '.'))
            return length;
    }
    return 0;
}

/* A symbol has "{lambda(int)#1}" where the debug information gives just "{lambda}". */
static void write_native(const char *name, struct out *text)
{
    static const char LAMBDA[] = "{lambda";
    while (*name) {
        size_t suffix = *name == '.' ? measure_clone_suffix(name) : 0;
        if (suffix) {
            name += suffix;
        } else if (str_starts_with(name, LAMBDA)) {
            out_printf(text, "%s}", LAMBDA);
            name++;
            for (size_t depth = 1; *name && depth; name++)
                depth += (size_t)((*name == '{') - (*name == '}'));
        } else {
            out_char(text, *name++);
        }
    }
}

/* Before JDK 21, the class of a lambda is numbered as it is loaded, as in "Shop$$Lambda$18.apply".
 */
static void write_generated(const char *name, struct out *text)
{
    static const char NUMBERED[] = "$$Lambda$";
    const char *mark = strstr(name, NUMBERED);
    if (mark) {
        const char *number = mark + strlen(NUMBERED);
        out_bytes(text, name, (size_t)(number - 1 - name));
        name = number + strspn(number, DIGITS);
    }
    out_str(text, name);
}

void stable_name_write(const struct profile_function *function, struct out *text)
{
    if (!function->named)
        profile_function_write_name(function, text);
    else if (function->kind == IMAGE_JIT)
        write_generated(function->bare_name, text);
    else
        write_native(function->bare_name, text);
}
