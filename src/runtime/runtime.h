/*
 * All that Hotline knows about one language runtime. Each runtime defines one of these in its own
 * file or folder, and has one line in registry.c. Only `name`, `title`, `file_stems` and `advice`
 * are required.
 */
#pragma once

#include "base/warnings.h"
#include "runtime/jit_name.h"
#include "runtime/own_code.h"
#include "unwind/rule.h"

struct frame_reader;
struct launch;

/* Whether generated code that has no unwind data keeps a frame pointer. */
enum frame_pointers {
    FRAME_POINTERS_UNKNOWN,
    FRAME_POINTERS_KEPT,
    FRAME_POINTERS_OMITTED,
};

/* A place in a generated function that the unwinder has to step out of. */
struct generated_frame {
    const struct arch *arch;
    const char *raw_name;
    uint32_t size;
    struct bytes code; /* `size` bytes, or none */
    uint32_t offset;
    bool interrupted;     /* The offset is that of an instruction, and does not lie in a call. */
    bool has_unwind_data; /* The function has some. */
    bool described;       /* That data covers the offset. */
};

/* How to make a process that already runs write a jitdump. */
struct runtime_attach {
    /*
     * NULL if the process does not run this runtime or needs no dump, or, with a warning, if
     * attaching fails. `jit_switches` says that the user asked for dumps in place of the reader.
     */
    void *(*start)(uint32_t pid, bool jit_switches, struct warnings *warnings);
    /* As the process sees it. */
    const char *(*dump_path)(const void *attachment);
    void (*stop)(void *attachment);
};

struct runtime {
    const char *name;  /* short and in lower case: "node" */
    const char *title; /* for messages: "Node.js" */
    /* The names of its program and libraries, without a version or ".so". */
    const char *file_stems[4];
    /* The command that users run, which `doctor` looks for in PATH. */
    const char *command;
    /* What to do when its code has no names: a clause that fits after a semicolon. */
    const char *advice;

    /* What it allocates without malloc, in words such as "JavaScript objects"; or NULL. */
    const char *private_heap;
    bool reports_objects; /* An agent samples them for --alloc. */

    /* Reads its frames from outside the process. */
    const struct frame_reader *reader;

    /* False if `raw`, a name from a jitdump or a perf map, does not have this runtime's form. */
    bool (*parse_name)(const char *raw, struct arena *arena, struct jit_name *name);
    /* The part of such a name that is the path of a script; empty if there is none. */
    struct bytes (*find_script)(const char *raw);
    /* The true size of a function that its dump reports as only `code`; 0 if the dump is right. */
    uint32_t (*correct_size)(const char *raw_name, struct bytes code);
    /* The generated function at which its stacks begin. */
    const char *root_function;
    /* NULL if none of its frames are to be hidden. */
    const struct runtime_own_code *own_code;

    enum frame_pointers frame_pointers;
    /* `rule` comes from the unwind data or the frame pointer. Replaces it where it is wrong. */
    void (*correct_rule)(const struct generated_frame *frame, struct unwind_rule *rule);
    /* The rule for code that no dump has described yet, from the bytes of the live process. */
    bool (*find_live_rule)(uint32_t pid, uint64_t address, bool interrupted,
                           struct unwind_rule *rule);

    /*
     * Edits the environment of a command so that the runtime writes a jitdump or a perf map. If the
     * runtime has a reader, this is called only under --jit-switches.
     */
    void (*switch_on)(struct launch *launch);
    /* Is called in its place otherwise, for a reader that needs something of a launched program. */
    void (*prepare_for_reader)(struct launch *launch);
    /* The prefixes of the environment entries in which a user may have set its switch already. */
    const char *option_variables[3];
    const struct runtime_attach *attach;
};
