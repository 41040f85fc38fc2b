/* What to ask for instead, when the kernel refuses an event. */
#pragma once

#include "events/syntax/event_list.h"

/*
 * `request`, for `event`, failed with errno `code`. Changes the event to something that has a
 * better chance, and marks it; false if there is nothing left to try. Keeps no descriptor open.
 */
bool event_fall_back(const struct event_list *list, struct event *event,
                     const struct open_request *request, int code);

/* Whether the errno says that the machine lacks the event, or cannot count it in this way. */
bool refusal_means_unsupported(int code);
