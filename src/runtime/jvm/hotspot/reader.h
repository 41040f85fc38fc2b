/*
 * Reads the frames of HotSpot, JDK 8 to 25, from outside. They are all on the native stack and
 * point at things that do not move, so nothing has to be captured at the moment of a sample.
 */
#pragma once

#include "runtime/reader/frame_reader.h"

extern const struct frame_reader hotspot_reader;
