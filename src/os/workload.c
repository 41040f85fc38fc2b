#include "os/workload.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

void inheritance_save(struct inheritance *inheritance)
{
    pthread_sigmask(SIG_BLOCK, NULL, &inheritance->mask);
    sigemptyset(&inheritance->ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inheritance->ignored, number);
    }
    getrlimit(RLIMIT_NOFILE, &inheritance->descriptors);
}

static void inheritance_restore(const struct inheritance *inheritance)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inheritance->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    setrlimit(RLIMIT_NOFILE, &inheritance->descriptors);
    pthread_sigmask(SIG_SETMASK, &inheritance->mask, NULL);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? xstrdup(name) : NULL;
    AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
        if (is_program(path))
            return path;
        free(path);
    }
    return NULL;
}

static ssize_t receive(int channel, void *data, size_t size)
{
    ssize_t got;
    do
        got = recv(channel, data, size, 0);
    while (got < 0 && errno == EINTR);
    return got;
}

/*
 * The child waits on the channel: a byte tells it to exec, and end of file to exit. It writes back
 * only if exec fails.
 */
static _Noreturn void run_child(const struct workload_options *options, int channel)
{
    inheritance_restore(options->inheritance);
    if (options->stdout_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    char go;
    if (receive(channel, &go, 1) != 1)
        _exit(STATUS_CANNOT_RUN);
    execvpe(options->argv[0], options->argv, options->environment ? options->environment : environ);
    int code = errno;
    send(channel, &code, sizeof code, MSG_NOSIGNAL);
    _exit(code == ENOENT || code == ENOTDIR ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool workload_prepare(struct workload *workload, const struct workload_options *options,
                      struct error *error)
{
    *workload = (struct workload){.name = options->argv[0]};
    /* While SIGCHLD is ignored, the kernel throws a child's status away. */
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return error_set_errno(error, errno, "cannot start %s", workload->name);

    /* None of our handlers may run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int pid = fork();
    if (pid == 0) {
        close(channel[0]);
        run_child(options, channel[1]);
    }
    int code = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(channel[1]);
    if (pid < 0) {
        close(channel[0]);
        return error_set_errno(error, code, "cannot start %s", workload->name);
    }
    workload->pid = pid;
    workload->channel = channel[0];
    workload->held = true;
    return true;
}

void workload_deinit(struct workload *workload)
{
    if (!workload->held)
        return;
    workload->held = false;
    shutdown(workload->channel, SHUT_RDWR);
    close(workload->channel);
    workload_wait(workload, true);
}

bool workload_start(struct workload *workload, struct error *error)
{
    AUTO_CLOSE int channel = workload->channel;
    workload->held = false;
    int code;
    if (send(channel, "", 1, MSG_NOSIGNAL) != 1 ||
        receive(channel, &code, sizeof code) != sizeof code)
        return true;
    workload_wait(workload, true);
    if (code == ENOENT && !strchr(workload->name, '/'))
        return error_set(error, "cannot run %s: command not found", workload->name);
    return error_set_errno(error, code, "cannot run %s", workload->name);
}

bool workload_wait(struct workload *workload, bool block)
{
    if (workload->ended || !workload->pid)
        return workload->ended;
    int status = 0;
    int waited;
    do
        waited = wait4(workload->pid, &status, block ? 0 : WNOHANG, &workload->usage);
    while (waited < 0 && errno == EINTR);
    if (waited == 0)
        return false;
    workload->ended = true;
    workload->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    workload->status =
        workload->signal ? STATUS_SIGNAL_BASE + workload->signal : WEXITSTATUS(status);
    return true;
}

void workload_signal(const struct workload *workload, int signal_number)
{
    if (workload->pid && !workload->ended)
        kill(workload->pid, signal_number);
}
