/*
 * Which events of the recordings become one event of a profile. Those of several recordings are
 * merged by name. Within a recording, only the events that a hybrid CPU has for each kind of core
 * are merged, since threads move between the cores: cpu_core/cycles/u and cpu_atom/cycles/u become
 * cycles:u.
 */
#pragma once

#include "profile/profile.h"

/* Adds the events that are new, and gives the profile's id for each of `events`. Free that. */
uint32_t *profile_add_events(struct profile *profile, const struct perf_events *events);
