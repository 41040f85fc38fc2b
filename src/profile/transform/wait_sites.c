#include "profile/transform/wait_sites.h"

#include "profile/query/frame_walk.h"
#include "profile/transform/edit.h"
#include "runtime/runtime.h"

/* The standard libraries of compiled languages, which are often inlined or linked in. */
static const char *const *const NATIVE_LIBRARY_FUNCTIONS =
    PATTERNS("std::*", "<std::*", "core::*", "<core::*", "__*", "pthread_*", "futex_*", "lll_*",
             "runtime.*", "syscall.*", "internal/*");
static const char *const *const NATIVE_LIBRARY_FILES = PATTERNS("/usr/include/*");

struct site_frame {
    const struct profile_frame *frame;
    const struct profile_function *function;
    const struct profile_symbol *symbol;
    struct code_owner owner;
    bool is_inlined;
};

struct finder {
    struct profile *profile;
    const struct code_owners *owners;
    const struct code_owner *frame_owners;
    struct map placeholders; /* from a `struct runtime_wait` to its location */

    uint32_t *leaves; /* by stack: the placeholder that it is to end with, or NO_ID */

    /* Of the stack at hand. */
    struct stack_cursor cursor;
    VEC(struct site_frame) frames; /* innermost first */
    runtime_set runtimes;
};

/* What one stack says. */
struct finding {
    struct wait_site site;
    const char *function, *call;
    const struct runtime_wait *named;
    bool is_idle;
};

static void finder_deinit(struct finder *finder)
{
    map_deinit(&finder->placeholders);
    free(finder->leaves);
    stack_cursor_deinit(&finder->cursor);
    vec_deinit(&finder->frames);
}

static void list_frames(struct finder *finder, const struct profile_stack *stack)
{
    const struct profile *profile = finder->profile;
    finder->frames.count = finder->runtimes = 0;
    struct frame_walk walk = frame_walk_of_stack(&finder->cursor, stack, WALK_OUTWARDS);
    for (const struct profile_frame *frame; (frame = frame_walk_next(profile, &walk));) {
        uint32_t symbol = profile->locations.items[frame_walk_location(&walk)].symbol;
        struct code_owner owner = finder->frame_owners[frame - profile->frames.items];
        finder->runtimes |= owner.proves;
        vec_push(&finder->frames,
                 (struct site_frame){frame, &profile->functions.items[frame->function],
                                     &profile->symbols.items[symbol], owner, walk.inlined});
    }
}

static const struct runtime_own_code *own_code_at(const struct finder *finder, size_t index)
{
    return finder->runtimes >> index & 1 ? finder->owners->runtimes.items[index]->own_code : NULL;
}

static const char *file_of(const struct site_frame *at)
{
    return at->function->file ?: at->frame->file;
}

/* A function in the runtime's language, as opposed to its native code and its stubs. */
static bool is_managed(const struct site_frame *at)
{
    return at->owner.kind == CODE_KIND_GENERATED && at->symbol->kind != SYMBOL_STUB;
}

static bool is_library(const struct finder *finder, const struct site_frame *at)
{
    const char *name = at->function->bare_name;
    if (at->owner.claimed_by & finder->runtimes)
        return true;
    if (at->owner.kind != CODE_KIND_GENERATED)
        return patterns_match(NATIVE_LIBRARY_FUNCTIONS, name) ||
               patterns_match(NATIVE_LIBRARY_FILES, file_of(at));
    for (size_t i = 0; i < finder->owners->runtimes.count; i++) {
        const struct runtime_own_code *own = own_code_at(finder, i);
        if (own && (patterns_match(own->library_functions, name) ||
                    patterns_match(own->library_files, file_of(at))))
            return true;
    }
    return false;
}

/* The index of the first frame from `start` on that is managed, or else the number of frames. */
static size_t find_managed(const struct finder *finder, size_t start)
{
    while (start < finder->frames.count && !is_managed(&finder->frames.items[start]))
        start++;
    return start;
}

/* The same for the innermost function that is the program's own, or else a library's. */
static size_t find_waiting_function(const struct finder *finder)
{
    const struct site_frame *frames = finder->frames.items;
    size_t count = finder->frames.count, innermost = find_managed(finder, 0), at = innermost;
    while (at < count && is_library(finder, &frames[at]))
        at = find_managed(finder, at + 1);
    if (at < count)
        return at;
    for (size_t i = innermost; i < count; i = find_managed(finder, i + 1))
        if (!(frames[i].owner.claimed_by & finder->runtimes))
            return i;
    for (size_t i = 0; i < count; i++) {
        enum code_kind kind = frames[i].owner.kind;
        if (kind == CODE_KIND_UNKNOWN ||
            (kind == CODE_KIND_NATIVE && !is_library(finder, &frames[i])))
            return i;
    }
    return count;
}

/* The outermost frame inside the waiting function whose name would tell its author something. */
static const char *find_call(const struct finder *finder, size_t waiting)
{
    while (waiting-- > 0) {
        const struct site_frame *at = &finder->frames.items[waiting];
        const char *tier = at->symbol->info.tier;
        bool is_built_in = tier && str_equal(tier, "native");
        bool is_plain = !(at->owner.claimed_by & finder->runtimes) && !at->is_inlined &&
                        at->owner.kind != CODE_KIND_KERNEL && at->owner.kind != CODE_KIND_UNKNOWN;
        if (at->function->named && (is_managed(at) || is_built_in || is_plain))
            return at->function->bare_name;
    }
    return NULL;
}

/* The caller of a managed function is the next such. For native code, any up to that one count. */
static bool has_caller(const struct finder *finder, size_t index, const char *const *patterns)
{
    const struct site_frame *frames = finder->frames.items;
    size_t managed = find_managed(finder, index + 1);
    for (size_t i = is_managed(&frames[index]) ? managed : index + 1;
         i <= managed && i < finder->frames.count; i++)
        if (patterns_match(patterns, frames[i].function->bare_name))
            return true;
    return false;
}

static bool is_wait_at(const struct finder *finder, const struct runtime_wait *wait, size_t index)
{
    const struct site_frame *frames = finder->frames.items;
    size_t count = finder->frames.count;
    if (!patterns_match(wait->functions, frames[index].function->bare_name) ||
        (wait->files && !patterns_match(wait->files, file_of(&frames[index]))))
        return false;
    if (wait->callers && !has_caller(finder, index, wait->callers))
        return false;
    size_t caller = index + 1;
    switch (wait->place) {
    case WAIT_CALLED_BY_RUNTIME:
        return caller < count && frames[caller].owner.proves & frames[caller].owner.claimed_by;
    case WAIT_OUTSIDE_PROGRAM:
        return find_managed(finder, 0) == count;
    case WAIT_IN_INNERMOST_FUNCTION:
        return find_managed(finder, 0) == index;
    default:
        return true;
    }
}

static const struct runtime_wait *find_named_wait(const struct finder *finder)
{
    for (size_t index = 0; index < finder->frames.count; index++) {
        for (size_t i = 0; i < finder->owners->runtimes.count; i++) {
            const struct runtime_own_code *own = own_code_at(finder, i);
            for (const struct runtime_wait *wait = own ? own->waits : NULL; wait && wait->name;
                 wait++)
                if (is_wait_at(finder, wait, index))
                    return wait;
        }
    }
    return NULL;
}

static struct finding examine(struct finder *finder, const struct profile_stack *stack)
{
    list_frames(finder, stack);
    size_t count = finder->frames.count, waiting = find_waiting_function(finder);
    struct finding found = {.site.program_frames = (uint32_t)(count - waiting),
                            .call = find_call(finder, waiting),
                            .named = find_named_wait(finder)};
    const struct profile_function *function =
        waiting < count ? finder->frames.items[waiting].function : NULL;
    found.function = function && (function->named || function->located) ? function->name : NULL;
    found.is_idle = finder->runtimes && waiting == count && !stack->cut;
    if (found.named) {
        found.call = found.named->name;
        found.site.keeps_leaf = found.named->cost != WAIT_COSTS_CALLER;
        found.is_idle = found.named->cost == WAIT_IS_IDLE;
    }
    return found;
}

static uint32_t get_leaf(struct finder *finder, const struct runtime_wait *wait)
{
    bool added;
    uint64_t *leaf = map_insert(&finder->placeholders, (uintptr_t)wait, &added);
    if (added)
        *leaf = profile_add_placeholder(finder->profile, wait->name, "[runtime]");
    return (uint32_t)*leaf;
}

static void add_leaves(const void *context, struct stack_edit *edit)
{
    const uint32_t *leaves = context;
    while (stack_edit_next(edit)) {
        edit->path.count = edit->unchanged;
        stack_path_add_reversed(&edit->path, edit->old.locations,
                                edit->old.stack->depth - edit->unchanged);
        if (leaves[edit->id] != NO_ID)
            vec_push(&edit->path, leaves[edit->id]);
        stack_edit_write(edit, edit->unchanged);
    }
}

/* Gives the entry a wait that has all that its stack says. `known` has those that were added. */
static void complete_wait(struct profile *profile, struct profile_entry *entry,
                          const struct finding *found, struct interner *known)
{
    /* A main thread without functions is rather one whose functions were not read. */
    const struct profile_thread *thread = &profile->threads.items[entry->thread];
    struct profile_wait wait = profile->waits.items[entry->wait];
    wait.call = found->call;
    wait.is_idle = found->is_idle && (found->named || thread->tid != thread->pid);
    uint64_t key[] = {entry->wait, (uintptr_t)wait.call, wait.is_idle};
    entry->wait = profile->waits.count - interner_count(known);
    entry->wait += interner_add(known, key, sizeof key);
    if (entry->wait == profile->waits.count)
        vec_push(&profile->waits, wait);
}

static bool is_same_stack(const struct profile_stack *earlier, const struct profile_stack *stack)
{
    return earlier && earlier->depth == stack->depth && earlier->cut == stack->cut &&
           stack_shared_since(earlier, stack) == stack->depth;
}

void wait_sites_find(struct wait_sites *sites, struct profile *profile, struct code_owners *owners)
{
    if (!profile->waits.count)
        return;
    profile_own_samples(profile);
    CLEANUP(finder_deinit)
    struct finder finder = {profile, owners, code_owners_of_frames(owners, profile)};
    vec_for_each (wait, &profile->waits)
        if (wait->waker_stack.depth)
            wait->waker_function = examine(&finder, &wait->waker_stack).function;

    finder.leaves = xcalloc(profile->stacks.count, sizeof *finder.leaves);
    CLEANUP(interner_deinit) struct interner completed = {0};
    const struct profile_stack *examined = NULL;
    struct finding found = {0};
    vec_for_each (entry, &profile->entries) {
        const struct profile_stack *stack = &profile->stacks.items[entry->stack];
        finder.leaves[entry->stack] = NO_ID;
        vec_push(sites, (struct wait_site){0});
        if (!entry->is_wait || profile->waits.items[entry->wait].is_preempted)
            continue;
        if (!is_same_stack(examined, stack))
            found = examine(&finder, stack);
        examined = stack;
        *vec_last(sites) = found.site;
        if (found.named)
            finder.leaves[entry->stack] = get_leaf(&finder, found.named);
        complete_wait(profile, entry, &found, &completed);
    }
    if (finder.placeholders.count)
        profile_edit_stacks(profile, add_leaves, finder.leaves);
}
