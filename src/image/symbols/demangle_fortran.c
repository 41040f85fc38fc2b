/* Fortran ignores case, so compilers write names in lower case and their own marks in capitals. */
#include "image/symbols/languages.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

static void append_part(struct out *name, const char *part, size_t length)
{
    out_str(name, name->size ? "::" : "");
    out_bytes(name, part, length);
}

/* gfortran: "__solver_MOD_relax". What follows a "." marks a copy that the optimizer made. */
static bool demangle_gnu(const char *module, struct out *name)
{
    size_t length = strspn(module, NAME_CHARACTERS ".");
    if (length < 2 || module[length - 1] != '_' || !str_starts_with(module + length, "MOD_"))
        return false;
    const char *procedure = module + length + strlen("MOD_");
    append_part(name, module, length - 1);
    append_part(name, procedure, strcspn(procedure, "."));
    return *procedure && *procedure != '.';
}

/* flang: "_QMsolverFrelaxPinner", for a module, a submodule (S), a host and the procedure. */
static bool demangle_flang(const char *at, struct out *name)
{
    char mark = '\0';
    while (*at && strchr("MSFP", *at)) {
        mark = *at++;
        size_t length = strspn(at, NAME_CHARACTERS);
        if (length)
            append_part(name, at, length);
        at += length;
    }
    return mark == 'P' && name->size && (!*at || *at == '.');
}

bool demangle_fortran(const char *symbol, struct out *name)
{
    if (str_starts_with(symbol, "__"))
        return demangle_gnu(symbol + 2, name);
    return str_starts_with(symbol, "_Q") && demangle_flang(symbol + 2, name);
}
