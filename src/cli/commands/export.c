#include "cli/analysis.h"
#include "cli/commands/commands.h"
#include "view/export/exports.h"
#include "view/export/flame_graph.h"
#include "view/export/folded.h"
#include "view/page/page.h"

static const struct command_help HELP = {
    .name = "export",
    .usage = "[-i FILE]... -f FORMAT [-o OUT]",
    .description =
        "Write a recording in a form for viewers and other tools. Several -i are merged.",
    .example = "hotline export -f html -o profile.html",
};

static const struct analysis_letters LETTERS = {
    .comms = 'c', .cpu = 'C', .dsos = 'd', .symbols = 'S'};

static const struct format {
    const char *name;
    const char *default_output; /* NULL for standard output */
    void (*write)(const struct profile *profile, uint32_t event, bool by_period, struct out *out);
    bool by_period; /* unless --weight says otherwise */
    bool fixed_weight;
    bool needs_lines, needs_samples, needs_data_addresses;
} FORMATS[] = {
    {"html", "profile.html", view_page, .by_period = true, .needs_lines = true,
     .needs_samples = true, .needs_data_addresses = true},
    {"folded", NULL, view_folded},
    {"svg", "profile.svg", view_flame_graph, .by_period = true},
    {"pprof", "profile.pb.gz", view_pprof, .fixed_weight = true, .needs_lines = true},
    {"firefox", "profile.firefox.json", view_firefox, .fixed_weight = true, .needs_samples = true},
    {"speedscope", "profile.speedscope.json", view_speedscope, .by_period = true,
     .needs_samples = true},
};

#define FORMAT_NAMES "html, svg, folded, pprof, firefox or speedscope"

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; name && i < ARRAY_SIZE(FORMATS); i++)
        if (str_equal(name, FORMATS[i].name))
            return &FORMATS[i];
    return NULL;
}

int command_export(int argc, char **argv)
{
    CLEANUP(analysis_args_deinit)
    struct analysis_args args = {.profile = {.stacks = true, .inlines = true}};
    const char *format_name = NULL;
    const char *output = NULL;
    const char *event_name = NULL;
    const char *weight = NULL;
    bool source = true;
    const struct option_spec specs[] = {
        ANALYSIS_INPUT_OPTION(&args),
        VALUE_OPTION('f', "format", "FORMAT", FORMAT_NAMES, .string = &format_name),
        VALUE_OPTION('o', "output", "OUT",
                     "Where to write, or - for standard output (default: that for folded, "
                     "otherwise a file called profile with the format's ending)",
                     .string = &output),
        VALUE_OPTION('e', "event", "NAME", "The event (default: the first with samples)",
                     .string = &event_name),
        VALUE_OPTION(0, "weight", "WHAT",
                     "Count samples (the default for folded), or sum their period",
                     .string = &weight),
        FLAG_OPTION(0, "inline", "Inlined functions are frames (the default; or --no-inline)",
                    .flag = &args.profile.inlines),
        FLAG_OPTION(0, "source", "The html page has source lines (the default; or --no-source)",
                    .flag = &source),
        ANALYSIS_OPTIONS(&args, LETTERS),
        {0},
    };
    int status;
    if (!options_parse(&HELP, specs, argc, argv, NULL, &status))
        return status;
    const struct format *format = find_format(format_name);
    if (!format && format_name)
        return usage_error(&HELP, "unknown format '%s'; use " FORMAT_NAMES, format_name);
    if (!format)
        return usage_error(&HELP, "-f must name a format: " FORMAT_NAMES);
    bool by_period = weight ? str_equal(weight, "period") : format->by_period;
    if (weight && !by_period && !str_equal(weight, "samples"))
        return usage_error(&HELP, "--weight must be samples or period, not '%s'", weight);
    if (weight && format->fixed_weight)
        return usage_error(&HELP, "--weight is not for %s, which has its own", format->name);
    if (!source && format->write != view_page)
        return usage_error(&HELP, "--no-source is only for html");

    args.profile.lines = format->needs_lines && source;
    args.profile.data_addresses = format->needs_data_addresses;
    args.profile.samples = format->needs_samples;
    struct profile *profile = analysis_load(&args, &HELP, &status);
    if (!profile)
        return status;
    struct error error;
    uint32_t event;
    CLEANUP(out_deinit) struct out out = {0};
    if (!profile_choose_event(profile, event_name, &event, &error) ||
        !analysis_open_output(&args, output ? output : format->default_output, &out, &error)) {
        profile_destroy(profile);
        return command_failed(&error);
    }
    format->write(profile, event, by_period, &out);
    status = analysis_finish(profile, &out);
    if (status == STATUS_OK && !output && format->default_output)
        message_print("wrote %s", format->default_output);
    return status;
}
