#include "runtime/jvm/process.h"

#include "base/directory.h"
#include "base/file.h"
#include "os/proc_status.h"
#include "runtime/jvm/flags.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Gives "" if the file cannot be read. */
static const char *read_proc(const struct jvm_process *jvm, const char *name, struct out *text)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/%s", jvm->proc, name);
    text->size = 0;
    file_read(path, text, &(struct error){0});
    return out_string(text);
}

/* The launcher's library counts too: the JVM is then about to be loaded. */
static bool maps_jvm(const struct jvm_process *jvm)
{
    CLEANUP(out_deinit) struct out text = {0};
    const char *maps = read_proc(jvm, "maps", &text);
    return strstr(maps, "/libjvm.so\n") || strstr(maps, "/libjvm.so (deleted)\n") ||
           strstr(maps, "/libjli.so\n");
}

bool jvm_process_init(struct jvm_process *jvm, uint32_t pid, struct error *error)
{
    AUTO_FREE char *path = xasprintf("/proc/%u", pid);
    *jvm = (struct jvm_process){.pid = pid, .root = -1, .tmp = -1};
    *error = (struct error){0};
    jvm->proc = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (jvm->proc < 0 || !maps_jvm(jvm))
        return false;

    CLEANUP(out_deinit) struct out text = {0};
    const char *status = read_proc(jvm, "status", &text);
    if (!*status)
        return false;
    jvm->uid = proc_status_number(status, "Uid", STATUS_EFFECTIVE, 0);
    jvm->gid = proc_status_number(status, "Gid", STATUS_EFFECTIVE, 0);
    jvm->inner_pid = proc_status_number(status, "NStgid", STATUS_LAST,
                                        proc_status_number(status, "Tgid", STATUS_FIRST, pid));
    jvm->root = openat(jvm->proc, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (jvm->root >= 0)
        jvm->tmp = file_resolve(jvm->root, "/tmp", O_DIRECTORY);
    return jvm->tmp >= 0 || error_set_errno(error, errno, "cannot open its /tmp");
}

void jvm_process_deinit(struct jvm_process *jvm)
{
    close_indirect(&jvm->proc);
    close_indirect(&jvm->root);
    close_indirect(&jvm->tmp);
    jvm->proc = jvm->root = jvm->tmp = -1;
}

/* The kernel keeps 15 bytes of a name. */
static bool has_thread(const struct jvm_process *jvm, const char *comm)
{
    CLEANUP(names_deinit) struct names threads = {0};
    CLEANUP(out_deinit) struct out text = {0};
    directory_list(jvm->proc, "task", &threads);
    vec_for_each (thread, &threads) {
        AUTO_FREE char *name = xasprintf("task/%s/comm", *thread);
        if (str_starts_with(read_proc(jvm, name, &text), comm))
            return true;
    }
    return false;
}

bool jvm_process_is_stopped(const struct jvm_process *jvm)
{
    CLEANUP(out_deinit) struct out text = {0};
    char state = *proc_status_field(read_proc(jvm, "status", &text), "State");
    return state == 'T' || state == 't';
}

bool jvm_process_awaits_signal(const struct jvm_process *jvm, bool *may_change, struct error *error)
{
    /* HotSpot starts its signal thread, then prepares for attaching, then starts this one. */
    *may_change = !has_thread(jvm, "Service Thread");
    if (*may_change)
        return error_set(error, "it has not finished starting, or is not HotSpot 9 or later");
    if (jvm_flags_forbid_attach(jvm))
        return error_set(error, "it runs with -XX:+DisableAttachMechanism");

    CLEANUP(out_deinit) struct out text = {0};
    uint64_t caught = proc_status_mask(read_proc(jvm, "status", &text), "SigCgt");
    if (!(caught >> (SIGQUIT - 1) & 1) || !has_thread(jvm, "Signal Dispatch")) {
        /* Under -Xrs it listens without being asked, a moment after it starts. */
        *may_change = true;
        return error_set(error, "it does not handle SIGQUIT (-Xrs?) and has no attach socket");
    }
    return true;
}

bool jvm_process_signal(const struct jvm_process *jvm, int signal)
{
    if (syscall(SYS_pidfd_send_signal, jvm->proc, signal, NULL, 0) == 0)
        return true;
    bool still_there = errno != ESRCH && faccessat(jvm->proc, "status", F_OK, 0) == 0;
    return still_there && kill(jvm->pid, signal) == 0;
}

/* The system calls change one thread; libc's wrappers would change all. */
struct jvm_identity jvm_identity_assume(const struct jvm_process *jvm)
{
    struct jvm_identity ours = {.uid = geteuid(), .gid = getegid()};
    if (ours.gid != jvm->gid)
        syscall(SYS_setresgid, -1, jvm->gid, -1);
    if (ours.uid != jvm->uid)
        syscall(SYS_setresuid, -1, jvm->uid, -1);
    return ours;
}

void jvm_identity_restore(const struct jvm_identity *identity)
{
    int saved_errno = errno;
    if (geteuid() != identity->uid)
        syscall(SYS_setresuid, -1, identity->uid, -1);
    if (getegid() != identity->gid)
        syscall(SYS_setresgid, -1, identity->gid, -1);
    errno = saved_errno;
}
