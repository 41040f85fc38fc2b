#include "image/rules/binary_rules.h"

#include "image/elf/plt.h"
#include "image/rules/code_rules.h"
#include "unwind/cfi/cfi.h"

/* Without section headers, .eh_frame is found through the pointer in its header. */
static void locate_by_header(const struct elf_file *elf, struct cfi_source *source)
{
    enum { PC_RELATIVE_4_BYTES = 0x1b };
    struct cursor header = elf_cursor(elf, source->header);
    cursor_u8(&header);
    if (cursor_u8(&header) != PC_RELATIVE_4_BYTES)
        return;
    cursor_u16(&header);
    uint64_t field = source->header_address + header.at;
    source->frames_address = field + (uint64_t)(int64_t)(int32_t)cursor_u32(&header);
    source->frames = elf_bytes_at(elf, source->frames_address);
}

static struct cfi_table *load_eh_frame(const struct elf_file *elf)
{
    struct cfi_source source = {.arch = elf_arch(elf)};
    const struct elf_section *frames = elf_find_section(elf, ".eh_frame");
    const struct elf_section *header = elf_find_section(elf, ".eh_frame_hdr");
    const struct elf_segment *segment = elf_find_segment(elf, PT_GNU_EH_FRAME);
    /* The header in a file of `perf inject --jit` is the runtime's own, and often empty. */
    if (segment) {
        source.header_address = segment->address;
        source.header = header ? header->contents : elf_bytes_at(elf, segment->address);
    }
    if (frames) {
        source.frames = frames->contents;
        source.frames_address = frames->address;
    } else {
        locate_by_header(elf, &source);
    }
    return source.frames.size ? cfi_table_create(&source) : NULL;
}

static bool find_in_eh_frame(struct binary *binary, uint64_t address, struct unwind_rule *rule)
{
    struct frame_table *frames = &binary->eh_frame;
    if (once_begin(&frames->once)) {
        frames->table = load_eh_frame(binary->elf);
        once_end(&frames->once);
    }
    return frames->table && cfi_table_find_rule(frames->table, address, rule);
}

static bool find_in_debug_frame(struct binary *binary, uint64_t address, struct unwind_rule *rule)
{
    struct frame_table *frames = &binary->debug_frame;
    if (once_begin(&frames->once)) {
        const struct elf_file *elf = binary_file_with(binary, ".debug_frame");
        if (elf && section_data_load(&frames->data, elf, ".debug_frame"))
            frames->table = cfi_table_create(&(struct cfi_source){.arch = elf_arch(binary->elf),
                                                                  .frames = frames->data.bytes,
                                                                  .is_debug_frame = true});
        once_end(&frames->once);
    }
    return frames->table && cfi_table_find_rule(frames->table, address, rule);
}

static bool find_in_stubs(const struct elf_file *elf, uint64_t address, struct unwind_rule *rule)
{
    const struct arch *arch = elf_arch(elf);
    if (arch->linking.is_in_start(elf_bytes_at(elf, elf->entry), address - elf->entry)) {
        *rule = (struct unwind_rule){.kind = UNWIND_ROOT};
        return true;
    }
    const struct elf_section *plt = plt_section_at(elf, address);
    struct plt_stub stub;
    if (!plt ||
        !arch->linking.decode_plt_stub(plt->contents, plt->address, address - plt->address, &stub))
        return false;
    *rule = unwind_rule_from_frame(UNWIND_SP, &arch->frames.at_entry);
    rule->cfa_offset += (int32_t)stub.pushed;
    return true;
}

/*
 * musl has neither unwind data nor frame pointers, and is found in files that need no others.
 * Elsewhere, code without unwind data is mostly a runtime's, which moves the stack in ways of its
 * own but keeps a frame pointer.
 */
static bool may_hold_musl(const struct binary *binary)
{
    return !elf_find_segment(binary->elf, PT_INTERP) &&
           !elf_find_section(binary->elf, ".gnu.version_r") &&
           !str_starts_with(path_base_name(binary->path), "jitted-");
}

static bool find_in_code(struct binary *binary, uint64_t address, bool interrupted,
                         struct unwind_rule *rule)
{
    if (code_rule_from_return(binary->elf, address, interrupted, rule))
        return true;
    struct image_symbol function = {0};
    binary_find_symbols(binary, ELF_FUNCTIONS, &address, 1, &function);
    /*
     * In musl, a call whose result is passed straight on and that never returns is exit(main()), or
     * the same for a thread.
     */
    if (!function.raw_name && !interrupted &&
        elf_arch(binary->elf)->frames.passes_result_on(elf_bytes_at(binary->elf, address + 1))) {
        *rule = (struct unwind_rule){.kind = UNWIND_ROOT};
        return true;
    }
    /* The cold part of a function is entered by a jump, with the frame already made. */
    return function.raw_name && !strstr(function.raw_name, ".cold") &&
           code_rule_from_entry(binary->elf, function.start, address + !interrupted, rule);
}

struct unwind_rule binary_find_rule(struct binary *binary, const struct arch *arch,
                                    uint64_t address, bool interrupted)
{
    const struct elf_file *elf = binary->elf;
    struct unwind_rule rule = {.kind = UNWIND_NONE};
    if (elf_arch(elf) != arch)
        return rule;
    const struct go_table *go = binary_go_table(binary);
    if ((go && go_table_find_rule(go, address, interrupted, &rule)) ||
        find_in_eh_frame(binary, address, &rule) || find_in_debug_frame(binary, address, &rule) ||
        find_in_stubs(elf, address, &rule) ||
        (may_hold_musl(binary) && find_in_code(binary, address, interrupted, &rule)))
        return rule;
    const struct elf_segment *segment = elf_segment_at_address(elf, address);
    struct bytes code = segment ? elf_bytes_at(elf, segment->address) : (struct bytes){0};
    if (!code.size)
        return (struct unwind_rule){.kind = UNWIND_NONE};
    return unwind_rule_for_unknown_function(arch, code, address - segment->address, interrupted);
}
