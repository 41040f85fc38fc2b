#include "cli/commands/commands.h"
#include "cli/options.h"
#include "view/diagnosis.h"

#include <unistd.h>

static const struct command_help HELP = {
    .name = "doctor",
    .usage = "[--json]",
    .description = "Say what this machine and this user can do, and the cure for each gap. "
                   "It changes nothing.",
    .example = "hotline doctor",
};

int command_doctor(int argc, char **argv)
{
    bool json = false;
    const struct option_spec specs[] = {
        {'j', "json", NULL, "Print JSON", .flag = &json},
        {0},
    };
    int status;
    if (!options_parse(&HELP, specs, argc, argv, NULL, &status))
        return status;

    CLEANUP(checkup_deinit) struct checkup checkup = {0};
    checkup_run(&checkup);
    CLEANUP(out_deinit) struct out out;
    out_init_fd(&out, STDOUT_FILENO, "standard output");
    (json ? checkup_write_json : checkup_write_text)(&out, &checkup);
    struct error error;
    return out_finish(&out, &error) ? STATUS_OK : command_failed(&error);
}
