/* From an address to its unit and function, through indexes: libdw's own searches are linear. */
#include "image/dwarf/state.h"

#if HAVE_DWARF
#include "image/symbol_match.h"

void code_index_add(struct code_index *index, Dwarf_Die *die, uint64_t lowest)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start >= lowest && start < end)
            vec_push(index, (struct code_range){start, end, .die = dwarf_dieoffset(die)});
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct code_range *)a)->start, ((const struct code_range *)b)->start);
}

void code_index_sort(struct code_index *index)
{
    vec_sort(index, compare_ranges);
    uint64_t reach = 0;
    vec_for_each (range, index)
        range->reach = reach = MAX(reach, range->end);
}

Dwarf_Off code_index_find(const struct code_index *index, uint64_t address)
{
    size_t low = COUNT_UP_TO(index->items, index->count, start, address);
    Dwarf_Off first = 0;
    for (; low && index->items[low - 1].reach > address; low--) {
        const struct code_range *range = &index->items[low - 1];
        if (address < range->end && (!first || range->die < first))
            first = range->die;
    }
    return first;
}

struct function_search {
    struct code_index *index;
    uint64_t lowest;
    bool everywhere;
    void *last_seen; /* A DIE is visited once, even if damage makes scopes overlap. */
};

static void collect_functions(struct function_search *search, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    die_for_each_child (&child, scope) {
        if (child.addr <= search->last_seen)
            return;
        search->last_seen = child.addr;
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            code_index_add(search->index, &child, search->lowest);
        bool enter = search->everywhere || tag == DW_TAG_namespace || tag == DW_TAG_module;
        if (enter && depth < MAX_DWARF_NESTING)
            collect_functions(search, &child, depth + 1);
    }
}

static void index_functions(struct debug_handle *handle, Dwarf_Die *unit,
                            struct unit_functions *functions)
{
    functions->index.count = 0;
    struct function_search search = {&functions->index, handle->info->lowest_code,
                                     functions->complete};
    collect_functions(&search, unit, 0);
    code_index_sort(&functions->index);
}

bool debug_handle_function_in(struct debug_handle *handle, Dwarf_Die *unit, uint64_t address,
                              Dwarf_Die *function)
{
    struct unit_functions *functions = map_get_pointer(&handle->functions, (uintptr_t)unit->addr);
    if (!functions) {
        functions = arena_calloc(&handle->arena, 1, sizeof *functions);
        map_set_pointer(&handle->functions, (uintptr_t)unit->addr, functions);
        index_functions(handle, unit, functions);
    }
    Dwarf_Off found = code_index_find(&functions->index, address);
    /* Most of a unit describes types. Only lambdas and the like are defined down there. */
    if (!found && !functions->complete) {
        functions->complete = true;
        index_functions(handle, unit, functions);
        found = code_index_find(&functions->index, address);
    }
    return found && dwarf_offdie(dwarf_cu_getdwarf(unit->cu), found, function);
}

bool debug_handle_find_unit(struct debug_handle *handle, uint64_t address, Dwarf_Die *unit)
{
    Dwarf_Off found = code_index_find(&handle->info->units, address);
    if (!found || !dwarf_offdie(handle->view.dwarf, found, unit))
        return false;
    *unit = debug_handle_full_unit(handle, unit);
    return true;
}

bool debug_handle_find_function(struct debug_handle *handle, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die unit;
    return debug_handle_find_unit(handle, address, &unit) &&
           debug_handle_function_in(handle, &unit, address, function);
}
#endif
