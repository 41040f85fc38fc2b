/*
 * The samples of `record --alloc`. Their periods are bytes, and their raw data is the name of a
 * Java class, or else empty, and a NUL.
 */
#pragma once

#define ALLOC_EVENT_NAME "alloc-bytes"
#define LIVE_EVENT_NAME "live-bytes"
