/* Code that linkers and start files write without symbols or unwind data. */
#pragma once

#include "base/util.h"

/* One entry of a procedure linkage table, as bfd, gold, lld or mold makes it. */
struct plt_stub {
    size_t start, size; /* within the section */
    bool is_header;     /* It enters the dynamic linker, and stands for no function. */
    uint64_t slot;      /* the address of the pointer that it jumps through, or 0 */
    int64_t relocation; /* the index into .rela.plt that it pushes, or -1 */
    uint32_t pushed;    /* bytes above the return address at the offset asked for */
};

/* Decodes the stub that holds `offset` of a section at `address`. False if it is no known form. */
bool plt_stub_decode(struct bytes section, uint64_t address, size_t offset, struct plt_stub *stub);

/* Whether `offset` in the code at a file's entry point is still in a C library's `_start`. */
bool start_stub_holds(struct bytes entry_code, uint64_t offset);
