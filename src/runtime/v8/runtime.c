/* Node.js, whose JavaScript engine is V8. */
#include "runtime/runtime.h"
#include "runtime/v8/names.h"

/* These of V8's built-ins make a frame only around a call, anywhere in their code. */
static bool runs_in_callers_frame(const char *name)
{
    return str_starts_with(name, "BytecodeHandler:") ||
           (str_starts_with(name, "Builtin:") && str_ends_with(name, "_Baseline"));
}

/* V8's code keeps a frame pointer, whether or not it has unwind data for some part. */
static void correct_rule(const struct generated_frame *frame, struct unwind_rule *rule)
{
    if (frame->described)
        return;
    *rule = unwind_rule_for_frame_pointer(frame->code, frame->offset, frame->interrupted);
    if (rule->kind == UNWIND_CHAIN && frame->interrupted && runs_in_callers_frame(frame->raw_name))
        *rule = (struct unwind_rule){.kind = UNWIND_LEAF, .cfa_offset = 8};
}

const struct runtime v8_runtime = {
    .name = "node",
    .title = "Node.js",
    .file_stems = {"node", "nodejs", "libnode"},
    .command = "node",
    .advice = "start Node.js under 'hotline record', or with --perf-prof --perf-basic-prof "
              "--interpreted-frames-native-stack",
    .parse_name = v8_parse_name,
    .find_script = v8_find_script,
    .frame_pointers = FRAME_POINTERS_KEPT,
    .correct_rule = correct_rule,
};
