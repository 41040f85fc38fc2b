/*
 * The model that every view reads: each distinct location and combination once, with
 * names. Ids are indexes into the arrays, whose order does not depend on the number of jobs.
 * Nothing changes after loading, so any threads may read. All names are untrusted text.
 */
#pragma once

#include "base/interner.h"
#include "base/out.h"
#include "base/prefetch.h"
#include "image/image.h"
#include "perfdata/read/reader.h"
#include "perfdata/wait.h"
#include "profile/options.h"
#include "profile/stack.h"

/* One for each name in each `dso`, whether inlined or not, and whatever its tiers. */
struct profile_function {
    const char *name;      /* "[unknown]" if it is neither `named` nor `located` */
    const char *bare_name; /* without the file and line that tell it from others of its name */
    const char *dso;       /* "[unknown]" if nothing is mapped */
    const char *file;      /* where a JIT function is defined, or NULL */
    uint32_t line;
    enum image_kind kind; /* IMAGE_ANONYMOUS also if nothing is mapped */
    bool named;
    bool located;   /* It has no name, and is called after its address, as in "DSO@0xADDRESS". */
    bool is_parent; /* It matches the option `parent`. */
};

enum symbol_kind {
    SYMBOL_CODE,        /* a function in machine code, or unknown code */
    SYMBOL_STUB,        /* generated code that belongs to a runtime, such as a bytecode handler */
    SYMBOL_INTERPRETED, /* a function that an interpreter runs */
    SYMBOL_INLINED,     /* made by the transform for a function inside the code that `info` spans */
    SYMBOL_PLACEHOLDER, /* made by the transform in place of a whole stack, such as [runtime] */
};

/* One piece of code: an entry of a symbol table, or one load of a JIT function. */
struct profile_symbol {
    struct image_symbol info; /* For a `located` function, all but `raw_name` is filled. */
    struct image *image;      /* NULL if nothing is mapped */
    uint32_t function;
    enum symbol_kind kind;
};

struct profile_frame {
    uint32_t function;
    uint32_t line;
    const char *file; /* NULL if unknown; equal names are the same pointer */
};

struct profile_location {
    struct image *image; /* NULL if nothing is mapped */
    uint64_t offset;     /* of the instruction; for a return address, the byte before it */
    bool is_return;
    uint32_t symbol;
    /* Into `frames`, innermost first. The last is the symbol's function, and any before it are
     * inlined. Without `inlines` there is one, and its line is still the innermost. */
    uint32_t first_frame, frame_count;
};

/* The name that stands for the threads of a file which does not tell them apart. */
#define ALL_THREADS_NAME "[all]"

/* A thread that was renamed has one of these for each of its names. */
struct profile_thread {
    uint32_t recording;
    uint32_t pid, tid; /* or PERF_NO_TASK */
    const char *comm;
    const char *process_comm;
    /* The thread's own name, where the program view has set `comm` to its process's; or NULL. */
    const char *own_comm;
    const char *pool; /* With `merges_pools`, a name such as "worker-*" for rows; or NULL. */
    /* With `classes`, a thread also has one of these for each class that it allocated; or NULL. */
    const char *class_name;
    /* With `cgroups`, likewise for each cgroup that it ran in: the path, or NULL if unknown. */
    const char *cgroup;
};

/* It may stand for several events of the recordings; see build/event_merge.h. */
struct profile_event {
    const char *name;
    struct perf_event_attr attr;
    bool counts_bytes, counts_nanoseconds; /* A file of sums says so. */
    bool has_stacks;
    bool is_wall; /* It has copies of the samples of the two events that are `is_in_wall`. */
    bool is_in_wall;
    uint32_t group;           /* the id of its group's leader plus 1, or 0 if it is in none */
    uint64_t samples, period; /* of what passed the filters */
    uint64_t exact_samples;   /* of those */
    uint64_t all_samples, all_period; /* as if only `time` and `cpu_list` filtered */
};

/* How a thread spent time in which it did not run. */
struct profile_wait {
    enum thread_state state;
    bool is_preempted; /* Its stack is that of running code. */
    bool is_idle;      /* The thread had no work, or is one of a runtime's own. */
    const char *call;  /* what the program called in order to wait; NULL if unknown */

    /* These need the option `wakers`. The last two are for WAKER_THREAD. */
    enum waker_kind waker_kind;
    const char *waker_thread;         /* "TID:NAME" */
    struct profile_stack waker_stack; /* Its depth may be 0. Only the transform uses it. */
    const char *waker_function;       /* or NULL */
};

/* The samples that have all of these in common. */
struct profile_entry {
    uint32_t event : 30;
    uint32_t is_exact : 1; /* The CPU has named the very instruction that caused them. */
    uint32_t is_wait : 1;
    uint32_t thread, stack;
    union {
        uint32_t cpu;    /* PERF_NO_CPU unless asked for */
        uint32_t detail; /* with the option `details`; it then has the CPU */
    };
    union {
        uint64_t ip;   /* run-time; 0 without a `data_address` */
        uint64_t wait; /* with `is_wait` */
    };
    uint64_t data_address; /* run-time; 0 unless `data_addresses` */
    uint64_t time;         /* the start of their slice of time; 0 without `time_quantum` */
    uint64_t samples, period, weight;
};

struct profile_sample {
    uint64_t time;
    uint64_t period;
    const uint8_t *record; /* with `event`, for perf_sample_reader_fetch */
    uint32_t event;        /* in its own recording */
    uint32_t entry;
};

struct profile_quality {
    uint64_t lost_samples, unnamed_samples, cut_stacks;
    uint64_t unread_stacks; /* samples that have the frame [unread] */
    bool recovered;
};

struct profile {
    struct profile_options options;
    VEC(struct perf_reader *) recordings;
    VEC(struct profile_event) events; /* all, also those without samples */
    VEC(struct profile_thread) threads;
    VEC(struct profile_function) functions;
    VEC(struct profile_symbol) symbols;
    VEC(struct profile_frame) frames;
    VEC(struct profile_location) locations; /* by image, then offset; placeholders last */
    VEC(struct profile_stack) stacks;       /* Each entry that was read has its own. */
    struct stack_blocks stack_blocks;
    VEC(struct profile_wait) waits;
    VEC(const struct profile_detail *) details; /* see profile/detail.h */
    VEC(struct profile_entry) entries;
    VEC(struct profile_sample) samples; /* by time */
    uint64_t first_time, last_time;
    struct profile_quality quality;
    struct {
        uint64_t threads, time;
    } idle; /* what `leaves_out_idle` has left out: whole threads, and nanoseconds in all */
    struct warnings *warnings;
    bool has_jit_code;  /* A recording has some, whether or not it was sampled. */
    bool has_runtime;   /* Besides, a runtime whose frames FRAMES_PROGRAM hides was sampled. */
    bool shows_program; /* FRAMES_PROGRAM is in force. */

    /* What the above points into. */
    struct arena arena;
    struct interner strings;
    struct interner summaries; /* what the summaries of images share; see image/summary.h */
    VEC(struct recording *) owned;
    bool owns_warnings;
    bool borrows_samples;          /* `entries` and `samples` are another profile's. */
    struct profile *untransformed; /* with `can_switch_frames` */
};

/* False if a filter is malformed. */
bool profile_options_check(const struct profile_options *options, struct error *error);

/*
 * Asks for what the event called `name` needs. For NULL, wall time is the default where there are
 * waits, if the view `is_for_people`; scripts expect the recording's own events.
 */
void profile_options_choose_event(struct profile_options *options, const char *name,
                                  bool is_for_people);

/* Reads the recordings at `paths` ("-" is standard input) to their ends, into one profile. */
struct profile *profile_load(const char *const *paths, size_t count,
                             const struct profile_options *options, struct error *error);
void profile_destroy(struct profile *profile);

/* A copy that can be changed. It borrows names, stacks, samples and images, so destroy it first. */
struct profile *profile_copy(const struct profile *profile);

/* Call this before changing the `entries` or `samples` of a profile that may have borrowed them. */
void profile_own_samples(struct profile *profile);

/* Such a copy with other frames. `profile` must have been loaded with `can_switch_frames`. */
struct profile *profile_switch_frames(const struct profile *profile, enum frame_view frames);

/* Reads a recording that is still being made, piece by piece. */
struct profile_stream;

struct profile_stream *profile_stream_open(const char *path, const struct profile_options *options,
                                           struct error *error);
/* Takes ownership of `fd`. */
struct profile_stream *profile_stream_open_fd(int fd, const char *name,
                                              const struct profile_options *options,
                                              struct error *error);
void profile_stream_close(struct profile_stream *stream);

/*
 * Returns a profile of the samples that arrive within `wait_ms`, or of all samples of a file. Its
 * ids are its own, but its images and warnings belong to the stream, so destroy it before the
 * stream. The records of its `samples` are valid until the next call.
 */
struct profile *profile_stream_next(struct profile_stream *stream, int wait_ms, bool *last,
                                    struct error *error);

/* The same samples without names, so that several batches can be summed into one profile. */
struct profile_piece *profile_stream_next_piece(struct profile_stream *stream, int wait_ms,
                                                bool *last, struct error *error);

/* One profile of some of the stream's pieces. It has no `samples`, and may outlive the pieces. */
struct profile *profile_stream_sum(struct profile_stream *stream,
                                   struct profile_piece *const *pieces, size_t count);

/* Whether the event has this name, apart from modifiers: "cycles" also matches "cycles:u". */
bool profile_event_has_name(const struct profile_event *event, const char *name);

/* Whether its periods are nanoseconds. */
bool profile_event_is_clock(const struct profile_event *event);

/* The id of the event wall, or NO_ID. */
uint32_t profile_wall_event(const struct profile *profile);

/* The event called `name`; for NULL, wall, the first that has samples, or else the first. */
bool profile_choose_event(const struct profile *profile, const char *name, uint32_t *event,
                          struct error *error);

/* When the first sample was taken, in nanoseconds since 1970; 0 if that is unknown. */
uint64_t profile_wall_clock_start(const struct profile *profile);

/* Appends the name for a frame of a stack, as raw text. One that has none is "[DSO]". */
void profile_function_write_name(const struct profile_function *function, struct out *text);

/* Whether it is the frame [unread]. */
bool profile_symbol_is_unread(const struct profile_symbol *symbol);

/*
 * The location of the interpreted function on whose behalf the sampled code runs: the innermost
 * one, unless a compiled function of the runtime lies further in. NO_ID if there is none.
 */
uint32_t profile_stack_interpreted(const struct profile *profile,
                                   const struct profile_stack *stack);

/* The stack's innermost function that `is_parent`, unless the options say otherwise; or NULL. */
const struct profile_function *profile_stack_parent(const struct profile *profile,
                                                    const struct profile_stack *stack);

/* Whether the functions that are inlined in `image`, which may be NULL, are frames. */
static inline bool profile_has_inlines(const struct profile *profile, const struct image *image)
{
    return profile->options.inlines ||
           (profile->options.jit_inlines && image && image->kind == IMAGE_JIT);
}

static inline const struct profile_location *
profile_entry_location(const struct profile *profile, const struct profile_entry *entry)
{
    return &profile->locations.items[profile->stacks.items[entry->stack].sampled];
}

/* The function that holds the instruction, and not one inlined into it. */
static inline uint32_t profile_location_function(const struct profile *profile,
                                                 const struct profile_location *location)
{
    return profile->symbols.items[location->symbol].function;
}

/* Runs are what `diff` compares; see the option `runs`. */
static inline uint32_t profile_entry_run(const struct profile *profile,
                                         const struct profile_entry *entry)
{
    uint32_t recording = profile->threads.items[entry->thread].recording;
    return profile->options.runs ? profile->options.runs[recording] : recording;
}

static inline uint32_t profile_run_count(const struct profile *profile)
{
    uint32_t count = (uint32_t)profile->recordings.count;
    return profile->options.runs ? profile->options.runs[count - 1] + 1 : count;
}

static inline const char *profile_run_path(const struct profile *profile, size_t run)
{
    return profile->options.runs ? profile->options.run_paths[run]
                                 : perf_reader_info(profile->recordings.items[run])->path;
}

/* NULL for running time. */
static inline const struct profile_wait *profile_entry_wait(const struct profile *profile,
                                                            const struct profile_entry *entry)
{
    return entry->is_wait ? &profile->waits.items[entry->wait] : NULL;
}

static inline enum thread_state profile_entry_state(const struct profile *profile,
                                                    const struct profile_entry *entry)
{
    return entry->is_wait ? profile->waits.items[entry->wait].state : THREAD_RUNNING;
}

/* A wait lasts up to its sample's time. Any other sample is a moment. */
static inline uint64_t profile_sample_start(const struct profile *profile,
                                            const struct profile_sample *sample)
{
    uint64_t elapsed = sample->time - MIN(sample->time, profile->first_time);
    bool is_wait = profile->waits.count && profile->entries.items[sample->entry].is_wait;
    return sample->time - (is_wait ? MIN(sample->period, elapsed) : 0);
}

/* The samples of all events, each counted once. */
static inline uint64_t profile_sample_count(const struct profile *profile)
{
    uint64_t samples = 0;
    vec_for_each (event, &profile->events)
        samples += event->is_wall ? 0 : event->samples;
    return samples;
}
