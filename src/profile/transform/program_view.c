#include "profile/transform/program_view.h"

#include "base/pool.h"
#include "profile/query/frame_walk.h"
#include "profile/transform/edit.h"
#include "profile/transform/split_inlines.h"

static const char *const TASK_NAMES[TASK_COUNT] = {
    [TASK_OTHER] = "[runtime]",
    [TASK_COLLECTING] = "[garbage collector]",
    [TASK_COMPILING] = "[JIT compiler]",
};

/* What the treatment of a stack depends on, besides its frames. */
struct thread_setting {
    runtime_set runtimes; /* those that its process runs */
    /* Its process has functions to which the runtime's cost can go. Without them, hiding the
     * runtime would leave nothing to see. */
    bool has_functions;
    uint8_t task; /* enum runtime_task, from the thread's name */
};

/* What the treatment of a frame depends on, for the frames outside it and for its own. */
enum {
    SEEN_FUNCTION = 1 << 0, /* There is a function of the program. */
    SEEN_NATIVE = 1 << 1,   /* Apart from the system's, the last is the program's native code. */
    SEEN_TASK_SHIFT = 2,    /* From here on is the first `enum runtime_task` that is not "other". */
    SEEN_BITS = 4,
};

struct program_view {
    struct profile *profile;
    const struct code_owners *owners;
    const struct wait_sites *sites;
    const struct code_owner *frame_owners;
    /* By location, and one more for the end. Unlike the locations, this fits in the CPU's cache. */
    uint32_t *first_frames;
    struct thread_setting *settings; /* by thread */
    uint32_t placeholders[TASK_COUNT];
};

/* Each location's frames follow those of the location before it. */
static void list_first_frames(void *context, size_t first, size_t end, unsigned worker)
{
    const struct program_view *view = context;
    for (size_t id = first; id < end; id++)
        view->first_frames[id] = view->profile->locations.items[id].first_frame;
}

static void program_view_deinit(struct program_view *view)
{
    free(view->first_frames);
    free(view->settings);
}

static bool is_program_function(struct code_owner owner, runtime_set runtimes)
{
    return owner.kind == CODE_KIND_GENERATED && !(owner.claimed_by & runtimes);
}

/*
 * Looks at the cursor's stack from `level` on. From the root inwards, a runtime's native frames
 * come before the code that it generates.
 */
static void learn_from_stack(const struct program_view *view, const struct stack_cursor *cursor,
                             uint32_t level, struct thread_setting *process)
{
    for (; level < cursor->stack->depth; level++) {
        const uint32_t *frames = &view->first_frames[stack_cursor_at(cursor, level)];
        for (uint32_t frame = frames[1]; frame-- > frames[0];) {
            process->runtimes |= view->frame_owners[frame].proves;
            process->has_functions |=
                is_program_function(view->frame_owners[frame], process->runtimes);
        }
    }
}

static void find_settings(struct program_view *view)
{
    const struct profile *profile = view->profile;
    view->settings = xcalloc(profile->threads.count, sizeof *view->settings);
    if (!profile->has_jit_code)
        return;
    CLEANUP(interner_deinit) struct interner keys = {0};
    AUTO_FREE uint32_t *process_ids = xcalloc(profile->threads.count, sizeof *process_ids);
    for (size_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        /* Sums over many hosts know a process only by its name. */
        uintptr_t key[] = {thread->recording, thread->pid == PERF_NO_TASK
                                                  ? (uintptr_t)thread->process_comm
                                                  : thread->pid};
        process_ids[id] = interner_add(&keys, key, sizeof key);
    }
    AUTO_FREE struct thread_setting *processes = xcalloc(interner_count(&keys), sizeof *processes);
    runtime_set all = (runtime_set)((1U << view->owners->runtimes.count) - 1);
    CLEANUP(stack_cursor_deinit) struct stack_cursor cursor = {0};
    const struct thread_setting *previous = NULL;
    size_t unsettled = interner_count(&keys);
    for (size_t id = 0; unsettled && id < profile->entries.count; id++) {
        const struct profile_entry *entry = &profile->entries.items[id];
        struct thread_setting *process = &processes[process_ids[entry->thread]];
        if (process->has_functions && process->runtimes == all)
            continue;
        uint32_t unchanged = stack_cursor_move(&cursor, &profile->stacks.items[entry->stack]);
        learn_from_stack(view, &cursor, process == previous ? unchanged : 0, process);
        previous = process;
        unsettled -= process->has_functions && process->runtimes == all;
    }
    for (size_t id = 0; id < profile->threads.count; id++) {
        struct thread_setting setting = processes[process_ids[id]];
        setting.task = code_owners_thread_task(view->owners, setting.runtimes,
                                               profile->threads.items[id].comm);
        if (setting.has_functions)
            view->settings[id] = setting;
    }
}

static void program_view_init(struct program_view *view, struct profile *profile,
                              struct code_owners *owners)
{
    enum { LOCATIONS_PER_TASK = 32768 };
    size_t count = profile->locations.count;
    *view = (struct program_view){.profile = profile,
                                  .owners = owners,
                                  .frame_owners = code_owners_of_frames(owners, profile),
                                  .first_frames = xreallocarray(NULL, count + 1, sizeof(uint32_t))};
    pool_run_ranges(profile->options.jobs, count, LOCATIONS_PER_TASK, list_first_frames, view);
    view->first_frames[count] = (uint32_t)profile->frames.count;
    find_settings(view);
}

/* Without stacks, the runtime's cost has no callers to go to. */
static bool is_worthwhile(const struct program_view *view)
{
    const struct profile *profile = view->profile;
    bool has_stacks = false, has_runtime = false;
    vec_for_each (event, &profile->events)
        has_stacks |= event->has_stacks;
    for (size_t id = 0; id < profile->threads.count; id++)
        has_runtime |= view->settings[id].runtimes != 0;
    return has_stacks && has_runtime;
}

static bool is_same_setting(struct thread_setting a, struct thread_setting b)
{
    return a.runtimes == b.runtimes && a.has_functions == b.has_functions && a.task == b.task;
}

static enum code_kind kind_at(const struct program_view *view, const struct stack_cursor *cursor,
                              uint32_t level)
{
    return view->frame_owners[view->first_frames[stack_cursor_at(cursor, level)]].kind;
}

/* How many locations at the root only start the process or the thread. It may be all of them. */
static uint32_t count_start_locations(const struct program_view *view,
                                      const struct stack_cursor *cursor)
{
    const struct profile_stack *stack = cursor->stack;
    /* Whatever calls a start function is one too, such as the _start of a stripped program. */
    uint32_t count = stack->depth > 1 && !stack->cut &&
                     kind_at(view, cursor, 0) == CODE_KIND_NATIVE &&
                     kind_at(view, cursor, 1) == CODE_KIND_START;
    for (; count < stack->depth; count++) {
        enum code_kind kind = kind_at(view, cursor, count);
        if (kind == CODE_KIND_KERNEL)
            return stack->depth;
        if (kind != CODE_KIND_START && (kind != CODE_KIND_SYSTEM || stack->cut))
            break;
    }
    return count;
}

/*
 * Adds a frame to what has been `seen`, and tells whether it is shown. It has no branches, since
 * they would often be mispredicted.
 */
static inline bool see_frame(const struct code_owner *owner, struct thread_setting setting,
                             uint32_t *seen)
{
    const uint32_t system_kinds =
        1 << CODE_KIND_START | 1 << CODE_KIND_SYSTEM | 1 << CODE_KIND_KERNEL;
    uint32_t is_own = (owner->claimed_by & setting.runtimes) != 0, before = *seen;
    uint32_t is_system = system_kinds >> owner->kind & 1;
    uint32_t was_native = before / SEEN_NATIVE & 1,
             has_task = before >> SEEN_TASK_SHIFT != TASK_OTHER;
    uint32_t is_native = (is_system & was_native) | ((owner->kind == CODE_KIND_NATIVE) & ~is_own);
    *seen = (before & ~SEEN_NATIVE) | is_native * SEEN_NATIVE |
            ((owner->kind == CODE_KIND_GENERATED) & ~is_own) * SEEN_FUNCTION |
            (is_own & ~has_task) * owner->task << SEEN_TASK_SHIFT;
    return (!setting.has_functions) | is_native | (~(is_system | is_own) & 1);
}

/* The frames that are shown of one stack after another. */
struct choice {
    struct thread_setting setting;
    uint32_t start;     /* how many locations at the root are left out */
    struct u32s shown;  /* the outermost first */
    uint32_t unchanged; /* how many of those have stayed since the last stack that was written */
    struct u64s steps;  /* by level: the length of `shown` before it, and what had been seen */
};

static void choice_deinit(struct choice *choice)
{
    vec_deinit(&choice->shown);
    vec_deinit(&choice->steps);
}

/* Goes on from where the old stack differs from the one before. Gives its task if it has one. */
static enum runtime_task choose_frames(const struct program_view *view,
                                       const struct stack_edit *edit, struct thread_setting setting,
                                       struct choice *choice)
{
    const struct stack_cursor *old = &edit->old;
    uint32_t depth = old->stack->depth, start = count_start_locations(view, old);
    if (start == depth && !setting.has_functions)
        start = 0;
    bool resumes = edit->unchanged > start && start == choice->start &&
                   is_same_setting(setting, choice->setting);
    choice->setting = setting;
    choice->start = start;
    vec_reserve(&choice->steps, depth + 1);
    uint64_t *steps = choice->steps.items;
    uint32_t level = resumes ? edit->unchanged : start;
    uint64_t step = resumes ? steps[level] : (uint64_t)setting.task << SEEN_TASK_SHIFT;
    uint32_t seen = step % (1 << SEEN_BITS);
    size_t count = step >> SEEN_BITS;
    choice->unchanged = MIN(choice->unchanged, (uint32_t)count);
    const uint32_t *first_frames = view->first_frames;
    const struct code_owner *owners = view->frame_owners;
    choice->shown.count = count;
    size_t frame_count = 0;
    for (uint32_t ahead = level; ahead < depth; ahead++) {
        const uint32_t *frames = &first_frames[stack_cursor_at(old, ahead)];
        __builtin_prefetch(&owners[frames[0]]);
        frame_count += frames[1] - frames[0];
    }
    vec_reserve(&choice->shown, frame_count);
    uint32_t *shown = choice->shown.items;
    for (const uint32_t *location = old->locations + (depth - level); level < depth; level++) {
        const uint32_t *frames = &first_frames[*--location];
        for (uint32_t frame = frames[1], innermost = frames[0]; frame-- > innermost;) {
            shown[count] = frame;
            count += see_frame(&owners[frame], setting, &seen);
        }
        steps[level + 1] = count << SEEN_BITS | seen;
    }
    choice->shown.count = count;
    return seen & SEEN_FUNCTION ? TASK_OTHER : seen >> SEEN_TASK_SHIFT;
}

/* How many of the `shown` frames are not among those through which the program's function waits. */
static uint32_t count_up_to_wait_site(const struct program_view *view,
                                      const struct stack_cursor *old, struct wait_site site,
                                      const struct u32s *shown)
{
    const struct profile *profile = view->profile;
    if (!site.program_frames && !site.keeps_leaf)
        return (uint32_t)shown->count;
    struct frame_walk walk =
        frame_walk_of_locations(old->locations, old->stack->depth, WALK_INWARDS);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < site.program_frames; i++) {
        const struct profile_frame *frame = frame_walk_next(profile, &walk);
        kept += kept < shown->count && shown->items[kept] == frame - profile->frames.items;
    }
    return kept;
}

/* The new locations have the ids of the frames. Each stack has the id of its entry. */
static void show_program(const void *context, struct stack_edit *edit)
{
    const struct program_view *view = context;
    CLEANUP(choice_deinit) struct choice choice = {0};
    while (stack_edit_next(edit)) {
        uint32_t thread = view->profile->entries.items[edit->id].thread;
        enum runtime_task task = choose_frames(view, edit, view->settings[thread], &choice);
        struct wait_site site =
            view->sites->count ? view->sites->items[edit->id] : (struct wait_site){0};
        bool is_task = task != TASK_OTHER && !site.keeps_leaf;
        uint32_t kept = is_task ? 0 : count_up_to_wait_site(view, &edit->old, site, &choice.shown);
        uint32_t unchanged = MIN(choice.unchanged, kept);
        edit->path.count = unchanged;
        vec_extend(&edit->path, choice.shown.items + unchanged, kept - unchanged);
        if (site.keeps_leaf)
            vec_push(&edit->path, view->first_frames[edit->old.stack->sampled]);
        if (!edit->path.count)
            vec_push(&edit->path, view->placeholders[task]);
        stack_edit_write(edit, unchanged);
        choice.unchanged = kept;
    }
}

/* Threads such as "GC Thread#3" take the name of their process, so that they share one row. */
static void rename_task_threads(struct program_view *view)
{
    struct profile *profile = view->profile;
    bool has_own_names = false;
    vec_for_each (thread, &profile->threads)
        has_own_names |= thread->comm != thread->process_comm;
    if (!has_own_names)
        return;
    profile_own_samples(profile);
    AUTO_FREE uint32_t *renamed = xcalloc(profile->threads.count, sizeof *renamed);
    vec_for_each (entry, &profile->entries) {
        uint32_t sampled = profile->stacks.items[entry->stack].sampled;
        struct profile_thread thread = profile->threads.items[entry->thread];
        if (thread.comm == thread.process_comm || (sampled != view->placeholders[TASK_COLLECTING] &&
                                                   sampled != view->placeholders[TASK_COMPILING]))
            continue;
        if (!renamed[entry->thread]) {
            renamed[entry->thread] = (uint32_t)profile->threads.count;
            thread.own_comm = thread.comm;
            thread.comm = thread.process_comm;
            vec_push(&profile->threads, thread);
        }
        entry->thread = renamed[entry->thread];
    }
}

bool program_view_hides_native_code(struct profile *profile, struct code_owners *owners)
{
    CLEANUP(program_view_deinit) struct program_view view;
    program_view_init(&view, profile, owners);
    runtime_set everywhere = (runtime_set)-1;
    for (size_t id = 0; id < profile->threads.count; id++)
        everywhere &= view.settings[id].runtimes;
    if (!everywhere || !is_worthwhile(&view))
        return false;
    /* The system's frames show only below native code that does. */
    for (size_t id = 0; id < profile->frames.count; id++)
        if (view.frame_owners[id].kind == CODE_KIND_NATIVE &&
            !(view.frame_owners[id].claimed_by & everywhere))
            return false;
    return true;
}

bool program_view_apply(struct profile *profile, struct code_owners *owners,
                        const struct wait_sites *sites)
{
    bool is_optional = profile->options.frames == FRAMES_AUTOMATIC && !sites->count;
    if (is_optional && !owners->runtimes.count)
        return false;
    CLEANUP(program_view_deinit) struct program_view view;
    program_view_init(&view, profile, owners);
    view.sites = sites;
    if (is_optional && !is_worthwhile(&view))
        return false;

    for (enum runtime_task task = 0; task < TASK_COUNT; task++) {
        uint32_t location =
            profile_add_placeholder(profile, TASK_NAMES[task], TASK_NAMES[TASK_OTHER]);
        view.placeholders[task] = profile->locations.items[location].first_frame;
    }
    profile_edit_stacks(profile, show_program, &view);
    profile_split_inlines(profile);
    rename_task_threads(&view);
    return true;
}
