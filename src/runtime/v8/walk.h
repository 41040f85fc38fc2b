/*
 * Lists the frames of a sample that may be V8's, before its stack has been unwound. The list may
 * hold too much, since only frames that the unwinder finds as well are used.
 */
#pragma once

#include "runtime/v8/resolve.h"

struct v8_frames {
    VEC_MEMBERS(struct v8_frame);
};

enum v8_frame_kind {
    V8_FRAME_OF_BINARY, /* C++ code */
    V8_FRAME_OF_BUILTIN,
    V8_FRAME_OF_INTERPRETER,
    V8_FRAME_ELSEWHERE, /* generated code, or another library */
};

/* Takes no lock. */
enum v8_frame_kind v8_classify_frame(const struct v8_isolate *isolate,
                                     const struct sampled_thread *thread,
                                     const struct v8_frame *frame);

/* Whether the frame at `fp` starts with a context and a function, as far as the stack shows. */
bool v8_looks_like_javascript(const struct sampled_thread *thread, uint64_t fp);

/* These need the isolate's lock, and append innermost first. */
void v8_list_sampled_frames(const struct v8_isolate *isolate, const struct sampled_thread *thread,
                            struct v8_frames *frames);
void v8_list_callers(const struct v8_isolate *isolate, const struct sampled_thread *thread,
                     struct v8_frames *frames);
