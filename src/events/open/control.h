/* --control: another program switches the events on and off, through a FIFO or a descriptor. */
#pragma once

#include "base/error.h"

enum control_command {
    CONTROL_NONE, /* nothing more for now */
    CONTROL_ENABLE,
    CONTROL_DISABLE,
    CONTROL_STOP,
    CONTROL_PING, /* only wants an acknowledgement; unknown commands count as this */
};

/* A zeroed one is closed. */
struct control {
    bool is_open;
    int fd, ack_fd; /* or -1 */
    bool owns_fds;
    char pending[256];
    size_t pending_size;
};

/* Takes "fifo:CTL[,ACK]" or "fd:CTL[,ACK]". NULL leaves it closed. */
bool control_init(struct control *control, const char *text, struct error *error);
void control_deinit(struct control *control);

/* What to poll for POLLIN, or -1. It becomes -1 when the other end closes. */
static inline int control_fd(const struct control *control)
{
    return control->is_open ? control->fd : -1;
}

/* Never blocks. Call it until it gives CONTROL_NONE, and acknowledge each command when done. */
enum control_command control_next(struct control *control);
void control_acknowledge(struct control *control);

/* Parses -D: milliseconds, or -1 for "until --control enables". An option_handler on an int64_t. */
bool control_parse_delay(void *delay_ms, const char *text, struct error *error);
