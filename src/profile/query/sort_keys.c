#include "profile/query/sort_keys.h"

#include <inttypes.h>

static const struct profile_thread *thread_of(const struct sort_subject *subject)
{
    return &subject->profile->threads.items[subject->entry->thread];
}

static const struct profile_symbol *symbol_of(const struct sort_subject *subject)
{
    return &subject->profile->symbols.items[subject->location->symbol];
}

static const struct profile_function *function_of(const struct sort_subject *subject)
{
    return &subject->profile->functions.items[symbol_of(subject)->function];
}

static const struct profile_frame *innermost_frame_of(const struct sort_subject *subject)
{
    return &subject->profile->frames.items[subject->location->first_frame];
}

/* For the profile's own strings, of which equal ones have one address. */
static void write_interned(const struct sort_subject *subject, const char *name, struct out *text)
{
    if (subject->for_grouping)
        out_u64(text, (uintptr_t)name);
    else
        out_str(text, name);
}

/* A process or thread stays one row when it changes its name. */
static void write_task(const struct sort_subject *subject, uint32_t id, const char *name,
                       struct out *text)
{
    out_printf(text, "%d", (int)id);
    if (!subject->for_grouping)
        out_printf(text, ":%s", name);
}

static void write_comm(const struct sort_subject *subject, struct out *text)
{
    write_interned(subject, thread_of(subject)->pool ?: thread_of(subject)->comm, text);
}

static void write_pid(const struct sort_subject *subject, struct out *text)
{
    write_task(subject, thread_of(subject)->pid, thread_of(subject)->process_comm, text);
}

static void write_tid(const struct sort_subject *subject, struct out *text)
{
    write_task(subject, thread_of(subject)->tid, thread_of(subject)->comm, text);
}

static void write_class(const struct sort_subject *subject, struct out *text)
{
    out_str(text, thread_of(subject)->class_name ?: "-");
}

static void write_cpu(const struct sort_subject *subject, struct out *text)
{
    out_printf(text, subject->for_grouping ? "%d" : "%03d", (int)subject->entry->cpu);
}

static void write_time(const struct sort_subject *subject, struct out *text)
{
    uint64_t time = subject->entry->time, rest = time % NS_PER_SECOND;
    if (subject->profile->options.time_quantum % 1000)
        out_printf(text, "%" PRIu64 ".%09" PRIu64, time / NS_PER_SECOND, rest);
    else
        out_printf(text, "%" PRIu64 ".%06" PRIu64, time / NS_PER_SECOND, rest / 1000);
}

static void write_state(const struct sort_subject *subject, struct out *text)
{
    out_str(text, thread_state_name(profile_entry_state(subject->profile, subject->entry)));
}

static void write_wait(const struct sort_subject *subject, struct out *text)
{
    const struct profile_wait *wait = profile_entry_wait(subject->profile, subject->entry);
    out_str(text, wait && wait->call ? wait->call : "-");
}

static void write_waker(const struct sort_subject *subject, struct out *text)
{
    const struct profile_wait *wait = profile_entry_wait(subject->profile, subject->entry);
    enum waker_kind kind = wait ? wait->waker_kind : WAKER_NONE;
    if (kind != WAKER_THREAD)
        out_str(text, kind == WAKER_NONE        ? "-"
                      : kind == WAKER_INTERRUPT ? "[interrupt]"
                                                : "[unknown]");
    else if (wait->waker_function)
        out_printf(text, "%s in %s", wait->waker_thread, wait->waker_function);
    else
        out_str(text, wait->waker_thread);
}

static void write_dso(const struct sort_subject *subject, struct out *text)
{
    write_interned(subject, function_of(subject)->dso, text);
}

static void write_sym(const struct sort_subject *subject, struct out *text)
{
    write_interned(subject, function_of(subject)->name, text);
}

/* Without a symbol, the offset is that in the image. An interpreted function has none. */
static void write_symoff(const struct sort_subject *subject, struct out *text)
{
    const struct profile_symbol *symbol = symbol_of(subject);
    const struct profile_location *location = subject->location;
    profile_function_write_name(function_of(subject), text);
    if (symbol->kind == SYMBOL_INTERPRETED || symbol->kind == SYMBOL_PLACEHOLDER)
        return;
    out_str(text, "+0x");
    out_hex(text, location->offset + location->is_return - symbol->info.start, 0);
}

static void write_rawsym(const struct sort_subject *subject, struct out *text)
{
    out_str(text, symbol_of(subject)->info.raw_name ?: "[unknown]");
}

static void write_tier(const struct sort_subject *subject, struct out *text)
{
    out_str(text, symbol_of(subject)->info.tier ?: "-");
}

static void write_srcfile(const struct sort_subject *subject, struct out *text)
{
    const char *file = innermost_frame_of(subject)->file;
    if (subject->for_grouping)
        out_u64(text, (uintptr_t)file);
    else
        out_str(text, map_get_pointer(subject->file_labels, (uintptr_t)file) ?: "??");
}

static void write_srcline(const struct sort_subject *subject, struct out *text)
{
    const struct profile_frame *frame = innermost_frame_of(subject);
    if (!frame->file && subject->profile->options.locates_unknown) {
        write_symoff(subject, text);
        return;
    }
    write_srcfile(subject, text);
    out_char(text, ':');
    out_decimal(text, frame->file ? frame->line : 0, 0);
}

static void write_type(const struct sort_subject *subject, struct out *text)
{
    out_str(text, subject->access->type);
}

static void write_typeoff(const struct sort_subject *subject, struct out *text)
{
    const struct profile_access *access = subject->access;
    out_str(text, access->type);
    if (access->typed)
        out_printf(text, " +%#" PRIx64 " (%s)", access->offset,
                   *access->field ? access->field : "no field");
}

/* clang-format off */
#define KEY(key_name, key_title, key_scope, ...) \
    {.name = (key_name), .title = (key_title), .scope = (key_scope), .write = __VA_ARGS__}
/* clang-format on */

static const struct sort_key KEYS[] = {
    KEY("comm", "Command", SORT_BY_CONTEXT, write_comm, .alias = "command"),
    KEY("pid", "Pid:Command", SORT_BY_CONTEXT, write_pid, .is_number = true),
    KEY("tid", "Tid:Command", SORT_BY_CONTEXT, write_tid, .is_number = true),
    KEY("cpu", "CPU", SORT_BY_CONTEXT, write_cpu, .is_number = true, .needs_cpus = true),
    KEY("time", "Time", SORT_BY_CONTEXT, write_time, .is_number = true, .needs_times = true),
    KEY("state", "State", SORT_BY_CONTEXT, write_state, .needs_waits = true),
    KEY("wait", "Waits In", SORT_BY_CONTEXT, write_wait, .needs_waits = true),
    KEY("waker", "Waker", SORT_BY_CONTEXT, write_waker, .needs_waits = true),
    KEY("dso", "Shared Object", SORT_BY_SYMBOL, write_dso),
    KEY("sym", "Symbol", SORT_BY_SYMBOL, write_sym, .alias = "symbol", .names_function = true),
    KEY("symoff", "Symbol Offset", SORT_BY_LOCATION, write_symoff, .names_function = true),
    KEY("rawsym", "Raw Symbol", SORT_BY_SYMBOL, write_rawsym),
    KEY("tier", "Tier", SORT_BY_SYMBOL, write_tier),
    KEY("srcline", "Source:Line", SORT_BY_LOCATION, write_srcline, .needs_lines = true),
    KEY("srcfile", "Source File", SORT_BY_LOCATION, write_srcfile, .needs_lines = true),
    KEY("class", "Class", SORT_BY_CONTEXT, write_class),
    KEY("type", "Data Type", SORT_BY_ACCESS, write_type),
    KEY("typeoff", "Data Type Offset", SORT_BY_ACCESS, write_typeoff),
};

_Static_assert(ARRAY_SIZE(KEYS) <= SORT_KEYS_MAX, "a report may use every key at once");

const struct sort_key *sort_key_find(const char *name)
{
    for (const struct sort_key *key = KEYS; key < KEYS + ARRAY_SIZE(KEYS); key++)
        if (strcasecmp(name, key->name) == 0 || (key->alias && strcasecmp(name, key->alias) == 0))
            return key;
    return NULL;
}

void sort_keys_write_names(struct out *text)
{
    for (size_t i = 0; i < ARRAY_SIZE(KEYS); i++)
        out_printf(text, "%s%s", i ? ", " : "", KEYS[i].name);
}

bool sort_keys_has(const struct sort_keys *keys, const char *name)
{
    for (size_t i = 0; i < keys->count; i++)
        if (sort_key_is(keys->items[i], name))
            return true;
    return false;
}

bool sort_keys_has_scope(const struct sort_keys *keys, enum sort_scope scope)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i]->scope == scope)
            return true;
    return false;
}

bool sort_keys_need_waits(const struct sort_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i]->needs_waits)
            return true;
    return false;
}

bool sort_keys_start_with_time(const struct sort_keys *keys)
{
    return keys->count && keys->items[0]->needs_times;
}

void sort_keys_require(const struct sort_keys *keys, struct profile_options *options)
{
    uint64_t time_quantum = options->time_quantum ?: SORT_DEFAULT_TIME_QUANTUM;
    options->time_quantum = 0;
    options->classes |= sort_keys_has(keys, "class");
    for (size_t i = 0; i < keys->count; i++) {
        options->cpus |= keys->items[i]->needs_cpus;
        options->lines |= keys->items[i]->needs_lines;
        if (keys->items[i]->needs_times)
            options->time_quantum = time_quantum;
    }
    options->wakers |= sort_keys_has(keys, "waker");
    options->data_addresses |= sort_keys_has_scope(keys, SORT_BY_ACCESS);
}
