#include "runtime/launch/launch.h"

#include "base/file.h"

#include <unistd.h>

enum { MAX_SCRIPT_BYTES = 64 << 10, MAX_SCRIPTS = 8 };

static const char WORD_ENDS[] = " \t\n\"'`;&|()=";

static const char *const RUNTIME_VARIABLES[] = {
    "NODE_OPTIONS=",
    "PYTHON",
    "DOTNET_Perf",
    "COMPlus_Perf",
    "ERL_",
    "RUBY",
    "ENABLE_JITPROFILING=",
    "JAVA_TOOL_OPTIONS=",
    "JDK_JAVA_OPTIONS=",
};

static bool is_shell_script(const char *path, const char *first_line)
{
    return str_ends_with(path, ".sh") ||
           (str_starts_with(first_line, "#!") &&
            (str_ends_with(first_line, "sh") || strstr(first_line, "sh -")));
}

/* A shell script counts whole, less its comments. Of any other, only how it starts its runtime. */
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

void launch_init(struct launch *launch, char *const *environment, char *const *command)
{
    *launch = (struct launch){0};
    for (size_t i = 0; command[i]; i++) {
        out_printf(&launch->text, "%s ", command[i]);
        if (i < MAX_SCRIPTS)
            add_script(&launch->text, command[i]);
    }
    for (; *environment; environment++) {
        vec_push(&launch->environment, xstrdup(*environment));
        for (size_t i = 0; i < ARRAY_SIZE(RUNTIME_VARIABLES); i++)
            if (str_starts_with(*environment, RUNTIME_VARIABLES[i]))
                out_printf(&launch->text, "%s ", *environment);
    }
}

void launch_deinit(struct launch *launch)
{
    names_deinit(&launch->environment);
    out_deinit(&launch->text);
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
