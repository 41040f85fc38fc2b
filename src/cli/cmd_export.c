#include "cli/analysis.h"
#include "cli/commands.h"
#include "view/folded.h"

static const struct command_help HELP = {
    .name = "export",
    .usage = "[-i FILE] -f FORMAT [-o OUT]",
    .description = "Write a recording in a form for viewers and other tools.",
    .example = "hotline export -f folded > stacks.txt",
};

int command_export(int argc, char **argv)
{
    CLEANUP(analysis_args_deinit)
    struct analysis_args args = {.profile = {.stacks = true, .inlines = true}};
    const char *format = NULL;
    const char *output = NULL;
    const char *event_name = NULL;
    const char *weight = "samples";
    const struct option_spec specs[] = {
        ANALYSIS_INPUT_OPTION(&args),
        {'f', "format", "FORMAT", "folded", .string = &format},
        {'o', "output", "OUT", "Where to write, or - for standard output", .string = &output},
        {'e', "event", "NAME", "The event (default: the first with samples)",
         .string = &event_name},
        {0, "weight", "WHAT", "Count samples (the default) or sum their period", .string = &weight},
        {0, "inline", NULL, "Inlined functions are frames (the default; or --no-inline)",
         .flag = &args.profile.inlines},
        ANALYSIS_OPTIONS(&args),
        {0},
    };
    int status;
    if (!options_parse(&HELP, specs, argc, argv, NULL, &status))
        return status;
    if (!format || !str_equal(format, "folded"))
        return usage_error(&HELP, "-f must be folded");
    if (!str_equal(weight, "samples") && !str_equal(weight, "period"))
        return usage_error(&HELP, "--weight must be samples or period, not '%s'", weight);

    struct profile *profile = analysis_load(&args, &HELP, &status);
    if (!profile)
        return status;
    struct error error;
    uint32_t event;
    CLEANUP(out_deinit) struct out out = {0};
    if (!profile_choose_event(profile, event_name, &event, &error) ||
        !out_init_path(&out, output, &error)) {
        profile_destroy(profile);
        return command_failed(&error);
    }
    view_folded(profile, event, str_equal(weight, "period"), &out);
    return analysis_finish(profile, &out);
}
