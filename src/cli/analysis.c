#include "cli/analysis.h"

#include "base/file_draft.h"
#include "base/heap.h"
#include "base/pool.h"
#include "cli/persona.h"
#include "cli/single_input.h"
#include "perfdata/read/piece_folder.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MANY_INPUTS = 16 };

void analysis_args_deinit(struct analysis_args *args)
{
    vec_deinit(&args->inputs);
    vec_deinit(&args->run_paths);
    vec_deinit(&args->runs);
    transform_args_deinit(&args->transform);
    arena_deinit(&args->texts);
}

void analysis_resolve_transform(struct analysis_args *args, enum frame_view default_frames)
{
    transform_args_resolve(&args->transform, default_frames, &args->profile, &args->texts);
}

static bool check_args(struct analysis_args *args, struct time_shares *shares, struct error *error)
{
    struct profile_options *options = &args->profile;
    size_t standard_inputs = 0;
    vec_for_each (path, &args->inputs)
        standard_inputs += str_equal(*path, "-");
    if (standard_inputs > 1)
        return error_set(error, "standard input can be only one of the recordings");
    if (options->time && strchr(options->time, '%')) {
        if (args->inputs.count > 1)
            return error_set(error, "--time in percent needs a single recording; give seconds");
        if (!time_shares_parse(shares, options->time, error))
            return false;
        options->time = NULL;
    }
    return filters_expand_lists(options, &args->texts, error) &&
           profile_options_check(options, error);
}

static bool expand_folders(struct analysis_args *args, struct error *error)
{
    struct profile_options *options = &args->profile;
    vec_move(&args->run_paths, &args->inputs);
    for (uint32_t run = 0; run < args->run_paths.count; run++) {
        AUTO_VEC struct strings pieces = {0};
        vec_push(&pieces, args->run_paths.items[run]);
        if (!piece_folders_expand(&pieces, options->since, options->until, &args->texts, error))
            return false;
        if (args->takes_one_file && !check_single_piece(args->run_paths.items[run], &pieces, error))
            return false;
        vec_extend(&args->inputs, pieces.items, pieces.count);
        while (args->runs.count < args->inputs.count)
            vec_push(&args->runs, run);
    }
    options->runs = args->runs.items;
    options->run_paths = args->run_paths.items;
    return true;
}

bool analysis_args_finish(struct analysis_args *args, const struct command_help *command,
                          int *status)
{
    if (!args->inputs.count)
        vec_push(&args->inputs, default_recording(STDIN_FILENO));
    args->profile.jobs = args->jobs ? (unsigned)args->jobs : pool_default_jobs();
    struct error error;
    AUTO_VEC struct time_shares shares = {0};
    if (!check_args(args, &shares, &error)) {
        *status = usage_error(command, "%s", error.message);
        return false;
    }
    args->takes_one_file |= shares.count > 0;
    if (!expand_folders(args, &error)) {
        *status = command_failed(&error);
        return false;
    }
    if (!shares.count)
        return true;
    args->profile.time =
        time_shares_to_seconds(&shares, args->inputs.items[0], &args->texts, &error);
    if (!args->profile.time)
        *status = command_failed(&error);
    return args->profile.time;
}

static void list_images(const struct profile *profile)
{
    AUTO_FREE uint64_t *samples = xcalloc(profile->locations.count, sizeof *samples);
    const struct profile_location *locations = profile->locations.items;
    vec_for_each (entry, &profile->entries)
        samples[profile_entry_location(profile, entry) - locations] += entry->samples;
    for (size_t at = 0; at < profile->locations.count;) {
        struct image *image = locations[at].image;
        uint64_t all = 0, unnamed = 0;
        for (; at < profile->locations.count && locations[at].image == image; at++) {
            all += samples[at];
            unnamed += profile->symbols.items[locations[at].symbol].info.raw_name ? 0 : samples[at];
        }
        if (!all || !image)
            continue;
        char id[BUILD_ID_TEXT_SIZE];
        message_print(
            "%s: build id %s, %" PRIu64 " samples, %" PRIu64 " without a name%s%s", image->path,
            image->build_id.size ? build_id_format(&image->build_id, id) : "none", all, unnamed,
            unnamed ? ": " : "", unnamed ? image_explain_missing_names(image) : "");
    }
}

bool analysis_inspect(const struct analysis_args *args, const struct profile *profile,
                      struct error *error)
{
    if (args->verbose)
        list_images(profile);
    return filters_check(profile, error);
}

struct profile *analysis_load(struct analysis_args *args, const struct command_help *command,
                              int *status)
{
    if (!analysis_args_finish(args, command, status))
        return NULL;
    heap_keep_freed();
    /* Tables that grow with each input would leave all their earlier sizes behind. */
    if (args->inputs.count >= MANY_INPUTS)
        heap_release_large_blocks(1 << 20);
    pool_spread_threads();
    args->profile.progress = true;
    struct error error;
    struct profile *profile =
        profile_load(args->inputs.items, args->inputs.count, &args->profile, &error);
    if (profile && analysis_inspect(args, profile, &error))
        return profile;
    profile_destroy(profile);
    *status = command_failed(&error);
    return NULL;
}

bool analysis_open_output(const struct analysis_args *args, const char *path, struct out *out,
                          struct error *error)
{
    struct stat output;
    struct stat input;
    if (path && stat(path, &output) == 0 && S_ISREG(output.st_mode))
        vec_for_each (name, &args->inputs)
            if ((str_equal(*name, "-") ? fstat(STDIN_FILENO, &input) : stat(*name, &input)) == 0 &&
                input.st_dev == output.st_dev && input.st_ino == output.st_ino)
                return error_set(error, "%s is an input, and would be lost; choose another -o",
                                 path);
    if (!path || str_equal(path, "-") || !file_draft_suits(path))
        return out_init_path(out, path, error);
    out_init_fd(out, file_draft_open(path, error), path);
    out->owns_fd = out->fd >= 0;
    return out->owns_fd;
}

bool analysis_finish_output(struct out *out, struct error *error)
{
    if (!out_finish(out, error))
        return false;
    struct stat file;
    bool is_draft =
        out->owns_fd && fstat(out->fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0;
    return !is_draft || file_draft_publish(out->fd, out->name, error);
}

int analysis_finish(struct profile *profile, struct out *out)
{
    struct error error;
    bool written = analysis_finish_output(out, &error);
    warnings_print(profile->warnings);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    profile_destroy(profile); /* Otherwise the exit that follows frees it, and faster. */
#endif
    return written ? STATUS_OK : command_failed(&error);
}
