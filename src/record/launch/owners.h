/*
 * Decides which dumps and maps exist only because of our switches. A file is ours if a descendant
 * of the command wrote it, under its own pid, while running a runtime that we switched on and that
 * the user did not also ask. In doubt a file is the user's, and stays.
 */
#pragma once

#include "base/map.h"
#include "perfdata/records.h"
#include "runtime/launch/cleanup.h"

enum runtime_files {
    WRITES_MAP = 1 << 0,       /* /tmp/perf-PID.map */
    WRITES_DUMP = 1 << 1,      /* jit-PID.dump: in /tmp, or where its marker says */
    WRITES_V8_LOG = 1 << 2,    /* isolate-*-PID-v8.log, beside the dump */
    WRITES_LLVM_PATH = 1 << 3, /* the dump lies in folders made for it: .debug/jit/llvm-IR-jit-* */
};

/* What one switch causes. */
struct runtime_effect {
    const char *runtime; /* as runtime_from_path names it, or the file name of an agent */
    unsigned files;
    const char *evidence;      /* in the environment of a process that has our switch */
    const char *asks[8];       /* in a command line by which the user asks for such files too */
    const char *in_every_line; /* of the map, or NULL */
    const char *passed_on; /* our switch, where a launcher puts it on the command line; or NULL */
};

/* A zeroed one, with `cleanup` set, is ready. */
struct runtime_owners {
    struct cleanup *cleanup;
    VEC(const struct runtime_effect *) effects;
    struct map processes; /* the command and its descendants, by pid */
    bool has_command;
    bool sees_others; /* The records are also of processes that are not the command's. */
};

/* Hands the files of the processes that still run to the cleanup. */
void runtime_owners_deinit(struct runtime_owners *owners);

void runtime_owners_observe(struct runtime_owners *owners, const struct perf_sideband *sideband);
void runtime_owners_saw_dump(struct runtime_owners *owners, uint32_t pid, int root,
                             const char *path);

/* Whether the command or a descendant of it still runs. */
bool runtime_owners_have_survivors(const struct runtime_owners *owners);
