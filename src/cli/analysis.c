#include "cli/analysis.h"

#include "base/pool.h"

#include <malloc.h>
#include <sys/stat.h>

void analysis_args_deinit(struct analysis_args *args)
{
    vec_deinit(&args->inputs);
}

bool analysis_args_finish(struct analysis_args *args, const struct command_help *command,
                          int *status)
{
    if (!args->inputs.count)
        vec_push(&args->inputs, "perf.data");
    args->profile.jobs = args->jobs ? (unsigned)args->jobs : pool_default_jobs();
    struct error error;
    if (profile_options_check(&args->profile, &error))
        return true;
    *status = usage_error(command, "%s", error.message);
    return false;
}

/* Each pass frees what the next allocates again. Giving that back to the kernel in between costs
 * a page fault for every page, and an interrupt on every core. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_TOP_PAD, 16 << 20);
}

struct profile *analysis_load(struct analysis_args *args, const struct command_help *command,
                              int *status)
{
    if (!analysis_args_finish(args, command, status))
        return NULL;
    keep_freed_memory();
    args->profile.progress = true;
    struct error error;
    struct profile *profile =
        profile_load(args->inputs.items, args->inputs.count, &args->profile, &error);
    if (!profile)
        *status = command_failed(&error);
    return profile;
}

bool analysis_open_output(const struct analysis_args *args, const char *path, struct out *out,
                          struct error *error)
{
    struct stat output;
    struct stat input;
    if (path && stat(path, &output) == 0)
        vec_for_each (name, &args->inputs)
            if (stat(*name, &input) == 0 && input.st_dev == output.st_dev &&
                input.st_ino == output.st_ino)
                return error_set(error, "%s is an input, and would be lost; choose another -o",
                                 path);
    return out_init_path(out, path, error);
}

int analysis_finish(struct profile *profile, struct out *out)
{
    struct error error;
    bool written = out_finish(out, &error);
    warnings_print(profile->warnings);
    profile_destroy(profile);
    return written ? STATUS_OK : command_failed(&error);
}
