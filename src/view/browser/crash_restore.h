/* Puts the terminal back when the program dies of a fault or runs out of memory. */
#pragma once

#include <termios.h>

/* While enabled, such an end first writes `sequence` to standard output and sets `modes`. */
void crash_restore_enable(const struct termios *modes, const char *sequence);
void crash_restore_disable(void);
