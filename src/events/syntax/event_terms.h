/* What follows an event's name: terms between slashes, and modifier letters. */
#pragma once

#include "events/syntax/event_list.h"

/* Applies "term=value,..." to the list's last event. `*renamed` is set by a name= term. */
bool event_apply_terms(struct event_list *list, const char *terms, bool *renamed,
                       struct error *error);

#define EVENT_MODIFIERS "ukhIGHpPSDWe"

/* Modifiers add up: an event with :u in a group with :k counts both. */
bool event_apply_modifiers(struct event *event, const char *modifiers, struct error *error);

/* The length of `text` up to the first of `stops` that is not inside single quotes. */
size_t span_unquoted(const char *text, const char *stops);
