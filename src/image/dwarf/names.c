/* Names of DIEs, spelled as the demangler spells symbols, so that a function has one name. */
#include "image/dwarf/state.h"

#if HAVE_DWARF
#include "base/search.h"

enum { MAX_REFERENCES = 16, MAX_QUALIFIERS = 64 };

struct child_list {
    size_t count;
    Dwarf_Die items[];
};

/*
 * The children of a scope that have children themselves. Only those can be the parent of another
 * DIE.
 */
static const struct child_list *scopes_in(struct debug_handle *handle, Dwarf_Die *scope)
{
    struct child_list *list = map_get_pointer(&handle->children, (uintptr_t)scope->addr);
    if (list)
        return list;
    AUTO_VEC VEC(Dwarf_Die) found = {0};
    Dwarf_Die child;
    bool after_scope = false;
    die_for_each_child (&child, scope) {
        /* The child that follows a scope is kept too, because it tells where the scope ends. */
        bool is_scope = dwarf_haschildren(&child) > 0;
        if (is_scope || after_scope)
            vec_push(&found, child);
        after_scope = is_scope;
    }
    list = arena_alloc(&handle->arena, sizeof *list + found.count * sizeof *list->items);
    list->count = found.count;
    if (found.count)
        memcpy(list->items, found.items, found.count * sizeof *list->items);
    map_set_pointer(&handle->children, (uintptr_t)scope->addr, list);
    return list;
}

/*
 * DWARF has no links to parents, so this searches downwards from the unit. False for a DIE at the
 * top level.
 */
static bool find_parent(struct debug_handle *handle, Dwarf_Die *die, Dwarf_Die *parent)
{
    if (!dwarf_diecu(die, parent, NULL, NULL))
        return false;
    for (unsigned depth = 0; depth < MAX_DWARF_NESTING; depth++) {
        const struct child_list *list = scopes_in(handle, parent);
        size_t low = COUNT_LEADING(i, list->count, list->items[i].addr <= die->addr);
        Dwarf_Die before = low ? list->items[low - 1] : *die;
        if (before.addr == die->addr || dwarf_haschildren(&before) <= 0)
            return depth > 0;
        *parent = before;
    }
    return false;
}

/* An inlined copy leads to the abstract function, and a definition to its declaration. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (unsigned hops = 0; hops < MAX_REFERENCES; hops++)
        if (!die_follow(&die, DW_AT_abstract_origin, &die) &&
            !die_follow(&die, DW_AT_specification, &die) &&
            !die_follow(&die, DW_AT_signature, &die))
            break;
    return die;
}

static bool is_in_c(Dwarf_Die *die)
{
    int language = die_language(die);
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_Go;
}

static const char *scope_name(Dwarf_Die *scope, const char *member)
{
    const char *name = dwarf_diename(scope);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        if (name && !str_starts_with(name, "<lambda"))
            return name;
        return name || str_starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
    case DW_TAG_subprogram:
    case DW_TAG_module:
    case DW_TAG_enumeration_type:
        return name;
    default:
        return NULL;
    }
}

static const char *qualify(struct debug_handle *handle, Dwarf_Die *die, const char *name)
{
    Dwarf_Die inner = declaration_of(*die), scope;
    if (is_in_c(&inner))
        return name;
    const char *parts[MAX_QUALIFIERS] = {name};
    size_t count = 1;
    for (size_t steps = 1; steps < MAX_QUALIFIERS && find_parent(handle, &inner, &scope); steps++) {
        inner = declaration_of(scope);
        const char *part = scope_name(&inner, parts[count - 1]);
        if (part)
            parts[count++] = part;
    }
    CLEANUP(out_deinit) struct out text = {0};
    while (count--) {
        out_str(&text, parts[count]);
        out_str(&text, count ? "::" : "");
    }
    return arena_strdup(&handle->arena, out_string(&text));
}

const char *debug_handle_qualified_name(struct debug_handle *handle, Dwarf_Die *die)
{
    Dwarf_Die origin = *die;
    die_follow(&origin, DW_AT_abstract_origin, &origin);
    const char *name = map_get_pointer(&handle->names, (uintptr_t)origin.addr);
    if (name)
        return name;
    /* gcc gives no linkage name to what is local to its file. */
    const char *linkage =
        dwarf_tag(&origin) == DW_TAG_subprogram ? die_linkage_name(&origin) : NULL;
    if (linkage)
        name = symbol_demangle(linkage, &handle->arena);
    else if ((name = dwarf_diename(&origin)))
        name = qualify(handle, &origin, name);
    map_set_pointer(&handle->names, (uintptr_t)origin.addr, name);
    return name;
}
#endif
