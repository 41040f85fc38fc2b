#include "runtime/jvm/attach.h"

#include "base/file.h"
#include "runtime/agent_path.h"
#include "runtime/jvm/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const char AGENT_FILE[] = "libhotline-jvm.so";

struct jvm_attachment {
    struct live_process jvm;
    char folder_name[32]; /* in the JVM's /tmp; empty until it is made */
    int folder;           /* Our lock on it is the agent's lease. */
    char *dump_path;
};

static bool make_folder(struct jvm_attachment *attachment, struct error *error)
{
    const struct live_process *jvm = &attachment->jvm;
    uint64_t random = monotonic_ns();
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        random ^= (uint64_t)getpid() << 40;
    char name[sizeof attachment->folder_name];
    snprintf(name, sizeof name, "hotline-jvm-%016" PRIx64, random);

    AS_USER_OF(jvm);
    if (mkdirat(jvm->tmp, name, 0700) != 0)
        return error_set_errno(error, errno, "cannot create a folder in its /tmp");
    memcpy(attachment->folder_name, name, sizeof name);
    attachment->dump_path = xasprintf("/tmp/%s/jit-%u.dump", name, jvm->inner_pid);
    attachment->folder = openat(jvm->tmp, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (attachment->folder < 0 || flock(attachment->folder, LOCK_EX | LOCK_NB) != 0)
        return error_set_errno(error, errno, "cannot lock /tmp/%s", name);
    return true;
}

/* In a container the same path may lead to another file, or to none. */
static bool sees_same_file(const struct live_process *jvm, const char *path)
{
    AUTO_CLOSE int handle = file_resolve(jvm->root, path, 0);
    struct stat ours, theirs;
    return handle >= 0 && fstat(handle, &theirs) == 0 && stat(path, &ours) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static bool load_copy(const struct jvm_attachment *attachment, const char *agent,
                      const char *options, struct error *error)
{
    if (!agent_path_copy(agent, attachment->folder, AGENT_FILE, error))
        return false;
    AUTO_FREE char *copy = xasprintf("/tmp/%s/%s", attachment->folder_name, AGENT_FILE);
    bool loaded = jvm_listener_load_agent(&attachment->jvm, copy, options, error);
    /* If we are killed, the agent can remove the folder only if nothing but its dump is there. */
    unlinkat(attachment->folder, AGENT_FILE, 0);
    return loaded;
}

static bool load_agent(const struct jvm_attachment *attachment, const char *agent,
                       struct error *error)
{
    const char *name = attachment->folder_name;
    AUTO_FREE char *options = xasprintf("dir=/tmp/%s,lease=/tmp/%s,extended", name, name);
    if (sees_same_file(&attachment->jvm, agent)) {
        if (jvm_listener_load_agent(&attachment->jvm, agent, options, error))
            return true;
        if (error->code != ELIBACC)
            return false;
    }
    return load_copy(attachment, agent, options, error);
}

static bool attach(struct jvm_attachment *attachment, uint32_t pid, struct error *error)
{
    if (!jvm_process_init(&attachment->jvm, pid, error))
        return false;
    AUTO_FREE char *agent = agent_path_find("jvm", AGENT_FILE, error);
    return agent && make_folder(attachment, error) && load_agent(attachment, agent, error);
}

struct jvm_attachment *jvm_attach(uint32_t pid, struct warnings *warnings)
{
    struct jvm_attachment *attachment = xcalloc(1, sizeof *attachment);
    attachment->folder = -1;
    struct error error;
    if (attach(attachment, pid, &error))
        return attachment;
    if (error.message[0])
        warnings_add(warnings, "cannot load the agent into the JVM %u: %s", pid, error.message);
    jvm_detach(attachment);
    return NULL;
}

void jvm_detach(struct jvm_attachment *attachment)
{
    if (!attachment)
        return;
    if (attachment->folder_name[0]) {
        AS_USER_OF(&attachment->jvm);
        unlinkat(attachment->folder, path_base_name(attachment->dump_path), 0);
        unlinkat(attachment->jvm.tmp, attachment->folder_name, AT_REMOVEDIR);
    }
    close_indirect(&attachment->folder);
    live_process_deinit(&attachment->jvm);
    free(attachment->dump_path);
    free(attachment);
}

const char *jvm_attachment_dump_path(const struct jvm_attachment *attachment)
{
    return attachment->dump_path;
}
