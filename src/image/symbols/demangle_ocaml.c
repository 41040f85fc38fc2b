/*
 * ocamlopt writes "caml", the module, the function and a number that tells equal names apart, as in
 * "camlStdlib__List__map_233". Newer versions put "." or "$" before the function. A character that
 * an assembler would refuse is "$" and two hex digits, or "$$" where "$" is the separator.
 */
#include "image/symbols/languages.h"

#include <ctype.h>

static bool append_escaped(const char *digits, struct out *name)
{
    if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
        return false;
    long code = strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    if (code < ' ')
        return false;
    out_char(name, (char)code);
    return true;
}

bool demangle_ocaml(const char *symbol, struct out *name)
{
    if (!str_starts_with(symbol, "caml") || !isupper((unsigned char)symbol[strlen("caml")]))
        return false;
    const char *at = symbol + strlen("caml");
    /* Only a function's name has escapes, so a "$" before any separator is one itself. */
    const char *dollar = strchr(at, '$');
    bool dollar_separates = dollar && !strchr(at, '.') &&
                            (strstr(at, "$$") || !memmem(at, (size_t)(dollar - at), "__", 2));
    bool is_qualified = false;
    while (*at) {
        if (*at == '$' && !dollar_separates && append_escaped(at + 1, name)) {
            at += 3;
        } else if (str_starts_with(at, "$$") && append_escaped(at + 2, name)) {
            at += 4;
        } else if (*at == '.' || *at == '$' || str_starts_with(at, "__")) {
            out_char(name, '.');
            at += *at == '_' ? 2 : 1;
            is_qualified = true;
        } else {
            out_char(name, *at++);
        }
    }
    return is_qualified;
}
