/* From a recording straight to its page in a browser. */
#pragma once

#include "base/error.h"

/*
 * Writes RECORDING.html, for its owner alone, says where that is, and starts $BROWSER or xdg-open.
 * It is no failure if there is no browser.
 */
bool open_in_browser(const char *recording_path, struct error *error);
