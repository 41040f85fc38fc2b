/* The numbers of the format, for the writer and for Hotline's reader. See docs/jitdump.md. */
#pragma once

enum {
    JITDUMP_ID_INLINE_INFO = 0x484C0001,
    JITDUMP_ID_UNLOAD = 0x484C0002,
    JITDUMP_ID_NOTE = 0x484C0003,
};
