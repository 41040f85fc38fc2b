#include "inject/inject.h"
#include "base/pool.h"
#include "cli/commands/commands.h"
#include "cli/persona.h"
#include "cli/single_input.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct command_help HELP = {
    .name = "inject",
    .usage = "[--jit] [-b] [-i FILE] [-o OUT]",
    .description =
        "Copy a recording into a file or a pipe, and add what other tools need. With --jit, "
        "each sampled JIT function becomes an ELF file in the folder OUT.jit, so that perf "
        "and Hotspot can name it. Hotline itself needs none.",
    .example = "hotline inject --jit -o jit.data && perf report -i jit.data",
};

static bool take_known_ids(void *target, const char *value, struct error *error)
{
    return build_id_options_add_known(target, value, error);
}

static void options_deinit(struct inject_options *options)
{
    build_id_options_deinit(&options->build_ids);
}

int command_inject(int argc, char **argv)
{
    CLEANUP(options_deinit)
    struct inject_options options = {.output = "-", .build_ids.replaces = called_as_perf()};
    CLEANUP(single_input_deinit) struct single_input input = SINGLE_INPUT_DEFAULT;
    uint64_t jobs = pool_default_jobs();
    const struct option_spec specs[] = {
        FLAG_OPTION('j', "jit", "Add the JIT code", .flag = &options.jit),
        FLAG_OPTION('b', "build-ids", "Add the build ids of the files in samples and their stacks",
                    .flag = &options.build_ids.sampled),
        FLAG_OPTION(0, "buildid-all", "Add the build ids of all mapped files",
                    .flag = &options.build_ids.all),
        VALUE_OPTION(0, "known-build-ids", "LIST",
                     "With those two, take these ids and not the files' own: 'ID PATH,ID PATH'",
                     .handler = take_known_ids, .target = &options.build_ids),
        FLAG_OPTION('v', "verbose", "Print the build ids that are added",
                    .flag = &options.build_ids.verbose),
        VALUE_OPTION('i', "input", "FILE",
                     "The recording, or - for standard input (default: perf.data)",
                     .string = &input.path),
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
                    .flag = &input.force),
        {0},
    };
    int status;
    if (!options_parse(&HELP, specs, argc, argv, NULL, &status))
        return status;
    bool to_stdout = str_equal(options.output, "-");
    if (to_stdout && isatty(STDOUT_FILENO))
        return usage_error(&HELP, "a recording is not written to a terminal; give -o OUT");

    struct error error;
    if (!single_input_expand(&input, &error) ||
        !check_single_piece(input.path, &input.files, &error))
        return command_failed(&error);
    options.input = input.files.items[0];

    struct stat output;
    bool is_stream = to_stdout || str_starts_with(options.output, "/dev/fd/") ||
                     str_equal(options.output, "/dev/stdout") ||
                     (stat(options.output, &output) == 0 && !S_ISREG(output.st_mode));
    AUTO_FREE char *folder = xasprintf("%s.jit", is_stream ? "perf" : options.output);
    options.folder = options.folder ? options.folder : folder;
    options.jobs = (unsigned)jobs;
    struct warnings *warnings = warnings_create();
    size_t count = 0;
    bool injected = inject_run(&options, warnings, &count, &error);
    if (command_finish(injected, warnings, &error) != STATUS_OK)
        return STATUS_FAILURE;
    if (count)
        message_print("wrote %zu sampled JIT function%s to %s", count, count == 1 ? "" : "s",
                      options.folder);
    else if (options.jit)
        message_print("%s has no samples in named JIT code, so nothing was added", options.input);
    return STATUS_OK;
}
