#include "view/script/line.h"

#include "arch/other_cpus.h"
#include "base/cursor.h"

#include <inttypes.h>

static void write_zero_padded(struct out *out, uint64_t value, size_t width)
{
    char *digits = out_reserve(out, width);
    for (size_t i = width; i-- > 0; value /= 10)
        digits[i] = (char)('0' + value % 10);
    out->size += width;
}

void script_write_id(struct out *out, uint32_t id, int width)
{
    if (width >= 0 && (int32_t)id >= 0)
        out_decimal(out, id, (size_t)width);
    else
        out_printf(out, "%*d", width, (int32_t)id);
}

static void write_misc(struct out *out, uint16_t misc)
{
    static const char modes[8][2] = {"", "K", "U", "H", "G", "g"};
    out_text_column(out, modes[misc & PERF_RECORD_MISC_CPUMODE_MASK], 6);
}

static void write_time(struct out *out, uint64_t time, bool nanoseconds)
{
    out_decimal(out, time / NS_PER_SECOND, 5);
    out_char(out, '.');
    if (nanoseconds)
        write_zero_padded(out, time % NS_PER_SECOND, 9);
    else
        write_zero_padded(out, time % NS_PER_SECOND / 1000, 6);
    out_str(out, ": ");
}

void script_write_start(struct out *out, const struct line_start *start, uint32_t fields,
                        bool nanoseconds)
{
    if (fields & FIELD_COMM) {
        if (start->pads_comm)
            out_repeat(out, ' ', 16 - strnlen(start->comm, 16));
        out_text(out, start->comm);
        out_char(out, ' ');
    }
    if (fields & FIELD_PID) {
        script_write_id(out, start->pid, 5);
        out_char(out, fields & FIELD_TID ? '/' : ' ');
    }
    if (fields & FIELD_TID) {
        script_write_id(out, start->tid, fields & FIELD_PID ? -5 : 5);
        out_char(out, ' ');
    }
    if (fields & FIELD_CPU && start->cpu < 1000) {
        out_char(out, '[');
        write_zero_padded(out, start->cpu, 3);
        out_str(out, "] ");
    } else if (fields & FIELD_CPU) {
        out_printf(out, "[%03d] ", (int32_t)start->cpu);
    }
    if (fields & FIELD_MISC)
        write_misc(out, start->misc);
    if (fields & FIELD_TIME)
        write_time(out, start->time, nanoseconds);
}

/* Writes the names of the set bits, joined by " or ". Bit 0 of each field means "not known". */
static bool write_alternatives(struct out *out, uint64_t bits, const char *const *names)
{
    size_t start = out->size;
    for (bits >>= 1; *names; bits >>= 1, names++)
        if (bits & 1 && **names)
            out_printf(out, "%s%s", out->size > start ? " or " : "", *names);
    return out->size > start;
}

static void write_outcome(struct out *out, uint64_t bits)
{
    out_str(out, bits & PERF_MEM_LVL_HIT ? " hit" : "");
    out_str(out, bits & PERF_MEM_LVL_MISS ? " miss" : "");
}

static void write_level(struct out *out, union perf_mem_data_src source)
{
    /* clang-format off */
    static const char *const by_bit[] = {
        "", "", "L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)",
        "Remote RAM (2 hops)", "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached",
        NULL,
    };
    static const char *const by_number[16] = {
        [1] = "L1", "L2", "L3", "L4", [9] = "CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM",
    };
    /* clang-format on */
    out_str(out, source.mem_remote ? "Remote " : "");
    if (by_number[source.mem_lvl_num])
        out_str(out, by_number[source.mem_lvl_num]);
    else if (!write_alternatives(out, source.mem_lvl, by_bit))
        out_str(out, "N/A");
    write_outcome(out, source.mem_lvl);
}

static void write_part(struct out *out, const char *label, uint64_t bits, const char *const *names)
{
    out_str(out, label);
    if (!write_alternatives(out, bits, names))
        out_str(out, "N/A");
}

static void write_data_source(struct out *out, uint64_t value)
{
    static const char *const operations[] = {"LOAD", "STORE", "PFETCH", "EXEC", NULL};
    static const char *const snoops[] = {"None", "Hit", "Miss", "HitM", NULL};
    static const char *const tlbs[] = {"", "", "L1", "L2", "Walker", "Fault", NULL};
    static const char *const blocks[] = {"Data", "Addr", NULL};
    union perf_mem_data_src source = {.val = value};
    out_hex(out, value, 16);
    write_part(out, " |OP ", source.mem_op, operations);
    out_str(out, "|LVL ");
    write_level(out, source);
    write_part(out, "|SNP ", source.mem_snoop, snoops);
    write_part(out, "|TLB ", source.mem_dtlb, tlbs);
    write_outcome(out, source.mem_dtlb);
    out_str(out, "|LCK ");
    out_str(out, source.mem_lock & PERF_MEM_LOCK_NA ? "N/A" : (source.mem_lock ? "Yes" : "No"));
    write_part(out, "|BLK  ", source.mem_blk, blocks);
}

static bool is_page_fault(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

void script_write_access(struct out *out, const struct perf_sample *sample,
                         const struct perf_event_attr *attr, uint32_t fields)
{
    if (fields & FIELD_ADDR) {
        out_hex(out, sample->addr, 16);
        /* perf names the address of a fault. We print placeholders, since parsers count columns. */
        out_str(out, is_page_fault(attr) && fields & FIELD_SYM ? " [unknown]" : "");
        out_str(out, is_page_fault(attr) && fields & FIELD_DSO ? " ([unknown])" : "");
    }
    if (fields & FIELD_DATA_SRC)
        write_data_source(out, sample->data_src);
    if (fields & FIELD_WEIGHT)
        out_decimal(out, sample->weight, 16);
    if (fields & FIELD_INS_LAT)
        out_decimal(out, sample->instruction_latency, 16);
}

static void write_registers(struct out *out, const struct perf_sample *sample,
                            const struct perf_info *info)
{
    uint64_t mask = info->events.items[sample->event].attr.sample_regs_user;
    out_printf(out, " ABI:%u ", sample->regs_abi);
    for (size_t index = 0; mask; mask &= mask - 1, index++) {
        size_t number = (size_t)__builtin_ctzll(mask);
        const char *name = arch_register_name(info->arch, (unsigned)number);
        if (name)
            out_printf(out, "%5s", name);
        else
            out_printf(out, "%*s%zu", number < 10 ? 4 : 3, "r", number);
        out_printf(out, ":0x%" PRIx64 " ", (uint64_t)sample->regs[index]);
    }
}

static void write_branches(struct out *out, struct bytes branches, bool swap)
{
    struct cursor entries = cursor_make(branches.data, branches.size, swap);
    while (cursor_left(&entries)) {
        uint64_t from = cursor_u64(&entries), to = cursor_u64(&entries);
        uint64_t flags = cursor_u64(&entries);
        uint64_t cycles = (swap ? flags >> 44 : flags >> 4) & 0xffff;
        if (swap) /* Bit fields start at the other end of the word. */
            flags = flags >> 63 | (flags >> 61 & 2) | (flags >> 59 & 4) | (flags >> 57 & 8);
        out_printf(out, " 0x%" PRIx64 "/0x%" PRIx64 "/%c/%c/%c/%" PRIu64 "/ ", from, to,
                   "-MPP"[flags & 3], flags & 4 ? 'X' : '-', flags & 8 ? 'A' : '-', cycles);
    }
}

static void write_page_size(struct out *out, uint64_t size)
{
    size_t unit = 0;
    for (; size >= 1024 && unit < 3; unit++)
        size /= 1024;
    if (size)
        out_printf(out, " %" PRIu64 "%c", size, "BKMG"[unit]);
    else
        out_str(out, " N/A");
}

void script_write_extras(struct out *out, const struct perf_sample *sample,
                         const struct perf_info *info, uint32_t fields)
{
    if (fields & FIELD_UREGS && sample->regs)
        write_registers(out, sample, info);
    if (fields & FIELD_BRSTACK)
        write_branches(out, sample->branches, info->events.swap);
    if (fields & FIELD_PHYS_ADDR)
        out_hex(out, sample->phys_addr, 16);
    if (fields & FIELD_DATA_PAGE_SIZE)
        write_page_size(out, sample->data_page_size);
    if (fields & FIELD_CODE_PAGE_SIZE)
        write_page_size(out, sample->code_page_size);
}
