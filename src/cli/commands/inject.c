#include "inject/inject.h"
#include "base/pool.h"
#include "cli/commands/commands.h"
#include "cli/options.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct command_help HELP = {
    .name = "inject",
    .usage = "--jit [-i FILE] -o OUT",
    .description = "Copy a recording so that perf and Hotspot can name its JIT code. Each sampled\n"
                   "function becomes an ELF file in the folder OUT.jit. Hotline itself needs none.",
    .example = "hotline inject --jit -o jit.data && perf report -i jit.data",
};

int command_inject(int argc, char **argv)
{
    struct inject_options options = {.input = "perf.data", .output = "-"};
    bool jit = false, force = false;
    uint64_t jobs = pool_default_jobs();
    const struct option_spec specs[] = {
        FLAG_OPTION('j', "jit", "Add the JIT code (required)", .flag = &jit),
        VALUE_OPTION('i', "input", "FILE",
                     "The recording, or - for standard input (default: perf.data)",
                     .string = &options.input),
        VALUE_OPTION('o', "output", "OUT",
                     "The new recording (default: standard output, in pipe format)",
                     .string = &options.output),
        VALUE_OPTION(0, "jit-dir", "DIR",
                     "The folder for the ELF files; earlier ones in it are replaced",
                     .string = &options.folder),
        VALUE_OPTION(0, "symfs", "DIR", "Look for binaries and jitdumps under DIR",
                     .string = &options.symfs),
        VALUE_OPTION(0, "jobs", "N", "The most threads to use", .number = &jobs, .min = 1,
                     .max = POOL_MAX_JOBS),
        FLAG_OPTION('f', "force", "Accepted for perf's sake: files of any owner are read",
                    .flag = &force),
        {0},
    };
    int status;
    if (!options_parse(&HELP, specs, argc, argv, NULL, &status))
        return status;
    if (!jit)
        return usage_error(&HELP, "--jit is required: JIT code is all that Hotline injects");
    bool to_stdout = str_equal(options.output, "-");
    if (to_stdout && isatty(STDOUT_FILENO))
        return usage_error(&HELP, "a recording is not written to a terminal; give -o OUT");

    struct stat output;
    bool is_stream = to_stdout || str_starts_with(options.output, "/dev/fd/") ||
                     str_equal(options.output, "/dev/stdout") ||
                     (stat(options.output, &output) == 0 && !S_ISREG(output.st_mode));
    AUTO_FREE char *folder = xasprintf("%s.jit", is_stream ? "perf" : options.output);
    options.folder = options.folder ? options.folder : folder;
    options.jobs = (unsigned)jobs;
    struct warnings *warnings = warnings_create();
    struct error error;
    size_t count;
    bool injected = inject_jit(&options, warnings, &count, &error);
    warnings_print(warnings);
    warnings_destroy(warnings);
    if (!injected)
        return command_failed(&error);
    if (count)
        message_print("wrote %zu sampled JIT function%s to %s", count, count == 1 ? "" : "s",
                      options.folder);
    else
        message_print("%s has no samples in named JIT code, so nothing was added", options.input);
    return STATUS_OK;
}
