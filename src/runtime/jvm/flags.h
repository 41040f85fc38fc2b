/* Finds out whether a running JVM has attaching switched off. */
#pragma once

#include "os/process.h"

bool jvm_flags_forbid_attach(const struct live_process *jvm);
