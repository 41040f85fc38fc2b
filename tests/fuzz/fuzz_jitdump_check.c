/* `hotline jitdump` on arbitrary bytes. */
#include "view/jitdump_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jitdump_file file = {.contents = {.data = data, .size = size}};
    CLEANUP(out_deinit) struct out out = {0};
    CLEANUP(jit_findings_deinit) struct jit_findings findings = {0};
    jit_check(file.contents, &findings);
    view_jitdump_findings(&findings, &out);
    if (jit_header_decode(file.contents, &file.header) == JIT_OK) {
        view_jitdump_info(&file, true, &out);
        view_jitdump_list(&file, true, &out);
    }
    return 0;
}
