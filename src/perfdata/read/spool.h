/* Bytes that can be read only once, kept in memory while few and else in an unlinked file. */
#pragma once

#include "base/out.h"

/* Memory that is either allocated or mapped. */
struct block {
    struct bytes bytes;
    bool mapped;
};

void block_deinit(struct block *block);

/* A spool is a `struct out` that starts zeroed. Call this now and then while adding to it. */
bool spool_spill(struct out *spool, struct error *error);

/* Hands over all that was added, and leaves the spool empty. */
bool spool_finish(struct out *spool, struct block *block, struct error *error);
