#include "image/debug_info.h"

struct debug_info *debug_info_create(const struct elf_file *elf, const char *path,
                                     const struct search *search, unsigned jobs)
{
    warnings_add(search->warnings,
                 "this build of Hotline lacks libdw, so it shows no lines or inlined functions");
    return NULL;
}

void debug_info_destroy(struct debug_info *info)
{
}

void debug_info_load_variables(struct debug_info *info, unsigned jobs)
{
}

void debug_info_find_sources(struct debug_info *info, const uint64_t *addresses, size_t count,
                             unsigned jobs, struct source_stack *stacks)
{
}
