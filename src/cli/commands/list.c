#include "cli/commands/commands.h"
#include "cli/options.h"
#include "view/event_catalog.h"

#include <fnmatch.h>
#include <unistd.h>

static const struct command_help HELP = {
    .name = "list",
    .usage = "[OPTIONS] [FILTER...]",
    .description = "Name the events that this machine has. A filter is a kind of event (hw, sw, "
                   "tool, cache, pmu, vendor, tracepoint), a part of a name, or a pattern with "
                   "wildcards.",
    .example = "hotline list 'sched:*'",
    .max_operands = SIZE_MAX,
};

static const char *const KIND_WORDS[EVENT_KIND_COUNT][2] = {
    [EVENT_HARDWARE] = {"hw", "hardware"},
    [EVENT_SOFTWARE] = {"sw", "software"},
    [EVENT_TOOL] = {"tool", "sw"},
    [EVENT_CACHE] = {"cache", "hwcache"},
    [EVENT_PMU] = {"pmu", "pmus"},
    [EVENT_VENDOR] = {"vendor", "pfm"},
    [EVENT_TRACEPOINT] = {"tracepoint", "tracepoints"},
};

static bool names_kind(const char *word, enum event_kind kind)
{
    return str_equal(word, KIND_WORDS[kind][0]) || str_equal(word, KIND_WORDS[kind][1]);
}

static bool is_pattern(const char *word)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (names_kind(word, kind))
            return false;
    return true;
}

static bool name_matches(const char *name, const char *pattern)
{
    return name && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0);
}

/* With no `entry`: whether any event of the kind could pass. */
static bool passes(const struct operands *filters, enum event_kind kind,
                   const struct catalog_entry *entry)
{
    for (char **word = filters->words; *word; word++) {
        if (names_kind(*word, kind))
            return true;
        if (is_pattern(*word) &&
            (!entry || name_matches(entry->name, *word) || name_matches(entry->alias, *word)))
            return true;
    }
    return !filters->count;
}

static void collect(struct event_catalog *catalog, const struct operands *filters)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (passes(filters, kind, NULL))
            event_catalog_add(catalog, kind);
    size_t kept = 0;
    vec_for_each (entry, catalog)
        if (passes(filters, entry->kind, entry))
            catalog->items[kept++] = *entry;
    catalog->count = kept;
}

int command_list(int argc, char **argv)
{
    bool json = false, descriptions = true, only_names = false;
    const struct option_spec specs[] = {
        FLAG_OPTION('j', "json", "Print JSON", .flag = &json),
        FLAG_OPTION('d', "desc", "Describe the events; --no-desc does not", .flag = &descriptions),
        FLAG_OPTION(0, "raw-dump", "Print only the names, on one line", .flag = &only_names),
        {0},
    };
    struct operands filters;
    int status;
    if (!options_parse(&HELP, specs, argc, argv, &filters, &status))
        return status;

    CLEANUP(event_catalog_deinit) struct event_catalog catalog = {0};
    collect(&catalog, &filters);
    CLEANUP(out_deinit) struct out out;
    out_init_fd(&out, STDOUT_FILENO, "standard output");
    if (json)
        catalog_write_json(&out, &catalog);
    else if (only_names)
        catalog_write_names(&out, &catalog);
    else
        catalog_write_text(&out, &catalog, descriptions);
    struct error error;
    if (!out_finish(&out, &error))
        return command_failed(&error);
    if (catalog.missing_tracepoints)
        message_print("tracepoints are left out: %s", catalog.missing_tracepoints);
    else if (!catalog.count)
        message_print("this machine has no such events");
    return STATUS_OK;
}
