#include "profile/transform/owners.h"

#include "base/pool.h"
#include "process/mixed_stacks.h"
#include "runtime/registry.h"

#include <limits.h>

/* Libraries that every program uses. They count as part of whatever calls them. */
static const char *const *const SYSTEM_FILES =
    PATTERNS("libc.so*", "libc-[0-9]*", "libc.musl-*", "ld-*", "libm.so*", "libm-[0-9]*",
             "libpthread[.-]*", "libdl[.-]*", "librt[.-]*", "libgcc_s*", "libstdc++*", "libc++*",
             "libatomic.*", "libjemalloc*", "libtcmalloc*", "libmimalloc*");

/* In a static program these are not in a system library. */
static const char *const *const START_FUNCTIONS =
    PATTERNS("_start", "__libc_start_*", "start_thread", "clone", "clone3", "__clone*");

static bool is_named_jit_code(const struct profile_symbol *symbol)
{
    return symbol->image && symbol->image->kind == IMAGE_JIT && symbol->info.raw_name &&
           !str_equal(symbol->info.name, MIXED_UNREAD_NAME);
}

static bool is_stub(const struct runtime_own_code *own, const struct image_symbol *info)
{
    return patterns_match(own->stubs, info->name) || patterns_match(own->stub_tiers, info->tier) ||
           (own->is_stub && own->is_stub(info));
}

static enum symbol_kind find_jit_symbol_kind(const struct code_owners *owners,
                                             const struct image_symbol *info)
{
    if (info->tier && str_equal(info->tier, "interpreted"))
        return SYMBOL_INTERPRETED;
    vec_for_each (runtime, &owners->runtimes) {
        if (patterns_match((*runtime)->own_code->trampolines, info->raw_name))
            return SYMBOL_INTERPRETED;
        if (is_stub((*runtime)->own_code, info))
            return SYMBOL_STUB;
    }
    return SYMBOL_CODE;
}

/* Notes that `runtime` was sampled, and gives the set that holds just it. */
static runtime_set add_runtime(struct code_owners *owners, const struct runtime *runtime)
{
    if (!runtime || !runtime->own_code)
        return 0;
    size_t index = 0;
    while (index < owners->runtimes.count && owners->runtimes.items[index] != runtime)
        index++;
    if (index == sizeof(runtime_set) * CHAR_BIT)
        return 0;
    if (index == owners->runtimes.count)
        vec_push(&owners->runtimes, runtime);
    return (runtime_set)(1U << index);
}

void code_owners_init(struct code_owners *owners, struct profile *profile)
{
    *owners = (struct code_owners){0};
    if (!profile->has_jit_code && !profile->waits.count)
        return;
    const struct image *previous = NULL;
    vec_for_each (symbol, &profile->symbols) {
        if (!symbol->image || symbol->image->kind != IMAGE_ELF)
            continue;
        if (symbol->image != previous)
            add_runtime(owners, runtime_from_path(symbol->image->path));
        previous = symbol->image;
        const char *name = profile->functions.items[symbol->function].name;
        runtime_for_each (runtime)
            if (runtime->own_code && patterns_match(runtime->own_code->marker_functions, name))
                *map_insert(&owners->hosts, (uintptr_t)symbol->image, NULL) |=
                    add_runtime(owners, runtime);
    }
    vec_for_each (symbol, &profile->symbols)
        if (is_named_jit_code(symbol))
            symbol->kind = find_jit_symbol_kind(owners, &symbol->info);
}

void code_owners_deinit(struct code_owners *owners)
{
    vec_deinit(&owners->runtimes);
    map_deinit(&owners->hosts);
    vec_deinit(&owners->frames);
}

/* What holds for all the code in an image. */
static struct code_owner owner_of_image(const struct code_owners *owners, const struct image *image)
{
    if (!image || image->kind == IMAGE_ANONYMOUS || image->kind == IMAGE_JIT)
        return (struct code_owner){.kind = CODE_KIND_UNKNOWN};
    if (image_is_in_kernel(image))
        return (struct code_owner){.kind = CODE_KIND_KERNEL};
    const char *file = path_base_name(image->path);
    if (image->kind == IMAGE_VDSO || patterns_match(SYSTEM_FILES, file))
        return (struct code_owner){.kind = CODE_KIND_SYSTEM};

    struct code_owner owner = {.kind = CODE_KIND_NATIVE};
    const struct runtime *named_runtime = runtime_from_path(image->path);
    for (size_t i = 0; i < owners->runtimes.count; i++) {
        const struct runtime *runtime = owners->runtimes.items[i];
        if (runtime == named_runtime)
            owner.proves |= 1U << i;
        if (runtime == named_runtime || patterns_match(runtime->own_code->files, file))
            owner.claimed_by |= 1U << i;
    }
    const uint64_t *linked = map_find(&owners->hosts, (uintptr_t)image);
    owner.proves |= linked ? *linked : 0;
    return owner;
}

/* Refines `owner`, which is that of the symbol's image. */
static struct code_owner owner_of_symbol(const struct code_owners *owners,
                                         const struct profile_symbol *symbol,
                                         struct code_owner owner)
{
    const char *name = symbol->info.raw_name ? symbol->info.name : NULL;
    if (is_named_jit_code(symbol))
        owner.kind = CODE_KIND_GENERATED;
    else if ((owner.kind == CODE_KIND_NATIVE || owner.kind == CODE_KIND_SYSTEM) &&
             patterns_match(START_FUNCTIONS, name))
        owner.kind = CODE_KIND_START;
    for (size_t i = 0; i < owners->runtimes.count; i++) {
        const struct runtime_own_code *own = owners->runtimes.items[i]->own_code;
        runtime_set bit = (runtime_set)(1U << i);
        if (symbol->kind == SYMBOL_STUB && is_stub(own, &symbol->info))
            owner.claimed_by |= bit;
        if (!(owner.proves & bit))
            continue;
        if (!(owner.claimed_by & bit) && (!name || patterns_match(own->functions, name)))
            owner.claimed_by |= bit;
        if (patterns_match(own->collector_functions, name))
            owner.task = TASK_COLLECTING;
        else if (patterns_match(own->compiler_functions, name))
            owner.task = TASK_COMPILING;
    }
    return owner;
}

static runtime_set find_script_owners(const struct code_owners *owners, const char *file)
{
    runtime_set set = 0;
    for (size_t i = 0; i < owners->runtimes.count; i++)
        if (patterns_match(owners->runtimes.items[i]->own_code->scripts, file))
            set |= 1U << i;
    return set;
}

struct ownership {
    const struct code_owners *owners;
    const struct profile *profile;
};

static void find_owners(void *context, size_t first, size_t end, unsigned worker)
{
    const struct ownership *ownership = context;
    const struct code_owners *owners = ownership->owners;
    const struct profile *profile = ownership->profile;
    struct code_owner of_image = {0}, of_symbol = {0};
    const char *last_file = NULL;
    runtime_set of_file = find_script_owners(owners, NULL);
    for (size_t index = first; index < end; index++) {
        const struct profile_location *location = &profile->locations.items[index];
        if (index == first || location->image != location[-1].image)
            of_image = owner_of_image(owners, location->image);
        if (index == first || location->symbol != location[-1].symbol)
            of_symbol =
                owner_of_symbol(owners, &profile->symbols.items[location->symbol], of_image);
        for (uint32_t id = location->first_frame;
             id < location->first_frame + location->frame_count; id++) {
            owners->frames.items[id] = of_symbol;
            if (of_symbol.kind != CODE_KIND_GENERATED)
                continue;
            /* A function of the program can be inlined into one of the runtime, and the reverse. */
            const struct profile_frame *frame = &profile->frames.items[id];
            const char *file = profile->functions.items[frame->function].file ?: frame->file;
            if (file != last_file)
                of_file = find_script_owners(owners, last_file = file);
            owners->frames.items[id].claimed_by |= of_file;
        }
    }
}

const struct code_owner *code_owners_of_frames(struct code_owners *owners,
                                               const struct profile *profile)
{
    enum { LOCATIONS_PER_TASK = 8192 };
    if (owners->frames.count != profile->frames.count) {
        free(owners->frames.items);
        owners->frames.count = owners->frames.capacity = profile->frames.count;
        owners->frames.items = xcalloc(profile->frames.count, sizeof *owners->frames.items);
        pool_run_ranges(profile->options.jobs, profile->locations.count, LOCATIONS_PER_TASK,
                        find_owners, &(struct ownership){owners, profile});
    }
    return owners->frames.items;
}

enum runtime_task code_owners_thread_task(const struct code_owners *owners, runtime_set runtimes,
                                          const char *comm)
{
    for (size_t i = 0; i < owners->runtimes.count; i++) {
        const struct runtime_own_code *own = owners->runtimes.items[i]->own_code;
        if (runtimes >> i & 1 && patterns_match(own->collector_threads, comm))
            return TASK_COLLECTING;
        if (runtimes >> i & 1 && patterns_match(own->compiler_threads, comm))
            return TASK_COMPILING;
    }
    return TASK_OTHER;
}
