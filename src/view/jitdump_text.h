/* What `hotline jitdump` prints. */
#pragma once

#include "base/out.h"
#include "jit/dump/check.h"

/* A dump whose header is valid. */
struct jitdump_file {
    struct bytes contents;
    struct jit_header header;
};

/* Both give the offset of the first record that is damaged, or 0. */
uint64_t view_jitdump_info(const struct jitdump_file *file, bool json, struct out *out);
uint64_t view_jitdump_list(const struct jitdump_file *file, bool with_lines, struct out *out);

void view_jitdump_findings(const struct jit_findings *findings, struct out *out);
