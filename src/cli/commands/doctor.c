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
        FLAG_OPTION('j', "json", "Print JSON", .flag = &json),
        {0},
    };
    int status;
    if (!options_parse(&HELP, specs, argc, argv, NULL, &status))
        return status;

    CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = {0};
    diagnosis_run(&diagnosis);
    CLEANUP(out_deinit) struct out out;
    out_init_fd(&out, STDOUT_FILENO, "standard output");
    (json ? diagnosis_write_json : diagnosis_write_text)(&out, &diagnosis);
    struct error error;
    return out_finish(&out, &error) ? STATUS_OK : command_failed(&error);
}
