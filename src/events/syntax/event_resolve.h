/* From the text of one event to the attrs that it stands for. */
#pragma once

#include "events/syntax/event_list.h"

/*
 * Appends the events of `text`, which has no braces and names one event: several come of a
 * wildcard, a family of PMUs or a hybrid CPU. After a mistake the caller drops what was appended.
 */
bool event_resolve(struct event_list *list, const char *text, struct error *error);

/* The length of the event at the start of `text`. */
size_t event_text_length(const char *text);
