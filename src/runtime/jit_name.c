#include "runtime/jit_name.h"

char *name_copy(struct arena *arena, const char *start, const char *end)
{
    return arena_copy(arena, start, (size_t)(end - start));
}

const char *name_after_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (*text == **prefixes && str_starts_with(text, *prefixes))
            return text + strlen(*prefixes);
    return NULL;
}

bool name_cut_number(const char *start, const char **end, char separator, uint32_t *number)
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
