#include "view/diff/diff.h"
#include "cli/analysis.h"
#include "cli/commands/commands.h"
#include "profile/transform/moved_functions.h"
#include "view/export/flame_graph.h"
#include "view/page/page.h"

#include <math.h>

static const struct command_help HELP = {
    .name = "diff",
    .usage = "[OPTIONS] [[BEFORE] AFTER]",
    .description =
        "Compare two versions of a program function by function, and tell real changes from "
        "noise. The defaults are perf.data.old and perf.data.",
    .example = "hotline diff --fail-above 10 main.data branch.data",
    .max_operands = 2,
};

static const struct analysis_letters LETTERS = {
    .comms = 'C', .dsos = 'd', .symbols = 'S', .force = 'f'};

/* Names each function that is significantly slower by more than `limit` percent. */
static bool any_above(const struct comparison *comparison, double limit)
{
    bool found = false;
    vec_for_each (row, &comparison->rows) {
        if (!row->significant || row->change <= limit)
            continue;
        CLEANUP(out_deinit) struct out name = {0};
        comparison_write_name(comparison, row->function, &name);
        if (isinf(row->change))
            message_print("%s is new, which is above --fail-above", out_string(&name));
        else
            message_print("%s is %.1f%% slower, which is above %g%%", out_string(&name),
                          row->change, limit);
        found = true;
    }
    return found;
}

static const char *format_of_path(const char *path)
{
    if (path && str_ends_with(path, ".svg"))
        return "svg";
    if (path && str_ends_with(path, ".html"))
        return "html";
    return path && str_ends_with(path, ".json") ? "json" : "text";
}

/* Each side is named by its flags or by an operand. The earlier recordings come first. */
static bool list_inputs(struct operands files, const struct strings sides[2],
                        struct strings *inputs, uint32_t *before_count)
{
    if (sides[BEFORE].count || sides[AFTER].count) {
        if (files.count != (size_t)!sides[BEFORE].count + !sides[AFTER].count)
            return false;
        for (int side = BEFORE; side <= AFTER; side++) {
            if (!sides[side].count)
                vec_push(inputs, files.words[0]);
            vec_for_each (path, &sides[side])
                vec_push(inputs, *path);
        }
    } else {
        vec_push(inputs, files.count == 2 ? files.words[0] : "perf.data.old");
        vec_push(inputs, files.count ? files.words[files.count - 1] : "perf.data");
    }
    *before_count = (uint32_t)MAX(sides[BEFORE].count, 1U);
    return true;
}

int command_diff(int argc, char **argv)
{
    CLEANUP(analysis_args_deinit) struct analysis_args args = {.profile.inlines = true};
    struct comparison_options options = {0};
    AUTO_VEC struct strings before = {0};
    AUTO_VEC struct strings after = {0};
    const char *format = NULL;
    const char *output = NULL;
    bool json = false;
    bool source = true;
    double percent_limit = 0.5;
    double fail_above = INFINITY;
    const struct option_spec specs[] = {
        VALUE_OPTION(0, "before", "FILE",
                     "A run of the earlier version; repeat it to measure the spread between runs",
                     .strings = &before),
        VALUE_OPTION(0, "after", "FILE", "A run of the later version; likewise", .strings = &after),
        FLAG_OPTION(0, "json", "Print every row as JSON", .flag = &json),
        VALUE_OPTION(0, "format", "FORMAT",
                     "text, json, html for an interactive page, or svg for a differential flame "
                     "graph (default: by the ending of OUT)",
                     .string = &format),
        VALUE_OPTION('o', "output", "OUT", "Where to write (default: standard output)",
                     .string = &output),
        VALUE_OPTION(0, "fail-above", "PERCENT",
                     "Exit with 1 if a function got slower by more than this, beyond noise",
                     .real = &fail_above),
        FLAG_OPTION(0, "children", "Compare inclusive cost", .flag = &options.inclusive),
        FLAG_OPTION(0, "shares", "Compare shares only, for runs that did different amounts of work",
                    .flag = &options.by_share),
        VALUE_OPTION('e', "event", "NAME", "The event (default: the first with samples)",
                     .string = &options.event),
        VALUE_OPTION(0, "percent-limit", "PERCENT",
                     "Show changes within noise from this share up (default: 0.5)",
                     .real = &percent_limit),
        FLAG_OPTION(0, "inline",
                    "Inlined functions are rows and frames (the default; or --no-inline)",
                    .flag = &args.profile.inlines),
        FLAG_OPTION(0, "source", "The html page has source lines (the default; or --no-source)",
                    .flag = &source),
        ANALYSIS_OPTIONS(&args, LETTERS),
        {0},
    };
    int status;
    struct operands files;
    if (!options_parse(&HELP, specs, argc, argv, &files, &status))
        return status;
    uint64_t order;
    if (output && parse_u64(output, 10, &order))
        return usage_error(&HELP, "-o %s is perf's --order, which Hotline lacks; a file is ./%s",
                           output, output);
    if (json && format && !str_equal(format, "json"))
        return usage_error(&HELP, "--json and --format %s exclude each other", format);
    if (!format)
        format = json ? "json" : format_of_path(output);
    json = str_equal(format, "json");
    bool svg = str_equal(format, "svg");
    bool html = str_equal(format, "html");
    if (!json && !svg && !html && !str_equal(format, "text"))
        return usage_error(&HELP, "unknown format '%s'; there are text, json, html and svg",
                           format);
    if (!source && !html)
        return usage_error(&HELP, "--no-source is only for html");

    if (!list_inputs(files, (struct strings[]){before, after}, &args.inputs, &options.before_count))
        return usage_error(
            &HELP,
            "name each side either as one file, or with --before or --after for each of its files");
    args.profile.stacks = svg || html || options.inclusive;
    args.profile.only_names = true;
    args.profile.lines = html && source;
    analysis_resolve_transform(&args, FRAMES_PROGRAM);
    profile_options_choose_event(&args.profile, options.event, false);
    args.profile.locates_unknown = false; /* Addresses do not match from one build to the next. */
    args.profile.inlines &= svg || html || profile_options_transform_stacks(&args.profile);
    struct profile *profile = analysis_load(&args, &HELP, &status);
    if (!profile)
        return status;
    profile_match_moved_functions(profile, options.before_count);

    struct error error;
    CLEANUP(comparison_deinit) struct comparison comparison;
    CLEANUP(out_deinit) struct out out = {0};
    if (!comparison_init(&comparison, profile, &options, &error) ||
        !analysis_open_output(&args, output, &out, &error)) {
        profile_destroy(profile);
        return command_failed(&error);
    }
    if (svg)
        view_flame_graph_diff(&comparison, &out);
    else if (html)
        view_page_diff(&comparison, &out);
    else if (json)
        view_diff_json(&comparison, &out);
    else
        view_diff_text(&comparison, percent_limit, &out);
    out_flush(&out);
    bool regressed = any_above(&comparison, fail_above);
    status = analysis_finish(profile, &out);
    return regressed ? STATUS_FAILURE : status;
}
