#include "view/report/report.h"
#include "cli/analysis.h"
#include "cli/commands/commands.h"
#include "cli/describe.h"
#include "cli/persona.h"
#include "view/browser/browser.h"
#include "view/header.h"
#include "view/thread_counts.h"

#include <signal.h>
#include <unistd.h>

static const struct command_help HELP = {
    .name = "report",
    .usage = "[-i FILE] [OPTIONS]",
    .description = "Show where the time went: the costliest functions, and a call graph through "
                   "native, JIT and kernel code. Several -i are merged.",
    .example = "hotline report --stdio --no-children -s sym,srcline -g callee",
};

static const struct analysis_letters LETTERS = {
    .comms = 'c', .cpu = 'C', .dsos = 'd', .symbols = 'S', .force = 'f'};

struct report_args {
    struct analysis_args analysis;
    struct report_options report;
    const char *sort, *fields, *event, *percentage;
    const char *default_sort; /* NULL for the usual one */
    bool browses, is_plain, shows_idle;
    bool stdio, tui, json, children, has_children, has_percent_limit, inverted, correct_skid;
    bool by_memory, by_branch, has_by_branch, has_groups, has_inlines;
    bool header_only, thread_counts;
    struct description describes;
};

static bool parse_graph(void *target, const char *value, struct error *error)
{
    return graph_options_parse(target, value ? value : "", error);
}

/* As in perf, a number without a unit is in nanoseconds. */
static bool parse_time_quantum(void *target, const char *value, struct error *error)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } UNITS[] = {{"s", NS_PER_SECOND}, {"ms", NS_PER_MS}, {"us", 1000}, {"ns", 1}, {"", 1}};
    size_t digits = strspn(value, "0123456789");
    AUTO_FREE char *number = xstrndup(value, digits);
    uint64_t count;
    for (size_t i = 0; i < ARRAY_SIZE(UNITS); i++)
        if (str_equal(value + digits, UNITS[i].name) && parse_u64(number, 10, &count) && count &&
            !__builtin_mul_overflow(count, UNITS[i].ns, (uint64_t *)target))
            return true;
    return error_set(error, "'%s' is not a time such as 1s, 100ms or 50us", value);
}

static bool parse_widths(void *target, const char *value, struct error *error)
{
    enum { WIDEST = 4096 };
    struct report_options *report = target;
    AUTO_FREE char *copy = xstrdup(value);
    size_t count = 0;
    for (char *rest = copy, *word;
         count < ARRAY_SIZE(report->widths) && (word = strsep(&rest, ","));) {
        uint64_t width;
        if (!parse_u64(word, 10, &width) || width > WIDEST)
            return error_set(error, "'%s' is not a width from 0 to %d", word, WIDEST);
        report->widths[count++] = (uint16_t)width;
    }
    return true;
}

static bool parse_colour(void *target, const char *value, struct error *error)
{
    return str_equal(value, "never") || str_equal(value, "auto") ||
           error_set(error, "text has no colour, so '%s' cannot be had; use never", value);
}

static bool parse_args(struct report_args *args, int argc, char **argv, int *status)
{
    struct report_options *report = &args->report;
    struct profile_options *profile = &args->analysis.profile;
    CLEANUP(out_deinit) struct out sort_help = {0};
    out_str(&sort_help, "Group by these: ");
    sort_keys_write_names(&sort_help);
    out_str(&sort_help, ", or a field of tracepoints (default: " SORT_DEFAULT ")");
    const struct option_spec specs[] = {
        ANALYSIS_INPUT_OPTION(&args->analysis),
        FLAG_OPTION(0, "stdio", "Print text, also on a terminal", .flag = &args->stdio),
        FLAG_OPTION(0, "tui", "Open the browser (the default on a terminal)", .flag = &args->tui),
        FLAG_OPTION(0, "json", "Print every row as JSON", .flag = &args->json),
        VALUE_OPTION('s', "sort", "KEYS", out_string(&sort_help), .string = &args->sort),
        VALUE_OPTION('F', "fields", "COLUMNS",
                     "Print every row, with these columns: sort keys, overhead, overhead_children, "
                     "overhead_sys, overhead_us, sample, period; +COLUMNS adds to the usual ones",
                     .string = &args->fields),
        VALUE_OPTION(0, "time-quantum", "TIME", "The slices of the sort key time (default: 100ms)",
                     .handler = parse_time_quantum, .target = &profile->time_quantum),
        FLAG_OPTION(0, "children", "Sort by inclusive cost; --no-children leaves it out",
                    .flag = &args->children, .given = &args->has_children),
        VALUE_OPTION('g', "call-graph", "MODE",
                     "A graph under each row. MODE lists any of: graph, fractal, flat, folded or "
                     "none; a threshold in percent; caller (from the function down) or callee "
                     "(from it up); function, srcline or address; percent, period or count",
                     .handler = parse_graph, .target = &report->graph,
                     .given = &report->graph_per_row, .optional = true, .takes_next = true),
        FLAG_OPTION('G', "inverted", "The same as -g caller", .flag = &args->inverted),
        FLAG_OPTION(0, "inline", "Inlined functions are frames (the default; or --no-inline)",
                    .flag = &profile->inlines, .given = &args->has_inlines),
        VALUE_OPTION(0, "max-stack", "N",
                     "Keep the innermost N addresses of each stack (default: all)",
                     .number = &profile->max_stack, .min = 1),
        FLAG_OPTION(0, "no-demangle", "Show C++ and Rust symbols as the symbol table has them",
                    .flag = &profile->mangled),
        VALUE_OPTION('e', "event", "NAME", "Only this event; wall is running and waiting together",
                     .string = &args->event),
        FLAG_OPTION(0, "idle", "The plain report of wall time also shows idle threads",
                    .flag = &args->shows_idle),
        FLAG_OPTION(0, "group",
                    "Show the events of a group side by side, or all if there are no groups",
                    .flag = &report->groups, .given = &args->has_groups),
        FLAG_OPTION(0, "hierarchy", "Show a tree with a level for each sort key",
                    .flag = &report->hierarchy),
        FLAG_OPTION(0, "mem-mode", "Show memory accesses, each counted by its weight",
                    .flag = &args->by_memory),
        FLAG_OPTION('b', "branch-stack", "Show the recorded branches by source and target",
                    .flag = &args->by_branch, .given = &args->has_by_branch),
        VALUE_OPTION('p', "parent", "REGEX",
                     "Add a column for the innermost function of the stack that matches",
                     .string = &profile->parent),
        FLAG_OPTION('x', "exclude-other", "Only samples that have such a parent",
                    .flag = &profile->needs_parent),
        FLAG_OPTION('U', "hide-unresolved", "Only samples and frames that have names",
                    .flag = &profile->hides_unnamed),
        VALUE_OPTION(0, "symbol-filter", "TEXT",
                     "Only the rows of functions whose names contain TEXT",
                     .string = &report->table.symbol_filter),
        FLAG_OPTION(0, "show-cpu-utilization", "Add columns for the kernel and for user space",
                    .flag = &report->shows_modes),
        VALUE_OPTION('w', "column-widths", "WIDTHS",
                     "The widths of the columns, such as 10,0,20; 0 fits", .handler = parse_widths,
                     .target = report),
        FLAG_OPTION('n', "show-nr-samples", "Add a column of samples",
                    .flag = &report->show_samples),
        FLAG_OPTION(0, "show-total-period", "Add a column of periods",
                    .flag = &report->show_period),
        VALUE_OPTION(0, "percent-limit", "PERCENT", "Show all rows from this share up",
                     .real = &report->percent_limit, .given = &args->has_percent_limit),
        VALUE_OPTION(0, "percentage", "OF",
                     "With filters: absolute (the default) or relative to what passes",
                     .string = &args->percentage),
        VALUE_OPTION('t', "field-separator", "SEP", "Separate the columns by SEP",
                     .string = &report->separator),
        FLAG_OPTION('q', "quiet", "Leave out the comment lines", .flag = &report->quiet),
        VALUE_OPTION(0, "stdio-color", "WHEN", "never or auto, for perf's sake: text has no colour",
                     .handler = parse_colour),
        FLAG_OPTION(0, "full-source-path", "Show source files with their folders",
                    .flag = &report->table.whole_paths),
        FLAG_OPTION(0, "skid-correction",
                    "For data types, blame the instruction before an imprecise sample (the "
                    "default; or --no-skid-correction)",
                    .flag = &args->correct_skid),
        FLAG_OPTION(0, "type-stat", "Count why samples have no data type",
                    .flag = &report->type_stats),
        FLAG_OPTION(0, "header", "First show what the recording says about itself",
                    .flag = &args->describes.header),
        FLAG_OPTION(0, "header-only", "Show only that", .flag = &args->header_only),
        FLAG_OPTION('I', "show-info", "With either, also show the CPUs, memory nodes and caches",
                    .flag = &args->describes.topology),
        FLAG_OPTION('D', "dump-raw-trace", "Only print every record, as bytes and decoded",
                    .flag = &args->describes.dump),
        FLAG_OPTION('T', "threads", "Add each thread's counts, from record -s",
                    .flag = &args->thread_counts),
        FLAG_OPTION(0, "tasks", "Only list the threads, under those that started them",
                    .flag = &args->describes.tasks),
        FLAG_OPTION(0, "stats", "Only count the records by type", .flag = &args->describes.stats),
        FLAG_OPTION(0, "events", "Only list the recording's events",
                    .flag = &args->describes.events),
        ANALYSIS_OPTIONS(&args->analysis, LETTERS),
        {0},
    };
    return options_parse(&HELP, specs, argc, argv, NULL, status);
}

/* perf shows a recording of branches, of groups or of tracepoints as such without being asked. */
static void follow_recording(struct report_args *args)
{
    struct recording_traits traits = recording_traits_read(&args->analysis);
    if (!args->has_by_branch && !args->by_memory)
        args->by_branch = traits.has_branches;
    if (!args->has_groups)
        args->report.groups = traits.has_groups;
    if (traits.has_tracepoints && !traits.has_other_events)
        args->default_sort = "trace";
    if (!args->has_inlines)
        args->analysis.profile.inlines = perf_shows_inlines(traits);
}

/* Only unknown names can be fields of tracepoints, so others need no look at the recording. */
static bool parse_keys(struct report_args *args, struct column_request request, struct error *error)
{
    struct report_options *report = &args->report;
    if (report_columns_request(&report->columns, &report->table.keys, &request, error))
        return true;
    struct recording_traits traits = recording_traits_read(&args->analysis);
    request.field_keys = &args->analysis.texts;
    return (traits.has_tracepoints || !traits.is_complete) &&
           report_columns_request(&report->columns, &report->table.keys, &request, error);
}

/* perf's key pid is for threads. */
static void sort_by_thread(struct report_options *report)
{
    const struct sort_key *thread = sort_key_find("tid");
    for (size_t i = 0; i < report->columns.count; i++)
        if (sort_key_is(report->columns.items[i].key, "pid"))
            report->columns.items[i].key = thread;
    for (size_t i = 0; i < report->table.keys.count; i++)
        if (sort_key_is(report->table.keys.items[i], "pid"))
            report->table.keys.items[i] = thread;
}

static bool resolve_keys(struct report_args *args, struct error *error)
{
    struct report_options *report = &args->report;
    struct profile_options *profile = &args->analysis.profile;
    if (args->by_branch && args->by_memory)
        return error_set(error, "-b and --mem-mode exclude each other");
    struct column_request request = {
        .fields = args->fields, .sort = args->sort, .default_sort = args->default_sort};
    if (args->by_branch || args->by_memory)
        request.default_sort =
            args->by_branch ? SORT_DEFAULT_FOR_BRANCHES : SORT_DEFAULT_FOR_MEMORY;
    if (profile->parent)
        request.sort =
            arena_printf(&args->analysis.texts, "%s,parent",
                         args->sort ?: (args->fields && *args->fields != '+' ? "" : "+"));
    /* perf adds two empty columns where this key is spelled out, and scripts count on them. */
    if (report->perfs_layout && request.sort && strstr(request.sort, "symbol") && !args->fields &&
        !strstr(request.sort, "symbol_") && !args->by_branch && !report->hierarchy)
        request.sort = arena_printf(&args->analysis.texts, "%s,ipc_null", request.sort);
    if (!parse_keys(args, request, error))
        return false;
    if (report->perfs_layout && !sort_keys_has(&report->table.keys, "tid"))
        sort_by_thread(report);
    args->by_branch |= (sort_keys_details(&report->table.keys) & DETAIL_BRANCH) != 0;
    report->table.splits_modes = report->shows_modes ||
                                 report_columns_has(&report->columns, COLUMN_KERNEL) ||
                                 report_columns_has(&report->columns, COLUMN_USER);
    profile->details =
        (args->by_branch ? DETAIL_BRANCH : 0) | (report->table.splits_modes ? DETAIL_MODE : 0);
    profile->weighs = args->by_memory;
    /* As in perf, -x does nothing without a parent to look for. */
    profile->needs_parent &= sort_keys_has(&report->table.keys, "parent");
    return true;
}

/* Naming a column such as `sample` has the effect of the flag that adds it, here -n. */
static bool resolve_columns(struct report_args *args, struct error *error)
{
    struct report_options *report = &args->report;
    const struct report_columns *columns = &report->columns;
    if (!resolve_keys(args, error))
        return false;
    if (report->hierarchy && (args->fields || args->json || args->children))
        return error_set(error, "--hierarchy cannot be combined with -F, --json or --children");
    if (report->separator && (!*report->separator || str_equal(report->separator, ".")))
        return error_set(error, "the separator of -t cannot be empty or a dot");
    report->show_samples |= report_columns_has(columns, COLUMN_SAMPLES);
    report->show_period |= report_columns_has(columns, COLUMN_PERIOD);
    bool has_total = report_columns_has(columns, COLUMN_TOTAL);
    if (has_total && args->has_children && !args->children)
        return error_set(error, "overhead_children and --no-children exclude each other");
    if (has_total || (columns->are_all && !args->has_children)) {
        args->children = has_total;
        args->has_children = true;
    }
    return true;
}

/* Works out what to show, and loads no more than that needs. */
static bool resolve_options(struct report_args *args, struct error *error)
{
    struct report_options *report = &args->report;
    struct table_options *table = &report->table;
    if (called_as_perf())
        follow_recording(args);
    table->mixes_times = called_as_perf();
    report->perfs_layout = report->graph.perfs_layout = called_as_perf() && !args->json;
    report->time_spans = report->perfs_layout ? args->analysis.profile.time : NULL;
    bool has_own_keys = args->sort || args->fields || args->default_sort || args->by_branch ||
                        args->by_memory || args->analysis.profile.parent;
    /* A script may read a report whose rows it has shaped, and so expects the same rows as ever. */
    bool is_plain = !args->json && !has_own_keys && !report->hierarchy && !report->separator &&
                    !report->graph_per_row && !args->inverted && !report->quiet &&
                    !args->has_children && !args->has_percent_limit && !report->perfs_layout;
    analysis_resolve_transform(&args->analysis, is_plain ? FRAMES_AUTOMATIC : FRAMES_ALL);
    args->analysis.profile.merges_pools = !has_own_keys && !args->json;
    if (!resolve_columns(args, error))
        return false;
    if (args->stdio + args->json + args->tui > 1)
        return error_set(error, "--stdio, --json and --tui exclude each other");
    if (args->thread_counts && (args->json || args->tui))
        return error_set(error, "-T is only for text");
    bool for_a_script = report->separator || args->fields;
    /* The browser has one event at a time, and none of these layouts. */
    bool needs_text = args->thread_counts || report->hierarchy ||
                      (report->groups && args->has_groups) || table->splits_modes ||
                      report->widths[0] || report->graph.key;
    bool wants_text = args->stdio || args->json || for_a_script || needs_text ||
                      report->type_stats || args->describes.header;
    args->browses = (args->tui || !wants_text) && browser_is_usable();
    if (args->tui && !args->browses)
        message_print("%s", BROWSER_UNUSABLE);
    report->relative = str_equal(args->percentage, "relative");
    if (!report->relative && !str_equal(args->percentage, "absolute"))
        return error_set(error, "--percentage must be absolute or relative");
    bool by_type = sort_keys_has_scope(&table->keys, SORT_BY_ACCESS);
    if (report->type_stats && !by_type)
        return error_set(error, "--type-stat needs the sort key type or typeoff");

    if (args->inverted) {
        report->graph.direction = CALL_TO_CALLEES;
        report->graph.has_direction = report->graph_per_row = true;
    }
    bool lists_all = report->hierarchy || report->graph.style == GRAPH_NONE || for_a_script ||
                     report->quiet || report->perfs_layout ||
                     sort_keys_start_with_time(&table->keys);
    report->keep_short = !args->has_percent_limit && !report->graph.has_threshold && !lists_all;
    bool is_flat = by_type || args->by_memory || args->by_branch;
    report->graph_per_row |= report->perfs_layout && !is_flat;
    table->inclusive =
        args->has_children ? args->children : !args->json && !is_flat && !report->hierarchy;
    table->by_total = !args->json && (args->has_children || report->graph_per_row);
    if (report->columns.are_all)
        table->by_total &= report_columns_order(&report->columns) == COLUMN_TOTAL;
    if (args->json || (!args->browses && !report->graph_per_row &&
                       (is_flat || for_a_script || !table->inclusive)))
        report->graph.style = GRAPH_NONE;

    struct profile_options *profile = &args->analysis.profile;
    bool has_graphs = report->graph.style != GRAPH_NONE;
    sort_keys_require(&table->keys, profile);
    profile->stacks = table->inclusive || has_graphs || args->json || args->browses;
    profile->frame_key = has_graphs ? report->graph.key : FRAME_BY_FUNCTION;
    profile->lines |= profile->frame_key != FRAME_BY_FUNCTION;
    profile->inlines &= has_graphs || profile_options_transform_stacks(profile);
    bool is_for_reading = !args->json && !for_a_script && !report->quiet;
    profile->locates_unknown |=
        args->browses || (is_for_reading && sort_keys_has(&table->keys, "srcline"));
    profile->splits_unknown = report->perfs_layout && !profile->locates_unknown;
    /* perf takes the first match in the order of the call graph. */
    profile->outermost_parent =
        report->perfs_layout &&
        graph_direction_for_row(&report->graph, table->inclusive) == CALL_TO_CALLEES;
    profile->can_switch_frames = args->browses && !by_type;
    profile->only_names = !args->browses && !by_type;
    args->is_plain = is_plain;
    profile_options_choose_event(profile, args->event,
                                 is_plain || args->browses || sort_keys_need_waits(&table->keys));
    profile->separates_cores |= args->json && !args->event;
    profile->leaves_out_idle = is_plain && !args->shows_idle && !profile->tids && !profile->comms;
    report->shows_amounts = is_for_reading && !report->perfs_layout;
    return true;
}

static bool browse(const struct profile *profile, struct report_args *args, struct error *error)
{
    uint32_t event;
    if (!profile_choose_event(profile, args->event, &event, error))
        return false;
    struct browser *browser = browser_open(&args->report, NULL, error);
    if (!browser)
        return false;
    browser_show(browser, profile, event);
    while (browser_step(browser, -1))
        continue;
    int signal_number = browser_stop_cause(browser).signal;
    browser_close(browser);
    if (signal_number)
        raise(signal_number);
    return true;
}

static bool has_field(const struct profile *profile, uint64_t field)
{
    vec_for_each (event, &profile->events)
        if (event->attr.sample_type & field)
            return true;
    return false;
}

/* Whether the recording has what the mode and the sort keys are about. */
static bool check_recording(const struct profile *profile, const struct report_args *args,
                            struct error *error)
{
    const char *path = perf_reader_info(profile->recordings.items[0])->path;
    if (args->by_branch && !has_field(profile, PERF_SAMPLE_BRANCH_STACK))
        return error_set(error, "%s has no branch stacks; record with -b", path);
    if (args->by_memory && !has_field(profile, PERF_SAMPLE_DATA_SRC))
        return error_set(error, "%s does not describe memory accesses; record with -d", path);
    const struct sort_keys *keys = &args->report.table.keys;
    for (size_t i = 0; i < keys->count; i++)
        if (!sort_key_is_known(keys->items[i], profile))
            return report_columns_refuse(keys->items[i]->name, error);
    return true;
}

/* perf records waits through a BPF program. */
static bool has_perfs_waits(const struct profile *profile)
{
    vec_for_each (event, &profile->events)
        if (event->attr.type == PERF_TYPE_SOFTWARE &&
            event->attr.config == PERF_COUNT_SW_BPF_OUTPUT)
            return true;
    return false;
}

static bool show_profile(const struct profile *profile, struct report_args *args, struct out *out,
                         struct error *error)
{
    uint32_t event = NO_ID;
    if (args->event && !profile_choose_event(profile, args->event, &event, error))
        return false;
    if (!check_recording(profile, args, error))
        return false;
    bool shows_waits = event == NO_ID
                           ? profile_wall_event(profile) != NO_ID
                           : profile->events.items[event].is_wall ||
                                 str_equal(profile->events.items[event].name, WAIT_EVENT_NAME);
    if (args->is_plain && shows_waits) {
        report_options_suit_waits(&args->report);
        args->report.table.inclusive = args->browses;
    }
    /* Scripts may count on the columns that perf's own recordings of waits have always had. */
    if (has_perfs_waits(profile))
        args->report.shows_amounts &= args->is_plain || profile_wall_event(profile) != NO_ID;
    struct profile_accesses *accesses = NULL;
    if (sort_keys_has_scope(&args->report.table.keys, SORT_BY_ACCESS)) {
        accesses = profile_accesses_create(profile, args->correct_skid, error);
        if (!accesses)
            return false;
    }
    args->report.table.accesses = accesses;
    bool shown = true;
    if (args->browses && profile->entries.count) {
        shown = browse(profile, args, error);
    } else if (args->json) {
        view_report_json(profile, event, &args->report, out);
    } else {
        for (size_t i = 0; args->describes.header && i < profile->recordings.count; i++)
            view_header(profile->recordings.items[i], args->describes.topology, out);
        view_report_text(profile, event, &args->report, out);
        for (size_t i = 0; args->thread_counts && i < profile->recordings.count; i++)
            view_thread_counts(profile->recordings.items[i], out);
    }
    if (accesses)
        profile_accesses_destroy(accesses);
    return shown;
}

static void report_args_deinit(struct report_args *args)
{
    analysis_args_deinit(&args->analysis);
}

int command_report(int argc, char **argv)
{
    CLEANUP(report_args_deinit)
    struct report_args args = {.analysis.profile = {.inlines = true, .takes_sums = true},
                               .percentage = "absolute",
                               .correct_skid = true};
    int status;
    struct error error;
    if (!parse_args(&args, argc, argv, &status))
        return status;
    if (!resolve_options(&args, &error))
        return usage_error(&HELP, "%s", error.message);

    struct description *parts = &args.describes;
    parts->header |= args.header_only;
    parts->stats |= parts->dump;
    if (args.header_only || parts->stats || parts->events || parts->tasks) {
        if (args.json)
            return usage_error(
                &HELP, "--header-only, --stats, --events, --tasks and -D have no JSON form");
        return analysis_args_finish(&args.analysis, &HELP, &status)
                   ? describe_recordings(&args.analysis, *parts)
                   : status;
    }
    CLEANUP(out_deinit) struct out out;
    out_init_fd(&out, STDOUT_FILENO, "standard output");
    struct profile *profile = analysis_load(&args.analysis, &HELP, &status);
    if (!profile)
        return status;
    if (!show_profile(profile, &args, &out, &error)) {
        profile_destroy(profile);
        return command_failed(&error);
    }
    return analysis_finish(profile, &out);
}
