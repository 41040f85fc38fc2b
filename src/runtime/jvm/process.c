#include "runtime/jvm/process.h"

#include "os/proc_status.h"
#include "runtime/jvm/flags.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The launcher's library counts too: the JVM is then about to be loaded. */
static bool maps_jvm(const struct live_process *jvm)
{
    CLEANUP(out_deinit) struct out text = {0};
    const char *maps = live_process_read(jvm, "maps", &text);
    return strstr(maps, "/libjvm.so\n") || strstr(maps, "/libjvm.so (deleted)\n") ||
           strstr(maps, "/libjli.so\n");
}

bool jvm_process_init(struct live_process *jvm, uint32_t pid, struct error *error)
{
    *error = (struct error){0};
    if (!live_process_init(jvm, pid) || !maps_jvm(jvm))
        return false;
    return jvm->tmp >= 0 || error_set(error, "cannot open its /tmp");
}

bool jvm_process_awaits_signal(const struct live_process *jvm, bool *may_change,
                               struct error *error)
{
    /* HotSpot starts its signal thread, then prepares for attaching, then starts this one. */
    *may_change = !live_process_has_thread(jvm, "Service Thread");
    if (*may_change)
        return error_set(
            error, "it has not finished starting, or is not a HotSpot that names its threads");
    if (jvm_flags_forbid_attach(jvm))
        return error_set(error, "it runs with -XX:+DisableAttachMechanism");

    CLEANUP(out_deinit) struct out text = {0};
    uint64_t caught = proc_status_mask(live_process_read(jvm, "status", &text), "SigCgt");
    if (!(caught >> (SIGQUIT - 1) & 1) || !live_process_has_thread(jvm, "Signal Dispatch")) {
        /* Under -Xrs it listens without being asked, a moment after it starts. */
        *may_change = true;
        return error_set(error, "it does not handle SIGQUIT (-Xrs?) and has no attach socket");
    }
    return true;
}

/* The system calls change one thread; libc's wrappers would change all. */
struct jvm_identity jvm_identity_assume(const struct live_process *jvm)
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
