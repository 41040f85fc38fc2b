/* Merges PHP's frames into the native stack. */
#pragma once

#include "runtime/reader/frame_reader.h"

void php_splice(struct runtime_process *process, const struct splice_input *input,
                struct stack *mixed);
