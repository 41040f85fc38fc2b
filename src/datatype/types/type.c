#include "datatype/types/type.h"

void field_path_write(const struct field_path *path, const struct type *type, struct out *out)
{
    const char *separator = "";
    for (uint32_t level = 0; level < path->depth; level++) {
        const struct type_member *member = &type_without_arrays(type)->members[path->steps[level]];
        for (uint64_t rest = level + 1 == path->depth ? path->also | 1 : 1; rest;
             rest &= rest - 1) {
            const char *name = member[__builtin_ctzll(rest)].name;
            if (!name)
                continue;
            out_str(out, separator);
            out_str(out, name);
            separator = level + 1 == path->depth ? "|" : ".";
        }
        type = member->type;
    }
}
