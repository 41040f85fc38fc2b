/*
 * How a runtime's own frames are read from outside its process. The recorder drives these steps:
 *
 *   inspect     once for each file that is mapped as code: is this the runtime, and which build?
 *   capture     at the moment of a sample, while the sampled thread stands still
 *   find_rule   later, while the native stack is unwound through code that the runtime generated
 *   splice      after that: merges what was captured into the native stack
 *
 * Everything that a process's memory holds may be half built or hostile. A reader checks types,
 * bounds every length and loop, and never guesses: what it cannot tell becomes a FRAME_UNREAD.
 */
#pragma once

#include "base/warnings.h"
#include "image/binary.h"
#include "os/memory.h"
#include "runtime/reader/function_table.h"
#include "unwind/walk.h"

#include <pthread.h>

struct address_range {
    uint64_t start, end;
};

static inline bool address_range_holds(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* What one binary tells of its runtime. Each reader embeds this in a struct of its own. */
struct runtime_build {
    char version[48]; /* such as "CPython 3.11.2" */
    /* Why its frames cannot be read and what would cure that, as a clause; NULL if they can. It is
     * freed with the build. With a refusal, only `splice` is called, and without a snapshot. */
    char *refusal;
    /* The link-time addresses of the interpreter's loop, with the parts that were split off it. */
    VEC(struct address_range) loop;
    /* It can generate code that nothing describes, whose rules must come from its instructions. */
    bool has_undescribed_code;
};

/* One process that runs a build, from a fork or exec to the next exec or its end. */
struct runtime_process {
    const struct frame_reader *reader;
    const struct runtime_build *build;
    uint64_t bias; /* Adding this to a link-time address of the build gives the run-time one. */
    uint32_t pid;
    bool ran_before; /* It was running when the recording began. */
    struct function_table *functions;
    struct warnings *warnings;
    void *shared; /* from `create_shared`, or NULL */

    pthread_mutex_t lock; /* for the idle caches */
    VEC(void *) idle_caches;
};

/*
 * The memory for one step of a reader. A reader bounds each list and object, but a hostile process
 * can offer thousands of large ones.
 */
static inline struct process_memory memory_for_reader(uint32_t tid, uint32_t other_tid)
{
    return (struct process_memory){.tid = tid, .other_tid = other_tid, .allowance = 1 << 30};
}

/* A thread as the kernel saw it at a sample. */
struct sampled_thread {
    uint32_t tid; /* in our PID namespace, which may not be the one that the runtime knows */
    uint64_t time;
    uint64_t monotonic_time; /* the same by monotonic_ns(); only for `splice` */
    bool in_kernel;          /* The registers are then those with which it entered the kernel. */
    struct arch_regs regs;
    struct bytes stack;            /* The kernel's copy, from the stack pointer up. May be empty. */
    struct process_memory *memory; /* of its process */
};

/* Where the instruction of a native frame lies. */
enum frame_code {
    CODE_IN_FILE,
    CODE_ANONYMOUS, /* generated code of which nothing is known */
    CODE_DESCRIBED, /* generated code that a jitdump or perf map of the process names */
};

struct splice_input {
    const struct sampled_thread *thread;
    const struct stack *native;  /* It has at least one frame. */
    const enum frame_code *code; /* for each native frame */
    bool has_jitdump;            /* The process writes one, which may lag behind its code. */
    /* What `capture` appended, aligned to 8 bytes. Its data is NULL if there was no capture or that
     * failed. */
    struct bytes snapshot;
    /* The thread did not run between the sample and the end of the capture. Otherwise a snapshot
     * shows what was there some time after the sample, and may be torn. */
    bool vouched;
};

struct frame_reader {
    /*
     * NULL if the binary does not hold this runtime. Every mapped file is offered, so that answer
     * must be quick. The binary outlives the build, which any threads read at once.
     */
    struct runtime_build *(*inspect)(struct binary *binary);
    /* Frees the reader's own struct, after the members of `struct runtime_build` were freed. */
    void (*destroy_build)(struct runtime_build *build);

    /* Optional state for the whole process, which the reader must lock itself. These must not read
     * the process: it may be far from started, and may never be sampled. */
    void *(*create_shared)(const struct runtime_process *process);
    void (*destroy_shared)(void *shared);
    /* A process that runs for long is given a fresh state now and then, which bounds what a reader
     * keeps. This moves to `fresh` what could not be learnt again. Optional. */
    void (*hand_over)(void *shared, void *fresh);

    /* A cache holds what a reader has learnt of a process, and is used by one thread at a time.
     * A process gets a second one only when two of its threads are read at once. */
    void *(*create_cache)(struct runtime_process *process);
    void (*destroy_cache)(void *cache);

    /*
     * Appends to `snapshot` whatever `splice` needs and would be gone later. The program waits
     * meanwhile, so this makes few system calls, opens no large file and waits for no lock that is
     * held for long. A function that is new to the cache is named here, while it exists. False if
     * the runtime's state cannot be read or makes no sense. NULL if nothing is that urgent.
     */
    bool (*capture)(void *cache, const struct sampled_thread *thread, struct out *snapshot);

    /*
     * The rule for generated code at `address`, which for a return address is the byte before it.
     * Answers are cached for one round of samples. Any threads call this at once. Optional.
     */
    bool (*find_rule)(struct runtime_process *process, struct process_memory *memory,
                      uint64_t address, bool interrupted, struct unwind_rule *rule);

    /*
     * Fills `mixed`, which comes empty and with the native stack's `end`, with the native frames
     * and the runtime's. A FRAME_RUNTIME may stand beside a native frame or replace it, also the
     * first, and the sample then counts for that function. Any threads call this at once, up to
     * some tens of milliseconds after the sample.
     */
    void (*splice)(struct runtime_process *process, const struct splice_input *input,
                   struct stack *mixed);

    /* Shell patterns for the versions that it has been seen to read on arm64. It ends with NULL. */
    const char *const *tried_on_arm64;

    /* `find_rule` or `splice` read generated code, so samples should reach them without delay. */
    bool reads_after_capture;

    /* Its threads' stacks are known to outgrow the kernel's copy before any sample shows it. */
    bool has_deep_stacks;

    /* Is called as soon as the process is known, and then for each round of samples. Optional. */
    void (*tend)(struct runtime_process *process, struct process_memory *memory);

    /* Appends the runtime's own name for a thread, given its id in its PID namespace. Optional. */
    bool (*name_thread)(struct runtime_process *process, struct process_memory *memory,
                        uint32_t inner_tid, struct out *name);
};

/* Whether the reader has been seen to work for a version, such as "Ruby 3.1.2", on this CPU. */
bool frame_reader_was_tried(const struct frame_reader *reader, const char *version);

/* Warns unless it has. A new process does this for the version of its build. */
void runtime_process_check_version(const struct runtime_process *process, const char *version);

void runtime_build_destroy(const struct frame_reader *reader, struct runtime_build *build);

/* Takes the members of `identity` up to `warnings`. */
struct runtime_process *runtime_process_create(const struct runtime_process *identity);
void runtime_process_destroy(struct runtime_process *process);

/* A cache that no other thread uses until it is given back. The warmest idle one is chosen. */
void *runtime_process_borrow_cache(struct runtime_process *process);
void runtime_process_return_cache(struct runtime_process *process, void *cache);

/* Whether something is read of it at the moment of each sample. */
static inline bool runtime_process_captures(const struct runtime_process *process)
{
    return process->reader->capture && !process->build->refusal;
}

/* Whether a native frame is in the interpreter's loop. */
bool runtime_process_is_loop(const struct runtime_process *process,
                             const struct stack_frame *frame);

/* Reads from the sample's copy of the stack, which is exact. False if the bytes lie outside it. */
static inline bool sampled_thread_read_stack(const struct sampled_thread *thread, uint64_t address,
                                             void *buffer, size_t size)
{
    uint64_t offset = address - arch_regs_sp(&thread->regs);
    if (offset >= thread->stack.size || size > thread->stack.size - offset)
        return false;
    memcpy(buffer, thread->stack.data + offset, size);
    return true;
}
