/* What `list` prints. */
#pragma once

#include "base/out.h"
#include "events/syntax/event_catalog.h"

void catalog_write_text(struct out *out, const struct event_catalog *catalog, bool descriptions);
/* An array of objects, with the keys of `perf list --json`. */
void catalog_write_json(struct out *out, const struct event_catalog *catalog);
void catalog_write_names(struct out *out, const struct event_catalog *catalog);
