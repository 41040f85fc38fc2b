/*
 * Finds the symbol of each location. Workers ask the images and prepare the names, so that little
 * is left for the one thread that may add to the profile's strings and functions.
 */
#include "base/pool.h"
#include "base/progress.h"
#include "image/rules/unwind_range.h"
#include "profile/build/builder.h"
#include "profile/input/imported.h"

#include <inttypes.h>

enum { SYMBOLS_PER_TASK = 512, PREFETCH_DISTANCE = 8 };

/* The distinct symbols of a slice. Its locations have their indexes here at first. */
struct slice_symbols {
    VEC(struct image_symbol) symbols;
    uint32_t first_id; /* in the profile */
    struct arena arena;
};

struct hashed_text {
    uint32_t hash, size;
};

struct symbol_texts {
    struct hashed_text name, file;
};

struct naming {
    struct builder *builder;
    struct slice_symbols *slices;
    struct symbol_texts *texts; /* by symbol */
    struct arena *arenas;       /* one for each worker */
    struct progress progress;
};

static bool is_known(const struct image_symbol *symbol)
{
    return symbol->raw_name || symbol->name;
}

static bool same_symbol(const struct image_symbol *a, const struct image_symbol *b)
{
    return a->raw_name == b->raw_name && is_known(a) == is_known(b) && a->start == b->start;
}

/* Gives code without a symbol the bounds of its unwind entry, and a name made of its address. */
static void locate_unnamed(const struct location_slice *slice, const uint64_t *offsets,
                           struct image_symbol *symbols, struct arena *arena)
{
    struct image_symbol function = {0};
    for (size_t i = 0; i < slice->count; i++) {
        if (symbols[i].raw_name)
            continue;
        if (offsets[i] - function.start >= function.size) {
            struct binary *binary = image_binary(slice->image);
            uint64_t address = image_address(slice->image, offsets[i]), start, end;
            if (!binary || !binary_find_unwind_range(binary, address, &start, &end) ||
                address - start > offsets[i])
                continue;
            function = (struct image_symbol){
                .name = arena_printf(arena, "%s@0x%" PRIx64, slice->image->name, start),
                .start = offsets[i] - (address - start),
                .size = end - start};
        }
        symbols[i] = function;
    }
}

static void split_unnamed(const struct profile *profile, const struct location_slice *slice,
                          struct image_symbol *symbols, struct arena *arena)
{
    const struct profile_location *locations = &profile->locations.items[slice->first];
    for (size_t i = 0; i < slice->count; i++) {
        uint64_t offset = locations[i].offset + locations[i].is_return;
        if (!symbols[i].raw_name)
            symbols[i] = (struct image_symbol){.name = arena_printf(arena, "0x%016" PRIx64, offset),
                                               .start = offset};
    }
}

static void find_symbols(const struct profile *profile, const struct location_slice *slice,
                         struct image_symbol *symbols, struct arena *arena)
{
    if (!slice->image) {
        memset(symbols, 0, slice->count * sizeof *symbols);
        return;
    }
    AUTO_FREE uint64_t *offsets = location_slice_offsets(slice, profile);
    image_find_symbols(slice->image, offsets, slice->count, symbols);
    bool locates = profile->options.locates_unknown;
    /* Imported code may have been located already. */
    bool keeps_located = locates && image_is_imported(slice->image);
    for (struct image_symbol *symbol = symbols; symbol < symbols + slice->count; symbol++)
        if (!symbol->raw_name && !(keeps_located && symbol->name))
            *symbol = (struct image_symbol){0};
    if (locates && (slice->image->kind == IMAGE_ELF || slice->image->kind == IMAGE_VDSO))
        locate_unnamed(slice, offsets, symbols, arena);
}

static void look_up_slice(void *context, size_t index, unsigned worker)
{
    struct naming *naming = context;
    struct profile *profile = naming->builder->profile;
    const struct location_slice *slice = &naming->builder->slices.items[index];
    struct slice_symbols distinct = {0};
    AUTO_FREE struct image_symbol *found = xreallocarray(NULL, slice->count, sizeof *found);
    find_symbols(profile, slice, found, &distinct.arena);
    if (profile->options.splits_unknown && !image_is_imported(slice->image))
        split_unnamed(profile, slice, found, &distinct.arena);

    CLEANUP(map_deinit) struct map by_start = {0};
    uint32_t id = 0;
    for (size_t i = 0; i < slice->count; i++) {
        if (i == 0 || !same_symbol(&found[i], &found[i - 1])) {
            bool added;
            uint64_t *known =
                map_insert(&by_start, is_known(&found[i]) ? found[i].start : UINT64_MAX, &added);
            if (added || !same_symbol(&found[i], &distinct.symbols.items[*known])) {
                *known = distinct.symbols.count;
                vec_push(&distinct.symbols, found[i]);
            }
            id = (uint32_t)*known;
        }
        profile->locations.items[slice->first + i].symbol = id;
    }
    naming->slices[index] = distinct;
    progress_step(&naming->progress);
}

static void move_symbols(void *context, size_t index, unsigned worker)
{
    const struct naming *naming = context;
    struct profile *profile = naming->builder->profile;
    const struct location_slice *slice = &naming->builder->slices.items[index];
    struct slice_symbols *distinct = &naming->slices[index];
    for (size_t i = 0; i < distinct->symbols.count; i++)
        profile->symbols.items[distinct->first_id + i] =
            (struct profile_symbol){.info = distinct->symbols.items[i], .image = slice->image};
    for (size_t id = slice->first; id < slice->first + slice->count; id++)
        profile->locations.items[id].symbol += distinct->first_id;
    vec_deinit(&distinct->symbols);
}

static struct hashed_text hash_text(const char *text)
{
    size_t size = text ? strlen(text) : 0;
    return (struct hashed_text){text ? (uint32_t)hash_bytes(text, size) : 0, (uint32_t)size};
}

static void prepare_names(void *context, size_t first, size_t end, unsigned worker)
{
    const struct naming *naming = context;
    struct profile *profile = naming->builder->profile;
    struct arena arena = naming->arenas[worker];
    for (size_t id = first; id < end; id++) {
        struct image_symbol *info = &profile->symbols.items[id].info;
        if (info->raw_name && !info->name)
            info->name =
                profile->options.mangled ? info->raw_name : symbol_demangle(info->raw_name, &arena);
        naming->texts[id] = (struct symbol_texts){hash_text(info->name), hash_text(info->file)};
    }
    naming->arenas[worker] = arena;
}

static const char *share_text(struct profile *profile, const char *text, struct hashed_text hashed)
{
    return interner_string(&profile->strings,
                           interner_add_hashed(&profile->strings, text, hashed.size, hashed.hash));
}

static void add_functions(const struct naming *naming)
{
    struct profile *profile = naming->builder->profile;
    size_t count = profile->symbols.count;
    interner_reserve(&profile->strings, count);
    interner_reserve(&naming->builder->functions.keys, count);
    vec_reserve(&profile->functions, count);
    struct profile_function nameless = {0};
    for (size_t id = 0; id < count; id++) {
        size_t ahead = MIN(id + PREFETCH_DISTANCE, count - 1);
        interner_prefetch_slot(&profile->strings, naming->texts[ahead].name.hash);
        __builtin_prefetch(profile->symbols.items[ahead].info.name);
        struct profile_symbol *symbol = &profile->symbols.items[id];
        if (id == 0 || symbol->image != symbol[-1].image)
            nameless = function_of_image(profile, symbol->image);
        struct profile_function function = nameless;
        const struct image_symbol *info = &symbol->info;
        if (info->name)
            function.name = share_text(profile, info->name, naming->texts[id].name);
        if (info->file)
            function.file = share_text(profile, info->file, naming->texts[id].file);
        function.line = info->line;
        function.named = info->raw_name;
        function.located = info->name && !info->raw_name;
        symbol->function = function_set_add(&naming->builder->functions, profile, function);
    }
}

void builder_find_symbols(struct builder *builder)
{
    struct profile *profile = builder->profile;
    unsigned jobs = profile->options.jobs;
    size_t slice_count = builder->slices.count;
    AUTO_FREE struct slice_symbols *slices = xcalloc(slice_count, sizeof *slices);
    AUTO_FREE struct arena *arenas = xcalloc(jobs, sizeof *arenas);
    struct naming naming = {.builder = builder, .slices = slices, .arenas = arenas};
    progress_init(&naming.progress, profile->options.progress ? "Finding names" : NULL,
                  slice_count);
    pool_run(jobs, slice_count, look_up_slice, &naming);
    progress_deinit(&naming.progress);

    size_t count = 0;
    for (struct slice_symbols *slice = slices; slice < slices + slice_count; slice++) {
        slice->first_id = (uint32_t)count;
        count += slice->symbols.count;
        arena_adopt(&profile->arena, &slice->arena);
    }
    vec_reserve(&profile->symbols, count + SPARE_ITEMS);
    profile->symbols.count = count;
    pool_run(count > SYMBOLS_PER_TASK ? jobs : 1, slice_count, move_symbols, &naming);

    AUTO_FREE struct symbol_texts *texts = naming.texts = xreallocarray(NULL, count, sizeof *texts);
    pool_run_ranges(jobs, count, SYMBOLS_PER_TASK, prepare_names, &naming);
    for (unsigned worker = 0; worker < jobs; worker++)
        arena_adopt(&profile->arena, &arenas[worker]);
    add_functions(&naming);
    profile_qualify_shared_names(profile);
}
