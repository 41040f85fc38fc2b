/* Gets the agents of agents/alloc into a command, or into JVMs that already run. */
#pragma once

#include "record/options.h"
#include "runtime/jvm/attach.h"
#include "runtime/launch/launch.h"

/* A zeroed one has no agents. */
struct allocation_agents {
    uint64_t key; /* Their messages have it. */
    char *settings;
    struct warnings *warnings;
    VEC(struct jvm_attachment *) attachments;
};

void allocation_agents_init(struct allocation_agents *agents, const struct record_options *options);
void allocation_agents_deinit(struct allocation_agents *agents);

void allocation_agents_launch(const struct allocation_agents *agents, struct launch *launch);
void allocation_agents_attach(struct allocation_agents *agents, const struct u32s *pids);

/* Has the attached JVMs report their live objects and stop. Call it before the last round. */
void allocation_agents_end(const struct allocation_agents *agents);
