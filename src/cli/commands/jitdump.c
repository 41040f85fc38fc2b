#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/options.h"
#include "view/jitdump_text.h"

#include <inttypes.h>

static const struct command_help HELP = {
    .name = "jitdump",
    .usage = "info [--json] FILE | list [--lines] FILE | check FILE",
    .description = "Summarise a jitdump, list its records, or find its producer's mistakes.\n"
                   "check prints a line for each finding, and exits with 1 if one is an error.",
    .example = "hotline jitdump check /tmp/jit-1234.dump",
    .max_operands = 2,
};

struct request {
    const char *action, *path;
    bool json, lines;
};

static int check(const struct request *request, struct bytes contents, struct out *out)
{
    CLEANUP(jit_findings_deinit) struct jit_findings findings = {0};
    jit_check(contents, &findings);
    view_jitdump_findings(&findings, out);
    size_t errors = 0;
    vec_for_each (finding, &findings)
        errors += finding->is_error;
    out_flush(out);
    if (errors)
        message_print("%s has %zu error%s", request->path, errors, errors == 1 ? "" : "s");
    return errors ? STATUS_FAILURE : STATUS_OK;
}

static int show(const struct request *request, struct bytes contents, struct out *out)
{
    struct jitdump_file file = {.contents = contents};
    enum jit_status status = jit_header_decode(contents, &file.header);
    if (status != JIT_OK) {
        message_print("%s %s", request->path,
                      status == JIT_END   ? "is empty"
                      : status == JIT_CUT ? "is cut short inside its jitdump header"
                                          : "is not a jitdump");
        return STATUS_FAILURE;
    }
    uint64_t damaged_at = str_equal(request->action, "info")
                              ? view_jitdump_info(&file, request->json, out)
                              : view_jitdump_list(&file, request->lines, out);
    out_flush(out);
    if (damaged_at)
        message_print("warning: %s is cut or damaged at offset %" PRIu64
                      "; `hotline jitdump check` says how",
                      request->path, damaged_at);
    return STATUS_OK;
}

static int run(const struct request *request)
{
    struct error error;
    CLEANUP(file_unmap) struct bytes contents = {0};
    CLEANUP(out_deinit) struct out out = {0};
    if (!file_map(AT_FDCWD, request->path, &contents, &error) || !out_init_path(&out, NULL, &error))
        return command_failed(&error);
    int status = (str_equal(request->action, "check") ? check : show)(request, contents, &out);
    return out_finish(&out, &error) ? status : command_failed(&error);
}

int command_jitdump(int argc, char **argv)
{
    struct request request = {0};
    const struct option_spec specs[] = {
        FLAG_OPTION(0, "json", "For info: print JSON", .flag = &request.json),
        FLAG_OPTION(0, "lines", "For list: also print each line entry", .flag = &request.lines),
        {0},
    };
    struct operands operands;
    int status;
    if (!options_parse(&HELP, specs, argc, argv, &operands, &status))
        return status;
    const char *action = request.action = operands.count ? operands.words[0] : "";
    if (!str_equal(action, "info") && !str_equal(action, "list") && !str_equal(action, "check"))
        return usage_error(&HELP, "say info, list or check, and then a file");
    if (operands.count < 2)
        return usage_error(&HELP, "%s needs a file", action);
    if (request.json && !str_equal(action, "info"))
        return usage_error(&HELP, "--json is only for info");
    if (request.lines && !str_equal(action, "list"))
        return usage_error(&HELP, "--lines is only for list");
    request.path = operands.words[1];
    return run(&request);
}
