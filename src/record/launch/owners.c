#include "record/launch/owners.h"

#include "base/file.h"
#include "os/proc_status.h"
#include "runtime/launch/launch.h"
#include "runtime/registry.h"

#include <stdio.h>
#include <unistd.h>

struct process {
    uint32_t pid;
    uint32_t inner_pid; /* in its own namespace, as in the names of its files */
    uid_t owners[2];    /* its user, and that of the process that it was forked from */
    int tmp;            /* its /tmp, held by the cleanup */
    uint32_t effects;   /* a bit for each of the owners' that applies to it */
    uint32_t checked;   /* a bit for each that has been considered */
};

/* Reads /proc/PID/NAME, with spaces for NULs. Empty if the process has gone. */
static const char *read_proc(uint32_t pid, const char *name, struct out *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    struct error ignored;
    text->size = 0;
    file_read(path, text, &ignored);
    for (size_t i = 0; i < text->size; i++)
        if (!text->data[i])
            text->data[i] = ' ';
    return out_string(text);
}

/* What cannot be read of a process that has already ended keeps its value. */
static void read_identity(struct runtime_owners *owners, struct process *process)
{
    CLEANUP(out_deinit) struct out text = {0};
    const char *status = read_proc(process->pid, "status", &text);
    process->inner_pid = proc_status_number(status, "NSpid", STATUS_LAST, process->inner_pid);
    process->owners[0] = proc_status_number(status, "Uid", STATUS_LAST, process->owners[0]);

    char path[64];
    snprintf(path, sizeof path, "/proc/%u/root", process->pid);
    AUTO_CLOSE int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root >= 0 || process->tmp < 0)
        process->tmp = cleanup_hold(owners->cleanup, root >= 0 ? root : AT_FDCWD, "/tmp");
}

static bool is_our_doing(const struct runtime_effect *effect, uint32_t pid)
{
    CLEANUP(out_deinit) struct out text = {0};
    const char *words = read_proc(pid, "cmdline", &text);
    const char *ours = effect->passed_on ? strstr(words, effect->passed_on) : NULL;
    if (text_mentions(words, effect->asks) || (ours && strstr(ours + 1, effect->passed_on)))
        return false;
    /* A process that sets its title overwrites its environment, which then says nothing. */
    const char *environment = read_proc(pid, "environ", &text);
    return !strchr(environment, '=') || strstr(environment, effect->evidence);
}

static void observe_mapping(struct runtime_owners *owners, struct process *process,
                            const char *path)
{
    const struct runtime *runtime = runtime_from_path(path);
    for (size_t i = 0; i < owners->effects.count; i++) {
        const struct runtime_effect *effect = owners->effects.items[i];
        if (process->checked & 1U << i ||
            !str_equal(effect->runtime, runtime ? runtime->name : path_base_name(path)))
            continue;
        process->checked |= 1U << i;
        if (is_our_doing(effect, process->pid)) {
            process->effects |= 1U << i;
            read_identity(owners, process);
        }
    }
}

static void add_file(struct runtime_owners *owners, const struct process *process, int folder,
                     char *name, const char *in_every_line)
{
    struct cleanup_file file = {
        .folder = folder, .name = name, .owners = {process->owners[0], process->owners[1]}};
    file.in_every_line = in_every_line;
    /* In another PID namespace, a later process may come by the same number without our seeing. */
    file.writer = process->inner_pid == process->pid ? process->pid : 0;
    cleanup_add_file(owners->cleanup, file);
}

/* Files in /tmp are known by name, also those that the recorder had no reason to open. */
static void add_tmp_files(struct runtime_owners *owners, const struct process *process)
{
    for (size_t i = 0; i < owners->effects.count; i++) {
        const struct runtime_effect *effect = owners->effects.items[i];
        if (!(process->effects & 1U << i))
            continue;
        if (effect->files & WRITES_MAP)
            add_file(owners, process, process->tmp, xasprintf("perf-%u.map", process->inner_pid),
                     effect->in_every_line);
        if (effect->files & WRITES_DUMP)
            add_file(owners, process, process->tmp, xasprintf("jit-%u.dump", process->inner_pid),
                     NULL);
    }
}

static void end_process(struct runtime_owners *owners, uint32_t pid)
{
    struct process *process = map_get_pointer(&owners->processes, pid);
    if (!process)
        return;
    add_tmp_files(owners, process);
    map_remove(&owners->processes, pid);
    free(process);
}

static struct process *start_process(struct runtime_owners *owners, uint32_t pid)
{
    end_process(owners, pid);
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){pid, pid, {CLEANUP_ANY_OWNER, CLEANUP_ANY_OWNER}, .tmp = -1};
    map_set_pointer(&owners->processes, pid, process);
    return process;
}

static void observe_fork(struct runtime_owners *owners, const struct perf_sideband *sideband)
{
    const struct process *parent = map_get_pointer(&owners->processes, sideband->task.parent_pid);
    if (!parent) {
        end_process(owners, sideband->pid);
        return;
    }
    struct process *child = start_process(owners, sideband->pid);
    *child = *parent;
    child->pid = child->inner_pid = sideband->pid;
    child->owners[1] = parent->owners[0];
    if (child->effects)
        read_identity(owners, child);
}

/*
 * The command was forked before the recording began, so it first appears when it execs. It may
 * have ended since, and is then known only where no other process has shown up.
 */
static bool is_the_command(struct runtime_owners *owners, uint32_t pid)
{
    if (owners->has_command)
        return false;
    CLEANUP(out_deinit) struct out text = {0};
    uint32_t self = (uint32_t)getpid(), if_ended = owners->sees_others ? 0 : self;
    owners->has_command =
        proc_status_number(read_proc(pid, "status", &text), "PPid", STATUS_FIRST, if_ended) == self;
    return owners->has_command;
}

void runtime_owners_observe(struct runtime_owners *owners, const struct perf_sideband *sideband)
{
    /* Our own process is described only when the whole machine is recorded. */
    owners->sees_others |= sideband->kind == PERF_SIDEBAND_MMAP && sideband->synthesized &&
                           sideband->pid == (uint32_t)getpid();
    if (!owners->effects.count || sideband->synthesized)
        return;
    struct process *process = map_get_pointer(&owners->processes, sideband->pid);
    if (sideband->kind == PERF_SIDEBAND_FORK && sideband->pid != sideband->task.parent_pid)
        observe_fork(owners, sideband);
    else if (sideband->kind == PERF_SIDEBAND_COMM && sideband->comm.exec &&
             (process || is_the_command(owners, sideband->pid)))
        start_process(owners, sideband->pid);
    else if (sideband->kind == PERF_SIDEBAND_MMAP && process)
        observe_mapping(owners, process, sideband->mmap.path);
    else if (sideband->kind == PERF_SIDEBAND_EXIT && sideband->pid == sideband->tid)
        end_process(owners, sideband->pid);
}

void runtime_owners_saw_dump(struct runtime_owners *owners, uint32_t pid, int root,
                             const char *path)
{
    const struct process *process = map_get_pointer(&owners->processes, pid);
    if (!process)
        return;
    unsigned files = 0;
    for (size_t i = 0; i < owners->effects.count; i++)
        if (process->effects & 1U << i)
            files |= owners->effects.items[i]->files;

    const char *name = path_base_name(path);
    AUTO_FREE char *expected = xasprintf("jit-%u.dump", process->inner_pid);
    AUTO_FREE char *folder_path = xstrndup(path, name > path ? (size_t)(name - path - 1) : 0);
    bool llvm = files & WRITES_LLVM_PATH && strstr(path_base_name(folder_path), "-jit-");
    if (!str_equal(name, expected) || !(llvm || files & WRITES_DUMP))
        return;

    int folder = cleanup_hold(owners->cleanup, root, folder_path);
    add_file(owners, process, folder, xstrdup(name), NULL);
    if (files & WRITES_V8_LOG)
        add_file(owners, process, folder, xasprintf("isolate-*-%u-v8.log", process->inner_pid),
                 NULL);
    if (llvm)
        cleanup_add_folders(owners->cleanup, root, folder_path, 3);
}

bool runtime_owners_have_survivors(const struct runtime_owners *owners)
{
    CLEANUP(out_deinit) struct out text = {0};
    struct map_slot pair;
    for (size_t at = 0; map_next(&owners->processes, &at, &pair);)
        if (*read_proc((uint32_t)pair.key, "cmdline", &text))
            return true;
    return false;
}

void runtime_owners_deinit(struct runtime_owners *owners)
{
    struct map_slot pair;
    for (size_t at = 0; map_next(&owners->processes, &at, &pair);) {
        AUTO_FREE struct process *process = (struct process *)(uintptr_t)pair.value;
        add_tmp_files(owners, process);
    }
    map_deinit(&owners->processes);
    vec_deinit(&owners->effects);
}
