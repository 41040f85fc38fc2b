#include "runtime/launch/launch.h"

#include "base/file.h"
#include "runtime/agent_path.h"

#include <sys/resource.h>
#include <unistd.h>

enum { MAX_SCRIPT_BYTES = 64 << 10, MAX_SCRIPTS = 8, MAX_ULIMIT_BYTES = 40 };

static const char WORD_ENDS[] = " \t\n\"'`;&|()=";

static bool is_shell_script(const char *path, const char *first_line)
{
    return str_ends_with(path, ".sh") ||
           (str_starts_with(first_line, "#!") &&
            (str_ends_with(first_line, "sh") || strstr(first_line, "sh -")));
}

/* Adds all of a shell script but its comments, and of any other script only the "#!" line. */
static void add_script(struct out *text, const char *path)
{
    struct error ignored;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, &ignored);
    AUTO_FREE char *contents = xcalloc(MAX_SCRIPT_BYTES + 1, 1);
    if (fd < 0 || pread(fd, contents, MAX_SCRIPT_BYTES, 0) <= 0)
        return;

    bool shell = false;
    for (char *rest = contents, *line; (line = strsep(&rest, "\n"));) {
        bool first = line == contents;
        shell |= first && is_shell_script(path, line);
        if (first && str_starts_with(line, "#!"))
            out_printf(text, "%s ", line + 2);
        else if (shell && line[strspn(line, " \t")] != '#')
            out_printf(text, "%s ", line);
    }
}

/* A process that writes past the limit is killed by SIGXFSZ, even if the file is our dump. */
static bool limits_file_size(struct launch *launch)
{
    const rlim_t larger_than_any_dump = (rlim_t)4 << 30;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < larger_than_any_dump)
        return true;
    if (launch_mentions(launch, PHRASES("--fsize", "LimitFSIZE=", "RLIMIT_FSIZE")))
        return true;
    for (const char *at = out_string(&launch->text); (at = strstr(at, "ulimit ")); at++) {
        AUTO_FREE char *words = xstrndup(at, MIN(strcspn(at, ";&|\n"), (size_t)MAX_ULIMIT_BYTES));
        if (text_mentions(words, PHRASES(" -f", " -Sf", " -Hf")) && !strstr(words, "f unlimited"))
            return true;
    }
    return false;
}

void launch_start(struct launch *launch, char *const *environment, char *const *command)
{
    for (size_t i = 0; command[i]; i++) {
        out_printf(&launch->text, "%s ", command[i]);
        if (i < MAX_SCRIPTS)
            add_script(&launch->text, command[i]);
    }
    for (; *environment; environment++)
        vec_push(&launch->environment, xstrdup(*environment));
    launch->limits_file_size = limits_file_size(launch);
}

void launch_deinit(struct launch *launch)
{
    names_deinit(&launch->environment);
    out_deinit(&launch->text);
    vec_deinit(&launch->effects);
    vec_deinit(&launch->withheld);
    launch_folder_deinit(&launch->folder);
}

void launch_note_variables(struct launch *launch, const char *prefix)
{
    vec_for_each (entry, &launch->environment)
        if (str_starts_with(*entry, prefix))
            out_printf(&launch->text, "%s ", *entry);
}

bool text_mentions(const char *text, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(text, *phrases))
            return true;
    return false;
}

bool launch_mentions(struct launch *launch, const char *const *phrases)
{
    return text_mentions(out_string(&launch->text), phrases);
}

bool launch_names_program(struct launch *launch, const char *program)
{
    AUTO_FREE char *words = xstrdup(out_string(&launch->text));
    for (char *rest = words, *word; (word = strsep(&rest, WORD_ENDS));)
        if (str_equal(path_base_name(word), program))
            return true;
    return false;
}

bool launch_withhold_switch(struct launch *launch, const struct switch_effect *effect,
                            const char *reason)
{
    if (!launch->jit_switches && !launch_mentions(launch, effect->user_requests))
        vec_push(&launch->withheld, (struct withheld_switch){.effect = effect, .reason = reason});
    return !launch->jit_switches;
}

bool launch_add_switch(struct launch *launch, const struct switch_effect *effect)
{
    if (launch_mentions(launch, effect->user_requests))
        return false;
    if (launch->limits_file_size &&
        launch_withhold_switch(launch, effect,
                               "the size of files is limited, and the program would be killed if "
                               "its dump outgrew that"))
        return false;
    vec_push(&launch->effects, effect);
    return true;
}

struct launch_folder *launch_get_folder(struct launch *launch)
{
    struct error error;
    if (!launch->tried_folder && !launch_folder_make(&launch->folder, &error))
        warnings_add(
            launch->warnings,
            "runtimes that need a temporary folder to name their code will not name it: %s",
            error.message);
    launch->tried_folder = true;
    return launch->folder.path ? &launch->folder : NULL;
}

static bool changes_root(struct launch *launch)
{
    static const char *const PROGRAMS[] = {"chroot",   "pivot_root", "bwrap",         "nsenter",
                                           "firejail", "proot",      "systemd-nspawn"};
    for (size_t i = 0; i < ARRAY_SIZE(PROGRAMS); i++)
        if (launch_names_program(launch, PROGRAMS[i]))
            return true;
    return launch_names_program(launch, "unshare") &&
           launch_mentions(launch, PHRASES(" --root", " -R"));
}

char *launch_find_agent(struct launch *launch, const char *agent, const char *file)
{
    struct error ignored;
    AUTO_FREE char *path = changes_root(launch) ? NULL : agent_path_find(agent, file, &ignored);
    if (!path)
        return NULL;
    bool may_cover_tmp = launch_names_program(launch, "mount");
    bool breaks_options = strpbrk(path, " \t\n\"'\\=,:") != NULL;
    if (may_cover_tmp && (breaks_options || str_starts_with(path, "/tmp/")))
        return NULL;
    bool may_change_user = geteuid() == 0 && !agent_path_is_public(path);
    if (may_cover_tmp || !(breaks_options || may_change_user))
        return xstrdup(path);
    struct launch_folder *folder = launch_get_folder(launch);
    return folder ? launch_folder_copy_agent(folder, path) : NULL;
}

static char **find_entry(const struct launch *launch, const char *name)
{
    size_t length = strlen(name);
    vec_for_each (entry, &launch->environment)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return entry;
    return NULL;
}

const char *launch_get(const struct launch *launch, const char *name)
{
    char **entry = find_entry(launch, name);
    return entry ? *entry + strlen(name) + 1 : NULL;
}

void launch_set(struct launch *launch, const char *name, const char *value)
{
    char *assignment = xasprintf("%s=%s", name, value);
    char **entry = find_entry(launch, name);
    if (!entry)
        entry = vec_add(&launch->environment);
    free(*entry);
    *entry = assignment;
}

void launch_prepend(struct launch *launch, const char *name, const char *value, char separator)
{
    const char *users = launch_get(launch, name);
    AUTO_FREE char *both = users && *users ? xasprintf("%s%c%s", value, separator, users) : NULL;
    launch_set(launch, name, both ? both : value);
}

char *const *launch_finish(struct launch *launch)
{
    vec_push(&launch->environment, NULL);
    return launch->environment.items;
}
