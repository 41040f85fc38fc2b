/* Puts V8's functions in the place of the native frames that run them. */
#pragma once

#include "runtime/reader/frame_reader.h"

/* The snapshot is an array of `struct v8_frame`. Frames that it lacks are read now. */
void v8_splice(struct runtime_process *process, const struct splice_input *input,
               struct stack *mixed);
