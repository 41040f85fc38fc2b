/* Where each version of CPython keeps what we read. All offsets are in bytes, for 64-bit builds. */
#pragma once

#include "base/util.h"

enum { CPYTHON_OLDEST_MINOR = 8, CPYTHON_NEWEST_MINOR = 14 };

/* An offset that some versions lack is 0 in those. */
struct cpython_layout {
    uint32_t minor; /* 11 for Python 3.11 */

    /* _PyRuntimeState, PyInterpreterState and PyThreadState */
    uint32_t first_interpreter;
    uint32_t next_interpreter, first_thread;
    uint32_t next_thread, pthread, native_thread_id;
    uint32_t top_frame; /* In 3.11 and 3.12 it points to a _PyCFrame. */

    /* _PyCFrame, which each call of the interpreter's loop keeps on the C stack */
    uint32_t cframe_top_frame, cframe_previous;

    /* PyFrameObject, or from 3.11 _PyInterpreterFrame */
    uint32_t frame_caller, frame_code, frame_position;
    uint32_t frame_entry_mark;    /* `is_entry` in 3.11, and then `owner` */
    uint32_t frame_bytecode_copy; /* `tlbc_index` */
    uint32_t frame_size;          /* enough for all of the above */

    /* PyObject, PyVarObject and PyTypeObject */
    uint32_t object_type, object_length;
    uint32_t type_name, type_flags;

    /* PyCodeObject */
    uint32_t code_file, code_name, code_first_line, code_line_table;
    uint32_t code_version, code_bytecode, code_bytecode_copies;
    uint32_t code_size; /* enough for all of the above */

    /* PyBytesObject and PyASCIIObject */
    uint32_t bytes_data;
    uint32_t string_state, string_kind_shift, ascii_size;
};

/* For the versions before 3.13, which do not describe themselves. False for any other. */
bool cpython_layout_for_version(uint32_t minor, struct cpython_layout *layout);

/* The version in the _Py_DebugOffsets at the start of `runtime`, as in PY_VERSION_HEX; or 0. */
uint32_t cpython_debug_offsets_version(struct bytes runtime);

/* False if that table is of an unknown version, or makes no sense. */
bool cpython_layout_from_debug_offsets(struct bytes runtime, struct cpython_layout *layout);
