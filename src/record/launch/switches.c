#include "record/launch/switches.h"

#include "base/file.h"
#include "record/launch/owners.h"
#include "runtime/agent_path.h"
#include "runtime/launch/folder.h"
#include "runtime/launch/launch.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <unistd.h>

#define PHRASES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NODE_AGENT "libhotline-node.so"
#define JVM_AGENT "libhotline-jvm.so"
#define NODE_FLAGS "--perf-prof --interpreted-frames-native-stack"

/* The leading zeros tell our value from one that a script sets on the way. */
static const struct runtime_effect PYTHON = {
    .runtime = "python",
    .files = WRITES_MAP,
    .evidence = "PYTHONPERFSUPPORT=01 ",
    .asks = {"PYTHONPERFSUPPORT=", "PYTHON_PERF_JIT_SUPPORT=", "-X perf", "-Xperf", "PYTHON_JIT=1"},
    .in_every_line = " py::",
};
static const struct runtime_effect DOTNET = {.runtime = "dotnet",
                                             .files = WRITES_DUMP,
                                             .evidence = "DOTNET_PerfMapEnabled=02 ",
                                             .asks = {"_PerfMapEnabled="}};
static const struct runtime_effect JULIA = {.runtime = "julia",
                                            .files = WRITES_LLVM_PATH,
                                            .evidence = "ENABLE_JITPROFILING=01 ",
                                            .asks = {"ENABLE_JITPROFILING="}};
static const struct runtime_effect ERLANG = {.runtime = "erlang",
                                             .files = WRITES_DUMP | WRITES_MAP,
                                             .evidence = "+JPperf true",
                                             .asks = {"+JPperf"},
                                             .passed_on = "-JPperf"};
static const struct runtime_effect RUBY = {
    .runtime = "ruby", .files = WRITES_MAP, .evidence = "HOTLINE_RUBY=", .asks = {"jit-perf"}};
static const struct runtime_effect PHP = {.runtime = "php",
                                          .files = WRITES_DUMP | WRITES_MAP,
                                          .evidence = "/settings",
                                          .asks = {"opcache.jit_debug"}};
static const struct runtime_effect NODE_BY_FLAGS = {
    .runtime = "node",
    .files = WRITES_DUMP | WRITES_V8_LOG,
    .evidence = NODE_FLAGS,
    .asks = {"--perf-prof", "--prof ", "--logfile", "--log "}};
/* The agents write to our folder, or to /tmp in a container that cannot see it. */
static const struct runtime_effect NODE_BY_AGENT = {
    .runtime = NODE_AGENT, .files = WRITES_DUMP, .evidence = "HOTLINE_NODE_DUMPS="};
static const struct runtime_effect JVM = {
    .runtime = JVM_AGENT, .files = WRITES_DUMP, .evidence = ",lease=", .asks = {JVM_AGENT}};

struct runtime_switches {
    struct warnings *warnings;
    struct launch launch;
    struct cleanup cleanup;
    struct runtime_folder folder;
    struct runtime_owners owners;
};

struct runtime_switches *runtime_switches_create(struct warnings *warnings)
{
    struct runtime_switches *switches = xcalloc(1, sizeof *switches);
    switches->warnings = warnings;
    switches->owners.cleanup = &switches->cleanup;
    cleanup_init(&switches->cleanup);
    return switches;
}

void runtime_switches_destroy(struct runtime_switches *switches)
{
    if (!switches)
        return;
    bool survivors = runtime_owners_have_survivors(&switches->owners);
    runtime_owners_deinit(&switches->owners);
    if (!runtime_folder_remove(&switches->folder, survivors))
        message_print("%s stays, for processes of the command that still run",
                      switches->folder.path);
    runtime_folder_deinit(&switches->folder);
    cleanup_deinit(&switches->cleanup);
    launch_deinit(&switches->launch);
    free(switches);
}

/* False if the user has made a choice for this runtime, which is then left alone. */
static bool claim_runtime(struct runtime_switches *switches, const struct runtime_effect *effect)
{
    if (launch_mentions(&switches->launch, effect->asks))
        return false;
    vec_push(&switches->owners.effects, effect);
    return true;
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

/*
 * A path by which the command's processes can load an agent's file, or NULL. A runtime that cannot
 * find its agent does not start, so none is given to a command that looks set to lose sight of it.
 */
static char *reach_agent(struct runtime_switches *switches, const char *agent, const char *file)
{
    struct error ignored;
    char *path = switches->folder.path && !changes_root(&switches->launch)
                     ? agent_path_find(agent, file, &ignored)
                     : NULL;
    if (!path)
        return NULL;
    bool may_cover_tmp = launch_names_program(&switches->launch, "mount");
    bool breaks_options = strpbrk(path, " \t\n\"'\\=,") != NULL;
    if (may_cover_tmp && (breaks_options || str_starts_with(path, "/tmp/"))) {
        free(path);
        return NULL;
    }
    bool may_change_user = geteuid() == 0 && !agent_path_is_public(path);
    if (may_cover_tmp || !(breaks_options || may_change_user))
        return path;
    AUTO_FREE char *original = path;
    return runtime_folder_copy_agent(&switches->folder, original);
}

static bool switch_node_by_agent(struct runtime_switches *switches)
{
    struct launch *launch = &switches->launch;
    if (launch_mentions(launch, PHRASES("--permission ", "--experimental-permission ",
                                        "--no-addons", "--experimental-policy")))
        return false;
    AUTO_FREE char *addon = reach_agent(switches, "node", NODE_AGENT);
    AUTO_FREE char *script = addon ? reach_agent(switches, "node", "hotline-node.cjs") : NULL;
    if (!script || !claim_runtime(switches, &NODE_BY_AGENT))
        return false;

    AUTO_FREE char *option = xasprintf("--require %s", script);
    AUTO_FREE char *dumps =
        xasprintf("%llu:%s", (unsigned long long)switches->folder.device, switches->folder.dumps);
    launch_prepend(launch, "NODE_OPTIONS", option, ' ');
    launch_set(launch, "HOTLINE_NODE_DUMPS", dumps);
    return true;
}

static void switch_node(struct runtime_switches *switches)
{
    /* V8 writes its log to standard output if it cannot write to the working directory. */
    if (!switch_node_by_agent(switches) && access(".", W_OK) == 0 &&
        !launch_mentions(&switches->launch, PHRASES("--jitless")) &&
        claim_runtime(switches, &NODE_BY_FLAGS))
        launch_prepend(&switches->launch, "NODE_OPTIONS", NODE_FLAGS, ' ');
}

static void switch_jvm(struct runtime_switches *switches)
{
    AUTO_FREE char *agent = reach_agent(switches, "jvm", JVM_AGENT);
    if (!agent && launch_names_program(&switches->launch, "java") &&
        !launch_mentions(&switches->launch, JVM.asks)) {
        struct error error;
        AUTO_FREE char *path = agent_path_find("jvm", JVM_AGENT, &error);
        if (!path)
            warnings_add(switches->warnings, "Java code will have no names: %s", error.message);
    }
    if (!agent || !claim_runtime(switches, &JVM))
        return;
    const char *dumps = switches->folder.dumps;
    AUTO_FREE char *option =
        xasprintf("-agentpath:%s=dir=%s,extended,lease=%s", agent, dumps, dumps);
    launch_prepend(&switches->launch, "JAVA_TOOL_OPTIONS", option, ' ');
}

/* Its map, unlike its dump, is written at once and survives fork, _exit and signals. */
static void switch_python(struct runtime_switches *switches)
{
    if (claim_runtime(switches, &PYTHON))
        launch_set(&switches->launch, "PYTHONPERFSUPPORT", "01");
}

static void switch_dotnet(struct runtime_switches *switches)
{
    if (!claim_runtime(switches, &DOTNET))
        return;
    launch_set(&switches->launch, "DOTNET_PerfMapEnabled", "02");
    /* Otherwise .NET 10 stops writing in the middle of a stub's record. */
    if (!launch_mentions(&switches->launch, PHRASES("_PerfMapStubGranularity=")))
        launch_set(&switches->launch, "DOTNET_PerfMapStubGranularity", "4");
}

/* With "dump" it would write no map, but also keep no frame pointers. */
static void switch_erlang(struct runtime_switches *switches)
{
    if (claim_runtime(switches, &ERLANG))
        launch_prepend(&switches->launch, "ERL_FLAGS", "+JPperf true", ' ');
}

static void switch_julia(struct runtime_switches *switches)
{
    struct launch *launch = &switches->launch;
    if (!claim_runtime(switches, &JULIA))
        return;
    launch_set(launch, "ENABLE_JITPROFILING", "01");
    /* JITDUMPDIR also moves the dumps that the user asks of other programs: a last resort. */
    const char *home = launch_get(launch, "HOME");
    if (home && access(home, W_OK) != 0 && !launch_get(launch, "JITDUMPDIR") &&
        launch_names_program(launch, "julia"))
        launch_set(launch, "JITDUMPDIR", "/tmp");
}

/* The script does nothing unless the user has YJIT on. */
static void switch_ruby(struct runtime_switches *switches)
{
    AUTO_FREE char *script = reach_agent(switches, "ruby", "hotline-ruby.rb");
    if (!script || !claim_runtime(switches, &RUBY))
        return;
    AUTO_FREE char *option = xasprintf("-r%s", script);
    launch_prepend(&switches->launch, "RUBYOPT", option, ' ');
}

static bool ini_files_ask(const char *pattern)
{
    glob_t files;
    bool asks = false;
    if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &files) != 0)
        return false;
    for (size_t i = 0; i < files.gl_pathc && !asks; i++) {
        struct error ignored;
        CLEANUP(file_unmap) struct bytes text = {0};
        static const char SETTING[] = "\nopcache.jit_debug";
        asks = file_map(AT_FDCWD, files.gl_pathv[i], &text, &ignored) && text.size &&
               (memmem(text.data, text.size, SETTING, strlen(SETTING)) ||
                memmem(text.data, MIN(text.size, strlen(SETTING + 1)), SETTING + 1,
                       strlen(SETTING + 1)));
    }
    globfree(&files);
    return asks;
}

static bool php_settings_ask(struct launch *launch)
{
    AUTO_FREE char *folders = xasprintf(
        "%s:%s:/etc/php/*/*:/etc/php/*/mods-available:/etc/php.d:/usr/local/etc/php{,/conf.d}",
        launch_get(launch, "PHP_INI_SCAN_DIR") ?: "", launch_get(launch, "PHPRC") ?: "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *pattern = xasprintf("%s/{php,*opcache*,*jit*}.ini", folder);
        if (*folder && ini_files_ask(pattern))
            return true;
    }
    return false;
}

/* The setting does nothing while the user's JIT is off. An empty entry stands for PHP's own. */
static void switch_php(struct runtime_switches *switches)
{
    struct launch *launch = &switches->launch;
    if (!switches->folder.path || php_settings_ask(launch) || !claim_runtime(switches, &PHP) ||
        !runtime_folder_write_settings(&switches->folder, "opcache.jit_debug=0x20\n"))
        return;
    bool scans_default = !launch_get(launch, "PHP_INI_SCAN_DIR");
    AUTO_FREE char *entry = xasprintf("%s%s", switches->folder.settings, scans_default ? ":" : "");
    launch_prepend(launch, "PHP_INI_SCAN_DIR", entry, ':');
}

char *const *runtime_switches_environment(struct runtime_switches *switches,
                                          char *const *environment, char *const *command)
{
    struct error error;
    launch_init(&switches->launch, environment, command);
    if (!runtime_folder_make(&switches->folder, &error))
        warnings_add(switches->warnings, "Java and PHP code will have no names: %s", error.message);
    switch_node(switches);
    switch_jvm(switches);
    switch_python(switches);
    switch_dotnet(switches);
    switch_erlang(switches);
    switch_julia(switches);
    switch_ruby(switches);
    switch_php(switches);
    return launch_finish(&switches->launch);
}

void runtime_switches_observe(struct runtime_switches *switches,
                              const struct perf_sideband *sideband)
{
    runtime_owners_observe(&switches->owners, sideband);
}

void runtime_switches_saw_dump(struct runtime_switches *switches, uint32_t pid, int root,
                               const char *path)
{
    runtime_owners_saw_dump(&switches->owners, pid, root, path);
}

static bool is_long_gone(const void *timeline, uint32_t pid)
{
    return !timeline_find_space(timeline, pid, UINT64_MAX, NULL) && kill((pid_t)pid, 0) != 0 &&
           errno == ESRCH;
}

void runtime_switches_tidy(struct runtime_switches *switches, const struct timeline *timeline)
{
    cleanup_remove_early(&switches->cleanup, is_long_gone, timeline);
}
