/* What reading generated code needs to know about this CPU. */
#pragma once

#include "base/util.h"

/* The counter that a jitdump may use for its times; 0 on a CPU for which we know none. */
uint64_t arch_read_counter(void);
