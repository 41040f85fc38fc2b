/* From the text of one event to the attrs that it stands for. */
#pragma once

#include "events/syntax/event_list.h"

/*
 * Appends the events of `text`, which is one name without braces. A wildcard, a family of PMUs or a
 * hybrid CPU turns it into several events. On failure the caller drops what was appended.
 */
bool event_resolve(struct event_list *list, const char *text, struct error *error);

/* The length of the event at the start of `text`. */
size_t event_text_length(const char *text);
