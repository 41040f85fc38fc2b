/*
 * From Sapphire Rapids and Alder Lake on, Intel's CPUs give the data source of a sampled load only
 * while the event mem-loads-aux counts too. The kernel wants it earlier in the same group.
 */
#pragma once

#include "events/syntax/event_list.h"

/* Puts that event before each load event that lacks it, where the PMU has it. */
void mem_loads_add_auxiliaries(struct event_list *list);
