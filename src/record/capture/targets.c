#include "record/capture/targets.h"

#include "runtime/registry.h"

/*
 * The kernel wakes an observer for every sample of an event or for none. So that an idle target
 * does not make all other processes pay, waking stops after this many samples and this much time
 * without a need. The next need is then seen one round late.
 */
enum { IDLE_SAMPLES = 2000 };
#define IDLE_NS (5 * NS_PER_SECOND)

/* After a miss, rounds stay quick for this long, since the next ones teach how to avoid it. */
#define LEARNING_NS (NS_PER_SECOND / 2)
/* Each round in which a reader of generated code meets new functions adds this, up to that time. */
#define NEW_FUNCTION_NS (50 * NS_PER_MS)

/* Learning again costs time and may miss a stack, so it must be worth this much memory. */
enum { RENEWAL_BYTES = 128 << 10 };

/* What is known of one mapped file. */
struct known_file {
    bool inspected;
    bool has_deep_stacks; /* as the program of a process */
    const struct runtime *runtime;
    struct runtime_build *build;
};

struct tracked_space {
    struct address_space *space;
    struct capture_target *target;
    size_t growth; /* of its functions, after the last round */
    uint64_t learns_until;
};

struct capture_targets {
    const struct timeline *timeline;
    struct function_table *functions;
    struct warnings *warnings;
    struct map files; /* by image id */
    uint64_t lineages;
    VEC(struct capture_target *) retired; /* Snapshots or observers still refer to these. */
    VEC(struct tracked_space) spaces;
    struct map by_space;

    uint64_t unneeded_samples; /* in a row */
    uint64_t needed_at, missed_at;

    pthread_mutex_t lock; /* for `by_pid`, which observers read */
    struct map by_pid;

    struct stack_tops tops;
};

struct capture_targets *capture_targets_create(const struct timeline *timeline,
                                               struct function_table *functions,
                                               struct warnings *warnings)
{
    struct capture_targets *targets = xmalloc(sizeof *targets);
    *targets = (struct capture_targets){
        .timeline = timeline, .functions = functions, .warnings = warnings};
    pthread_mutex_init(&targets->lock, NULL);
    return targets;
}

static void known_file_destroy(struct known_file *file)
{
    if (file && file->build)
        runtime_build_destroy(file->runtime->reader, file->build);
    free(file);
}

void capture_targets_destroy(struct capture_targets *targets)
{
    if (!targets)
        return;
    vec_for_each (tracked, &targets->spaces)
        capture_target_release(tracked->target);
    vec_for_each (target, &targets->retired)
        capture_target_release(*target);
    struct map_slot pair;
    for (size_t at = 0; map_next(&targets->files, &at, &pair);)
        known_file_destroy((struct known_file *)(uintptr_t)pair.value);
    map_deinit(&targets->files);
    vec_deinit(&targets->retired);
    vec_deinit(&targets->spaces);
    map_deinit(&targets->by_space);
    map_deinit(&targets->by_pid);
    pthread_mutex_destroy(&targets->lock);
    free(targets);
}

struct capture_target *capture_targets_find(const struct capture_targets *targets,
                                            const struct address_space *space)
{
    return space ? map_get_pointer(&targets->by_space, space->id) : NULL;
}

struct capture_target *capture_targets_retain(struct capture_targets *targets, uint32_t pid)
{
    pthread_mutex_lock(&targets->lock);
    struct capture_target *target = map_get_pointer(&targets->by_pid, pid);
    if (target)
        capture_target_retain(target);
    pthread_mutex_unlock(&targets->lock);
    return target;
}

/* A NULL `target` means that the pid has none from now on. */
static void publish(struct capture_targets *targets, uint32_t pid, struct capture_target *target)
{
    pthread_mutex_lock(&targets->lock);
    if (target)
        map_set_pointer(&targets->by_pid, pid, target);
    else
        map_remove(&targets->by_pid, pid);
    pthread_mutex_unlock(&targets->lock);
}

static struct capture_target *get_target(struct capture_targets *targets,
                                         struct address_space *space)
{
    struct capture_target *target = capture_targets_find(targets, space);
    if (target)
        return target;
    target = capture_target_create(space->pid);
    target->lineage = ++targets->lineages;
    target->functions = targets->functions ? function_table_create_view(targets->functions) : NULL;
    space->holders++;
    vec_push(&targets->spaces, (struct tracked_space){.space = space, .target = target});
    map_set_pointer(&targets->by_space, space->id, target);
    if (!space->ended)
        publish(targets, space->pid, target);
    targets->unneeded_samples = 0;
    return target;
}

/* Of two copies of one runtime in a process, only the first is read. */
static void add_runtime(struct capture_targets *targets, struct address_space *space,
                        struct runtime_process identity)
{
    struct capture_target *target = get_target(targets, space);
    size_t count = target->runtime_count;
    for (size_t i = 0; i < count; i++)
        if (target->runtimes[i]->reader == identity.reader)
            return;
    if (count == TARGET_MAX_RUNTIMES)
        return;
    if (identity.reader->has_deep_stacks) {
        target->has_deep_stacks = true;
        target->stack_reach = TARGET_MAX_STACK;
    }
    identity.pid = space->pid;
    identity.functions = target->functions;
    identity.warnings = targets->warnings;
    target->runtimes[count] = runtime_process_create(&identity);
    target->runtime_count = count + 1;
}

static struct known_file *get_file(struct capture_targets *targets, const struct image *image)
{
    struct known_file *file = map_get_pointer(&targets->files, image->id);
    if (!file) {
        file = xcalloc(1, sizeof *file);
        map_set_pointer(&targets->files, image->id, file);
    }
    return file;
}

static void inspect(struct known_file *file, struct image *image)
{
    file->inspected = true;
    struct binary *binary = image->kind == IMAGE_ELF ? image_binary(image) : NULL;
    if (!binary || !arch_host() || binary->elf->machine != arch_host()->elf_machine ||
        !binary->elf->is_64)
        return;
    runtime_for_each (runtime) {
        file->build = runtime->reader ? runtime->reader->inspect(binary) : NULL;
        file->runtime = runtime;
        if (file->build)
            return;
    }
}

/* Only the loader maps a code segment from its start. V8 maps a part of its own a second time. */
static bool find_bias(struct image *image, const struct perf_mmap *mapping, uint64_t *bias)
{
    const struct binary *binary = image_binary(image);
    if (!binary)
        return false;
    vec_for_each (segment, &binary->elf->segments) {
        if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
            segment->offset - mapping->file_offset < mapping->size) {
            *bias = mapping->start - mapping->file_offset + segment->offset - segment->address;
            return true;
        }
    }
    return false;
}

static void observe_mapping(struct capture_targets *targets, struct address_space *space,
                            const struct perf_sideband *sideband)
{
    const struct perf_mmap *mapping = &sideband->mmap;
    const struct range_entry *entry =
        range_history_find(&space->mappings, mapping->start, UINT64_MAX).current;
    struct image *image = entry ? entry->owner : NULL;
    if (!image || image->kind != IMAGE_ELF)
        return;
    struct known_file *file = get_file(targets, image);
    if (file->has_deep_stacks)
        get_target(targets, space)->has_deep_stacks = true;
    if (targets->functions && !file->inspected)
        inspect(file, image);
    uint64_t bias;
    if (!file->build || !find_bias(image, mapping, &bias))
        return;
    if (!space->runtime)
        space->runtime = file->runtime;
    add_runtime(targets, space,
                (struct runtime_process){.reader = file->runtime->reader,
                                         .build = file->build,
                                         .bias = bias,
                                         .ran_before = sideband->synthesized});
}

static void observe_fork(struct capture_targets *targets, struct address_space *space)
{
    const struct capture_target *parent = capture_targets_find(targets, space->parent);
    if (!parent)
        return;
    struct capture_target *child = get_target(targets, space);
    child->has_deep_stacks = parent->has_deep_stacks;
    child->stack_reach = parent->stack_reach;
    for (size_t i = 0; i < parent->runtime_count; i++) {
        const struct runtime_process *process = parent->runtimes[i];
        add_runtime(targets, space,
                    (struct runtime_process){
                        .reader = process->reader, .build = process->build, .bias = process->bias});
    }
}

void capture_targets_observe(struct capture_targets *targets, const struct perf_sideband *sideband)
{
    if (sideband->kind == PERF_SIDEBAND_FORK || sideband->kind == PERF_SIDEBAND_EXIT)
        stack_tops_forget(&targets->tops, sideband->tid);
    struct address_space *space =
        timeline_find_space(targets->timeline, sideband->pid, UINT64_MAX, NULL);
    /* Processes outside our PID namespace all have the pid 0, and cannot be read. */
    if (!space || !space->pid)
        return;
    struct capture_target *target = capture_targets_find(targets, space);
    if (sideband->kind == PERF_SIDEBAND_MMAP && sideband->mmap.executable) {
        observe_mapping(targets, space, sideband);
    } else if (sideband->kind == PERF_SIDEBAND_FORK && sideband->pid == sideband->tid) {
        observe_fork(targets, space);
    } else if (sideband->kind == PERF_SIDEBAND_COMM && sideband->comm.exec) {
        publish(targets, sideband->pid, target);
    } else if (sideband->kind == PERF_SIDEBAND_EXIT) {
        if (target)
            capture_target_remove_thread(target, sideband->tid);
        if (target && space->ended)
            publish(targets, sideband->pid, NULL);
        /* A target that has been waiting for this child is about to run again. */
        if (space->ended && map_find(&targets->by_pid, sideband->task.parent_pid))
            targets->unneeded_samples = 0;
    }
}

struct stack_tops *capture_targets_stack_tops(struct capture_targets *targets)
{
    return &targets->tops;
}

void capture_targets_tend(const struct capture_targets *targets)
{
    vec_for_each (tracked, &targets->spaces) {
        const struct capture_target *target = tracked->target;
        struct process_memory memory = memory_for_reader(target->pid, 0);
        for (size_t i = 0; !tracked->space->ended && i < target->runtime_count; i++)
            if (target->runtimes[i]->reader->tend && !target->runtimes[i]->build->refusal)
                target->runtimes[i]->reader->tend(target->runtimes[i], &memory);
    }
}

static void drop(struct capture_targets *targets, struct tracked_space tracked)
{
    if (map_get_pointer(&targets->by_pid, tracked.target->pid) == tracked.target)
        publish(targets, tracked.target->pid, NULL);
    map_remove(&targets->by_space, tracked.space->id);
    tracked.space->holders--;
    vec_push(&targets->retired, tracked.target);
}

static void release_retired(struct capture_targets *targets)
{
    size_t kept = 0;
    vec_for_each (target, &targets->retired) {
        if ((*target)->references > 1)
            targets->retired.items[kept++] = *target;
        else
            capture_target_release(*target);
    }
    targets->retired.count = kept;
}

void capture_targets_drop_ended(struct capture_targets *targets, uint64_t time)
{
    size_t kept = 0;
    vec_for_each (tracked, &targets->spaces) {
        if (tracked->space->ended && tracked->space->end_time < time)
            drop(targets, *tracked);
        else
            targets->spaces.items[kept++] = *tracked;
    }
    targets->spaces.count = kept;
    release_retired(targets);
}

void capture_targets_renew(struct capture_targets *targets)
{
    vec_for_each (tracked, &targets->spaces) {
        struct capture_target *old = tracked->target;
        if (tracked->space->ended || !old->functions ||
            function_table_growth(old->functions) < RENEWAL_BYTES)
            continue;
        tracked->target = capture_target_create_successor(old);
        map_set_pointer(&targets->by_space, tracked->space->id, tracked->target);
        if (map_get_pointer(&targets->by_pid, old->pid) == old)
            publish(targets, old->pid, tracked->target);
        vec_push(&targets->retired, old);
    }
}

static void list_builds(const struct capture_target *target, struct map *builds)
{
    for (size_t i = 0; i < target->runtime_count; i++)
        map_insert(builds, (uintptr_t)target->runtimes[i]->build, NULL);
}

void capture_targets_list_images(const struct capture_targets *targets, struct map *ids)
{
    CLEANUP(map_deinit) struct map builds = {0};
    vec_for_each (tracked, &targets->spaces)
        list_builds(tracked->target, &builds);
    vec_for_each (target, &targets->retired)
        list_builds(*target, &builds);
    struct map_slot pair;
    for (size_t at = 0; map_next(&targets->files, &at, &pair);)
        if (map_find(&builds, (uintptr_t)((struct known_file *)(uintptr_t)pair.value)->build))
            map_insert(ids, pair.key, NULL);
}

void capture_targets_drop_image(void *targets, struct image *image)
{
    struct map *files = &((struct capture_targets *)targets)->files;
    known_file_destroy(map_get_pointer(files, image->id));
    map_remove(files, image->id);
}

struct capture_target *capture_targets_add_deep(struct capture_targets *targets,
                                                struct address_space *space)
{
    struct capture_target *target = get_target(targets, space);
    const struct image *program = target->has_deep_stacks ? NULL : address_space_program(space);
    if (program)
        get_file(targets, program)->has_deep_stacks = true;
    target->has_deep_stacks = true;
    return target;
}

void capture_targets_note_sample(struct capture_targets *targets, enum capture_need need,
                                 uint64_t now)
{
    if (need != CAPTURE_NOT_NEEDED || !targets->unneeded_samples)
        targets->needed_at = now;
    if (need == CAPTURE_MISSED)
        targets->missed_at = now;
    targets->unneeded_samples = need == CAPTURE_NOT_NEEDED ? targets->unneeded_samples + 1 : 0;
}

/* After the capture, only generated code is read. */
static bool is_read_late(const struct tracked_space *tracked)
{
    for (size_t i = 0; i < tracked->target->runtime_count; i++) {
        const struct runtime_process *process = tracked->target->runtimes[i];
        if (process->reader->reads_after_capture && !process->build->refusal)
            return address_space_has_generated_code(tracked->space);
    }
    return false;
}

static enum capture_haste find_haste_of_readers(struct capture_targets *targets, uint64_t now)
{
    enum capture_haste haste = HASTE_NONE;
    vec_for_each (tracked, &targets->spaces) {
        if (!is_read_late(tracked))
            continue;
        size_t growth = function_table_growth(tracked->target->functions);
        if (!tracked->learns_until)
            tracked->learns_until = now + LEARNING_NS;
        else if (growth != tracked->growth)
            tracked->learns_until =
                MIN(MAX(tracked->learns_until, now) + NEW_FUNCTION_NS, now + LEARNING_NS);
        tracked->growth = growth;
        haste = MAX(haste, now < tracked->learns_until ? HASTE_MOST : HASTE_SOME);
    }
    return haste;
}

struct capture_demand capture_targets_demand(struct capture_targets *targets, bool copies_stacks,
                                             uint64_t now)
{
    bool has_frames = false, has_deep_stacks = false; /* to be read at the moment of a sample */
    vec_for_each (tracked, &targets->spaces) {
        has_frames |= !copies_stacks || capture_target_captures_frames(tracked->target);
        has_deep_stacks |= tracked->target->has_deep_stacks;
    }
    struct capture_demand demand = {.haste = find_haste_of_readers(targets, now)};
    if (!has_frames && !has_deep_stacks)
        return demand;
    bool is_idle = targets->unneeded_samples >= IDLE_SAMPLES && now - targets->needed_at >= IDLE_NS;
    bool is_learning = targets->missed_at && now - targets->missed_at < LEARNING_NS;
    demand.observers = !is_idle;
    if (is_learning || (is_idle && has_frames))
        demand.haste = HASTE_MOST;
    else if (is_idle)
        demand.haste = MAX(demand.haste, HASTE_SOME);
    return demand;
}
