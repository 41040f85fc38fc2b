/* For a command whose memory matters more than the page faults that heap_keep_freed spares. */
#pragma once

/* From now on a large block has pages of its own, which go back to the system when it is freed. */
void heap_release_large_blocks(void);
