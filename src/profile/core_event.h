/* The names of events that count on one kind of core of a hybrid CPU, such as cpu_atom/cycles/u. */
#pragma once

#include "base/util.h"

/* The length of the PMU's name at the start of `name`; 0 if it is no such event, or is NULL. */
size_t core_event_pmu_length(const char *name);

/* What the event is called on all cores together, such as cycles:u. The caller frees it. */
char *core_event_common_name(const char *name);
