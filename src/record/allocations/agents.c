#include "record/allocations/agents.h"

#include "base/hash.h"
#include "events/open/refusal.h"
#include "record/source/alloc_message.h"
#include "runtime/agent_path.h"

#include <inttypes.h>
#include <unistd.h>

#define AGENT_FOLDER "alloc"
#define MALLOC_AGENT "libhotline-malloc.so"
#define JVM_AGENT "libhotline-objects.so"

/* It writes no files, but a copy of an agent must stay while any process may still load it. */
static const struct switch_effect PRELOAD = {.acts_in = MALLOC_AGENT,
                                             .environment_mark = ALLOC_SETTINGS_VARIABLE "="};

/* A sample takes up its whole room for the stack, so a plain user's ring may hold only dozens. */
static uint64_t choose_spacing(const struct record_options *options)
{
    const uint64_t stall_ns = 16 * NS_PER_MS, longest_ns = NS_PER_MS / 4;
    size_t cpu_count = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t ring =
        options->ring_bytes ?: privileges_ring_allowance(NULL, cpu_count) / cpu_count / 2;
    return MIN(stall_ns / MAX(ring / AUTO_STACK_BYTES, 1U), longest_ns);
}

void allocation_agents_init(struct allocation_agents *agents, const struct record_options *options)
{
    *agents = (struct allocation_agents){.key = hash_mix(monotonic_ns(), (uint64_t)getpid()),
                                         .warnings = options->warnings};
    agents->settings =
        xasprintf("%" PRIu64 ",%" PRIu64 ",%d,%" PRIu64, agents->key, options->alloc.interval,
                  options->alloc.adapts, choose_spacing(options));
}

void allocation_agents_deinit(struct allocation_agents *agents)
{
    vec_for_each (attachment, &agents->attachments)
        jvm_detach(*attachment);
    vec_deinit(&agents->attachments);
    free(agents->settings);
}

static void explain_missing(struct launch *launch, const char *file, const char *what)
{
    struct error error;
    AUTO_FREE char *path = agent_path_find(AGENT_FOLDER, file, &error);
    warnings_add(launch->warnings, "%s not sampled: %s", what,
                 path ? "the command may change its root or its mounts, and then miss the agent"
                      : error.message);
}

static void preload(const struct allocation_agents *agents, struct launch *launch)
{
    AUTO_FREE char *agent = launch_find_agent(launch, AGENT_FOLDER, MALLOC_AGENT);
    if (!agent) {
        explain_missing(launch, MALLOC_AGENT, "malloc and new are");
        return;
    }
    launch_set(launch, ALLOC_SETTINGS_VARIABLE, agents->settings);
    launch_prepend(launch, "LD_PRELOAD", agent, ':');
    /* AddressSanitizer would refuse to start behind another library. */
    launch_prepend(launch, "ASAN_OPTIONS", "verify_asan_link_order=0", ':');
}

void allocation_agents_launch(const struct allocation_agents *agents, struct launch *launch)
{
    vec_push(&launch->effects, &PRELOAD);
    preload(agents, launch);
    AUTO_FREE char *agent = launch_find_agent(launch, AGENT_FOLDER, JVM_AGENT);
    if (!agent && launch_names_program(launch, "java"))
        explain_missing(launch, JVM_AGENT, "Java objects are");
    if (!agent || !launch_get_folder(launch))
        return;
    AUTO_FREE char *option =
        xasprintf("-agentpath:%s=%s,%s", agent, agents->settings, launch->folder.dumps);
    launch_prepend(launch, "JAVA_TOOL_OPTIONS", option, ' ');
}

static char *make_options(const char *folder, const void *settings)
{
    return xasprintf("%s,%s", (const char *)settings, folder);
}

void allocation_agents_attach(struct allocation_agents *agents, const struct u32s *pids)
{
    struct jvm_agent agent = {.folder = AGENT_FOLDER,
                              .file = JVM_AGENT,
                              .make_options = make_options,
                              .context = agents->settings};
    vec_for_each (pid, pids) {
        struct jvm_attachment *attachment = jvm_attach_agent(*pid, &agent, agents->warnings);
        if (attachment)
            vec_push(&agents->attachments, attachment);
    }
}

void allocation_agents_end(const struct allocation_agents *agents)
{
    vec_for_each (attachment, &agents->attachments) {
        AUTO_FREE char *options = make_options("end", agents->settings);
        jvm_attachment_call_again(*attachment, options);
    }
}
