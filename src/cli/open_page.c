#include "cli/open_page.h"

#include "base/pool.h"
#include "view/export/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* A launcher exits soon with a status that tells whether it worked; a browser keeps running. */
enum { LAUNCH_WAIT_MS = 1500, LAUNCH_POLL_MS = 10 };

/* Writes a new file and renames it, so that a link or an older page's mode at `path` has no effect.
 */
static bool write_page(const struct export_format *format, const struct profile *profile,
                       const char *path, struct error *error)
{
    uint32_t event;
    if (!profile_choose_event(profile, NULL, &event, error))
        return false;
    AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return error_set_errno(error, errno, "cannot create %s", path);
    CLEANUP(out_deinit) struct out out = {0};
    out_init_fd(&out, fd, path);
    struct cost_metric metric = cost_metric_of_event(profile, event);
    format->write(profile, &metric, &out);
    bool written = out_finish(&out, error);
    if (written && rename(temporary, path) != 0)
        written = error_set_errno(error, errno, "cannot create %s", path);
    if (!written)
        unlink(temporary);
    return written;
}

/* The browser outlives us, so it gets none of our terminal, pipes or signal settings. */
static bool spawn_detached(char *const *argv, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int code = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code == 0;
}

/* Splits `command` into words. The path replaces a word "%s", or else comes last. */
static bool launch(char *command, char *path)
{
    AUTO_VEC VEC(char *) argv = {0};
    bool has_path = false;
    for (char *word; (word = strsep(&command, " "));) {
        has_path |= str_equal(word, "%s");
        if (*word)
            vec_push(&argv, str_equal(word, "%s") ? path : word);
    }
    if (!argv.count)
        return false;
    vec_push(&argv, has_path ? NULL : path);
    vec_push(&argv, NULL);
    pid_t pid;
    if (!spawn_detached(argv.items, &pid))
        return false;
    int status = 0;
    for (int ms = 0; ms < LAUNCH_WAIT_MS && !waitpid(pid, &status, WNOHANG); ms += LAUNCH_POLL_MS)
        usleep(LAUNCH_POLL_MS * 1000);
    return status == 0;
}

/* By convention, $BROWSER is a list of commands with colons between them. */
static bool start_browser(char *path)
{
    const char *chosen = getenv("BROWSER");
    AUTO_FREE char *commands = xstrdup(chosen && *chosen ? chosen : "xdg-open");
    for (char *rest = commands; rest;)
        if (launch(strsep(&rest, ":"), path))
            return true;
    return false;
}

bool open_in_browser(const char *recording_path, struct error *error)
{
    const struct export_format *format = export_format_find("html");
    struct profile_options options = {
        .jobs = pool_default_jobs(), .inlines = true, .progress = true};
    export_format_require(format, &options);
    struct profile *profile = profile_load(&recording_path, 1, &options, error);
    if (!profile)
        return false;
    AUTO_FREE char *path = xasprintf("%s.html", recording_path);
    bool written = write_page(format, profile, path, error);
    profile_destroy(profile);
    if (!written)
        return false;
    AUTO_FREE char *absolute = realpath(path, NULL);
    if (absolute && start_browser(absolute))
        message_print("opened %s", absolute);
    else
        message_print("no browser could be started (set BROWSER); the page is %s",
                      absolute ? absolute : path);
    return true;
}
