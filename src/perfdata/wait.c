#include "perfdata/wait.h"

#include "base/cursor.h"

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
