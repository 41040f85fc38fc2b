#include "view/separated.h"

static bool looks_like_formula(const char *name)
{
    name += strspn(name, " ");
    bool is_number = *name == '-' && !name[1 + strspn(name + 1, "0123456789")];
    return *name && strchr("=+-@", *name) && !is_number;
}

void separated_write_name(struct out *out, const char *name, const char *separator)
{
    bool has_quote = strchr(name, '"');
    CLEANUP(out_deinit) struct out field = {0};
    out_repeat(&field, '"', has_quote);
    if (looks_like_formula(name))
        out_char(&field, strchr(separator, '\'') ? '`' : '\'');
    for (const char *at = name; *at; at++)
        out_repeat(&field, *at, *at == '"' ? 2 : 1);
    out_repeat(&field, '"', has_quote);
    out_text(out, out_string(&field));
}
