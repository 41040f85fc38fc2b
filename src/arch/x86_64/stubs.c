#include "arch/x86_64/stubs.h"

#include "arch/x86_64/patterns.h"
#include "base/cursor.h"

enum { SHORT_STUB = 8, LONG_STUB = 16, MAX_START_STUB = 64 };

#define PUSH_R11 "\x41\x53"
#define PUSH_SLOT "\xff\x35"

static bool accept(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    return cursor_left(code) >= size && memcmp(code->start + code->at, opcode, size) == 0 &&
           cursor_take(code, size);
}

static bool accept_slot_jump(struct cursor *code)
{
    return accept(code, "\xff\x25") || accept(code, "\xf2\xff\x25");
}

/* Without lazy binding and branch tracking, a stub is one jump and its padding. */
static bool is_short_stub(struct bytes section, size_t start)
{
    struct cursor code = cursor_make(section.data + start, section.size - start, false);
    return accept_slot_jump(&code) && cursor_take(&code, 4) &&
           (accept(&code, "\x66\x90") || accept(&code, "\x90") ||
            (accept(&code, "\xcc\xcc") && !accept(&code, "\xcc")));
}

bool x86_64_decode_plt_stub(struct bytes section, uint64_t address, size_t offset,
                            struct plt_stub *stub)
{
    size_t size = is_short_stub(section, offset - offset % SHORT_STUB) ? SHORT_STUB : LONG_STUB;
    size_t start = offset - offset % size;
    *stub = (struct plt_stub){.start = start, .size = size, .relocation = -1};
    /* A header may be longer than a stub. */
    struct cursor code = cursor_make(section.data + start, section.size - start, false);
    bool known = false;
    accept(&code, ENDBR64);
    while (code.at < size && cursor_left(&code)) {
        bool pushes = true;
        if (accept(&code, PUSH_R11)) {
            stub->is_header = true;
        } else if (accept(&code, PUSH_SLOT)) {
            cursor_take(&code, 4);
            /* Only mold's header pushes the index itself; other stubs have done so. */
            stub->pushed += stub->is_header ? 0 : 8;
            stub->is_header = true;
        } else if (accept(&code, "\x68")) { /* push $index */
            stub->relocation = cursor_u32(&code);
        } else if (accept(&code, "\x41\xbb")) { /* mov $index,%r11d */
            stub->relocation = cursor_u32(&code);
            pushes = false;
        } else if (accept_slot_jump(&code)) {
            int32_t distance = (int32_t)cursor_u32(&code);
            stub->slot = address + start + code.at + (uint64_t)(int64_t)distance;
            pushes = false;
        } else {
            break;
        }
        known = true;
        if (pushes && start + code.at <= offset)
            stub->pushed += 8;
    }
    return known && !code.failed;
}

bool x86_64_is_in_start(struct bytes entry_code, uint64_t offset)
{
    if (offset >= MIN(entry_code.size, (size_t)MAX_START_STUB))
        return false;
    struct cursor code = cursor_make(entry_code.data, entry_code.size, false);
    accept(&code, ENDBR64);
    /*
     * `_start` begins by clearing rbp, or in ld.so by passing rsp on. A prologue after that belongs
     * to the next function.
     */
    return (accept(&code, "\x31\xed") || accept(&code, "\x48\x31\xed") ||
            accept(&code, "\x48\x89\xe7")) &&
           !memmem(entry_code.data, MIN(entry_code.size, offset + 4), PUSH_AND_SET_RBP, 4);
}
