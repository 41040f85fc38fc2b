/* Names the frames of a native stack that lie in a JVM's generated code. */
#pragma once

#include "runtime/jvm/hotspot/jvm.h"

/* Replaces each such frame with one of the runtime. The JVM is locked and has started. */
void hotspot_splice(struct jvm *jvm, const struct splice_input *input, struct stack *mixed);
