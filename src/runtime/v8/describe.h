/*
 * Enters the code that was read into the recording's function table, with its final names and
 * lines. This may read source maps, so it is never done while the program waits.
 */
#pragma once

#include "runtime/v8/build.h"
#include "runtime/v8/heap/code.h"
#include "runtime/v8/source_map/load.h"

/* One for each process. Any threads may use it at once. */
struct v8_describer {
    const struct runtime_process *process;
    pthread_mutex_t lock;
    struct map maps;     /* source maps by script; NULL where one cannot be had */
    struct map builtins; /* function numbers by address */
    struct once files_once;
    struct map_files files;
};

void v8_describer_init(struct v8_describer *describer, const struct runtime_process *process);
void v8_describer_deinit(struct v8_describer *describer);

/* Gets hold of the process's root folder, which can be done only while it runs. */
void v8_describer_open_files(struct v8_describer *describer);

/* `offset` may be V8_NO_POSITION in bytecode. */
struct stack_frame v8_describe_code(struct v8_describer *describer, struct v8_code *code,
                                    uint32_t offset);
struct stack_frame v8_describe_builtin(struct v8_describer *describer,
                                       const struct v8_builtin *builtin, uint64_t block,
                                       uint64_t address);
