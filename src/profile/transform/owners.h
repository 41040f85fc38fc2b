/* Whose code each frame is: a runtime's, the system's or the program's. See runtime/own_code.h. */
#pragma once

#include "base/map.h"
#include "profile/profile.h"
#include "runtime/own_code.h"

/* A set of the sampled runtimes, with a bit for each index of `code_owners.runtimes`. */
typedef uint16_t runtime_set;

enum code_kind {
    CODE_KIND_NATIVE,
    CODE_KIND_START,  /* native code that starts a process or a thread, such as _start */
    CODE_KIND_SYSTEM, /* the C library, the loader and the like */
    CODE_KIND_KERNEL,
    CODE_KIND_GENERATED, /* named JIT code, or an interpreted function */
    CODE_KIND_UNKNOWN,   /* code in no file that has no name, or frames that could not be read */
};

/* What a runtime is doing when it is not running the program. */
enum runtime_task { TASK_OTHER, TASK_COLLECTING, TASK_COMPILING, TASK_COUNT };

struct code_owner {
    runtime_set proves;     /* A process with this frame runs these runtimes. */
    runtime_set claimed_by; /* In a process that runs one of these, the frame is the runtime's. */
    uint8_t kind;           /* enum code_kind */
    uint8_t task;           /* enum runtime_task */
};

struct code_owners {
    VEC(const struct runtime *) runtimes; /* those that were sampled and have `own_code` */
    struct map hosts;              /* from an image to the runtimes that are linked into it */
    VEC(struct code_owner) frames; /* the last answer of code_owners_of_frames */
};

/* Also sets the `kind` of the profile's symbols. Without JIT code or waits, no runtime is found. */
void code_owners_init(struct code_owners *owners, struct profile *profile);
void code_owners_deinit(struct code_owners *owners);

/* The owner of each of the profile's frames. Only new frames make it work them out again. */
const struct code_owner *code_owners_of_frames(struct code_owners *owners,
                                               const struct profile *profile);

/* What a thread of this name does in a process that runs `runtimes`. */
enum runtime_task code_owners_thread_task(const struct code_owners *owners, runtime_set runtimes,
                                          const char *comm);
