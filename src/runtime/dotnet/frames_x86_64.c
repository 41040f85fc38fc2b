#include "arch/x86_64/frames.h"
#include "arch/x86_64/patterns.h"
#include "runtime/dotnet/frames.h"

/* Whether only pops lie between `at` and a return or a tail call. They are added to `frame`. */
static bool pops_and_leaves(struct bytes code, size_t at, struct x86_64_pushed *frame)
{
    for (; at < code.size; at++) {
        at += code.data[at] == 0x41 && at + 1 < code.size && (code.data[at + 1] & 0xf8) == 0x58;
        if ((code.data[at] & 0xf8) != 0x58)
            break;
        frame->fp_pushed = code.data[at] == POP_RBP && (at == 0 || code.data[at - 1] != 0x41);
        frame->depth += 8;
    }
    bool is_tail_call =
        AT(code, at, "\xe9") || AT(code, at, "\xff\x25") || AT(code, at, "\x48\xff");
    return AT(code, at, "\xc3") || (frame->depth && is_tail_call);
}

static bool sets_rbp(struct bytes code, size_t at)
{
    return code_moves_rsp_to_rbp(code, at) || AT(code, at, "\x48\x8d\x6c\x24") ||
           AT(code, at, "\x48\x8d\xac\x24");
}

/* Only the epilogue, `add $N,%rsp` and pops, tells the size of the frame that was taken over. */
static bool find_inherited_frame(struct bytes code, size_t offset, struct x86_64_pushed *frame)
{
    size_t at = 0;
    while (at < offset && !sets_rbp(code, at))
        at++;
    if (at == offset)
        return false; /* rbp is still that frame's. */
    for (; at + 4 < code.size; at++) {
        const uint8_t *next = code.data + at;
        bool is_short = AT(code, at, "\x48\x83\xc4");
        if (!is_short && !(AT(code, at, "\x48\x81\xc4") && AT(code, at + 5, "\0\0")))
            continue;
        *frame = (struct x86_64_pushed){.depth = next[3] | (is_short ? 0 : (uint32_t)next[4] << 8)};
        if (pops_and_leaves(code, at + (is_short ? 4 : 7), frame) && frame->fp_pushed)
            return true;
    }
    return false;
}

/*
 * The frame of a method that the frame pointer does not lead out of: a small one that sets none,
 * or one entered in mid-loop, which takes over the frame of its slower version. False for others.
 */
static bool find_frame(struct bytes code, size_t offset, bool interrupted,
                       struct x86_64_pushed *frame)
{
    *frame = (struct x86_64_pushed){0};
    if (offset >= code.size || AT(code, 0, "\0\0"))
        return false;
    if (interrupted && pops_and_leaves(code, offset, frame))
        return true;
    if (AT(code, 0, "\x48\x8b\x45\x00\x50")) /* mov (%rbp),%rax; push %rax */
        return find_inherited_frame(code, offset, frame);

    *frame = (struct x86_64_pushed){0};
    size_t at = 0;
    while (at < offset && x86_64_step_prologue(code, &at, frame))
        continue;
    return at == offset || !frame->fp_pushed;
}

void dotnet_correct_rule(const struct generated_frame *frame, struct unwind_rule *rule)
{
    struct x86_64_pushed open;
    if (!frame->has_unwind_data &&
        find_frame(frame->code, frame->offset, frame->interrupted, &open))
        *rule = (struct unwind_rule){.kind = UNWIND_SP,
                                     .cfa_offset = (int32_t)open.depth + 8,
                                     .fp_saved = open.fp_pushed,
                                     .fp_offset = -16};
}
