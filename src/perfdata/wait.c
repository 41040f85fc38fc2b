#include "perfdata/wait.h"

#include "base/cursor.h"

const char *thread_state_name(enum thread_state state)
{
    static const char *const NAMES[THREAD_STATE_COUNT] = {"running", "runnable", "sleeping",
                                                          "disk"};
    return NAMES[state];
}

void wait_details_encode(const struct wait_details *details, struct out *raw)
{
    const struct waker *waker = &details->waker;
    out_u16(raw, (uint16_t)details->state);
    out_u16(raw, (uint16_t)waker->kind);
    if (waker->kind != WAKER_THREAD)
        return;
    out_u32(raw, waker->pid);
    out_u32(raw, waker->tid);
    out_u64(raw, waker->time);
    out_cstring(raw, waker->name);
}

bool wait_details_decode(struct bytes raw, struct wait_details *details)
{
    struct cursor cursor = cursor_make(raw.data, raw.size, false);
    uint16_t state = cursor_u16(&cursor), kind = cursor_u16(&cursor);
    if (state >= THREAD_STATE_COUNT || kind >= WAKER_KIND_COUNT)
        return false;
    *details = (struct wait_details){.state = state, .waker.kind = kind};
    if (kind == WAKER_THREAD) {
        details->waker.pid = cursor_u32(&cursor);
        details->waker.tid = cursor_u32(&cursor);
        details->waker.time = cursor_u64(&cursor);
        details->waker.name = cursor_string(&cursor);
    }
    return !cursor.failed;
}

bool wait_sample_unpack(struct perf_sample *sample, bool swap)
{
    struct cursor cursor = cursor_make(sample->raw.data, sample->raw.size, swap);
    sample->pid = cursor_u32(&cursor);
    sample->tid = cursor_u32(&cursor);
    sample->period = cursor_u64(&cursor);
    uint64_t size = cursor_u64(&cursor);
    const uint8_t *chain = cursor_take_array(&cursor, size, sizeof(uint64_t));
    if (cursor.failed)
        return false;
    sample->chain = (const unaligned_u64 *)chain;
    sample->chain_size = (uint32_t)size;
    /* The chain has only user frames, after their mark. */
    sample->ip = size > 1 ? perf_load_u64(chain + sizeof(uint64_t), swap) : 0;
    sample->cpumode = PERF_RECORD_MISC_USER;
    return true;
}
