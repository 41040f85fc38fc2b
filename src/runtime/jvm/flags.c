#include "runtime/jvm/flags.h"

#include "base/file.h"

#include <unistd.h>

/* The JVM's owner controls these files, and may make them huge. */
enum { MAX_READ = 2 << 20, MAX_OPTION_FILES = 32 };

static void append_file(int fd, struct out *text)
{
    size_t end = text->size + MAX_READ;
    for (ssize_t got = 1; fd >= 0 && got > 0 && text->size < end;) {
        got = read(fd, out_reserve(text, end - text->size), end - text->size);
        text->size += MAX(got, 0);
    }
    out_char(text, '\0');
}

static void append_own_file(const struct live_process *jvm, const char *path, struct out *text)
{
    AUTO_CLOSE int cwd = openat(jvm->proc, "cwd", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int fd =
        file_open_regular(path[0] == '/' ? jvm->root : cwd, path, &(struct error){0});
    append_file(fd, text);
}

/*
 * The JVM's own word, in its performance counters: a string of 0s and 1s follows the name, and the
 * first is for attaching. 0 if there are no counters, as under -XX:-UsePerfData.
 */
static char read_capability(const struct live_process *jvm)
{
    static const char name[] = "sun.rt.jvmCapabilities";
    CLEANUP(out_deinit) struct out maps = {0};
    const char *mapped = strstr(live_process_read(jvm, "maps", &maps), "/hsperfdata_");
    if (!mapped)
        return 0;
    AUTO_FREE char *path = xasprintf("/tmp%.*s", (int)strcspn(mapped, "\n"), mapped);
    CLEANUP(out_deinit) struct out counters = {0};
    append_own_file(jvm, path, &counters);
    const char *found = memmem(counters.data, counters.size, name, sizeof name);
    return found ? out_string(&counters)[found - counters.data + sizeof name] : 0;
}

static const char *named_option_file(const char *word)
{
    static const char *const prefixes[] = {"-XX:Flags=", "-XX:VMOptionsFile="};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        const char *found = strstr(word, prefixes[i]);
        if (found)
            return found + strlen(prefixes[i]);
    }
    const char *at = strchr(word, '@');
    return at && (at == word || at[-1] == '=') ? at + 1 : NULL;
}

/* Searches the command line, the environment, and the option files that they name. */
static bool options_mention(const struct live_process *jvm, const char *flag)
{
    CLEANUP(out_deinit) struct out text = {0};
    AUTO_CLOSE int command = openat(jvm->proc, "cmdline", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int environment = openat(jvm->proc, "environ", O_RDONLY | O_CLOEXEC);
    append_file(command, &text);
    append_file(environment, &text);
    size_t files = 0;
    for (size_t at = 0; at < text.size;) {
        size_t length = strcspn(text.data + at, " \t\r\n\"'");
        AUTO_FREE char *word = xstrndup(text.data + at, length);
        at += length + 1;
        if (strstr(word, flag))
            return true;
        const char *file = named_option_file(word);
        if (file && files++ < MAX_OPTION_FILES)
            append_own_file(jvm, file, &text);
    }
    return false;
}

bool jvm_flags_forbid_attach(const struct live_process *jvm)
{
    char capability = read_capability(jvm);
    if (capability == '0' || capability == '1')
        return capability == '0';
    return options_mention(jvm, "+DisableAttachMechanism");
}
