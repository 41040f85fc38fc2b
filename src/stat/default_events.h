/* The events that `stat` counts without -e, and those that each -d adds. */
#pragma once

#include "events/syntax/event_list.h"

bool default_events_add(struct event_list *events, bool whole_cpus, struct error *error);
bool detailed_events_add(struct event_list *events, unsigned level, struct error *error);
