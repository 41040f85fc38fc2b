/*
 * Merges a snapshot into the native stack. Each native frame of rb_vm_exec runs a group of Ruby's
 * frames, which goes right outside it, as runtime/reader/interpreter.h describes. But two kinds of
 * frames have a truer place further in: those that generated code runs replace that code's frame,
 * and a C method that another one has called goes between their native frames.
 */
#pragma once

#include "runtime/reader/frame_reader.h"

void ruby_splice(struct runtime_process *process, const struct splice_input *input,
                 struct stack *mixed);
