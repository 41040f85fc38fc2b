/* Puts the terminal back when the program dies of a fault or runs out of memory. */
#pragma once

#include <termios.h>

/* Until disarmed, such an end first writes `sequence` to standard output and sets `modes`. */
void rescue_arm(const struct termios *modes, const char *sequence);
void rescue_disarm(void);
