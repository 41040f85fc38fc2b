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

struct jvm_attachment {
    struct live_process jvm;
    char folder_name[32]; /* in the JVM's /tmp; empty until it is made */
    int folder;           /* Our lock on it is the agent's lease. */
    char *dump_path;
    char *agent_path; /* by which the JVM has loaded it */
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

static bool load_copy(struct jvm_attachment *attachment, const char *agent, const char *options,
                      struct error *error)
{
    const char *file = path_base_name(agent);
    if (!agent_path_copy(agent, attachment->folder, file, error))
        return false;
    attachment->agent_path = xasprintf("/tmp/%s/%s", attachment->folder_name, file);
    bool loaded = jvm_listener_load_agent(&attachment->jvm, attachment->agent_path, options, error);
    /* If we are killed, the agent can remove the folder only if nothing but its dump is there. */
    unlinkat(attachment->folder, file, 0);
    return loaded;
}

static bool load_agent(struct jvm_attachment *attachment, const char *agent, const char *options,
                       struct error *error)
{
    if (sees_same_file(&attachment->jvm, agent)) {
        if (jvm_listener_load_agent(&attachment->jvm, agent, options, error)) {
            attachment->agent_path = xstrdup(agent);
            return true;
        }
        if (error->code != ELIBACC)
            return false;
    }
    return load_copy(attachment, agent, options, error);
}

static bool attach(struct jvm_attachment *attachment, uint32_t pid, const struct jvm_agent *agent,
                   struct error *error)
{
    if (!jvm_process_init(&attachment->jvm, pid, error))
        return false;
    AUTO_FREE char *path = agent_path_find(agent->folder, agent->file, error);
    if (!path || !make_folder(attachment, error))
        return false;
    AUTO_FREE char *lease = xasprintf("/tmp/%s", attachment->folder_name);
    AUTO_FREE char *options = agent->make_options(lease, agent->context);
    return load_agent(attachment, path, options, error);
}

struct jvm_attachment *jvm_attach_agent(uint32_t pid, const struct jvm_agent *agent,
                                        struct warnings *warnings)
{
    struct jvm_attachment *attachment = xcalloc(1, sizeof *attachment);
    attachment->folder = -1;
    struct error error;
    if (attach(attachment, pid, agent, &error))
        return attachment;
    if (error.message[0])
        warnings_add(warnings, "cannot load the agent into the JVM %u: %s", pid, error.message);
    jvm_detach(attachment);
    return NULL;
}

static char *make_dump_options(const char *lease, const void *context)
{
    return xasprintf("dir=%s,lease=%s,extended", lease, lease);
}

struct jvm_attachment *jvm_attach(uint32_t pid, struct warnings *warnings)
{
    static const struct jvm_agent agent = {
        .folder = "jvm", .file = "libhotline-jvm.so", .make_options = make_dump_options};
    return jvm_attach_agent(pid, &agent, warnings);
}

/* The loader knows a library by its path, also once the file has been removed. */
void jvm_attachment_call_again(const struct jvm_attachment *attachment, const char *options)
{
    jvm_listener_load_agent(&attachment->jvm, attachment->agent_path, options, &(struct error){0});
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
    free(attachment->agent_path);
    free(attachment);
}

const char *jvm_attachment_dump_path(const struct jvm_attachment *attachment)
{
    return attachment->dump_path;
}
