#include "jit/dump/check.h"

#include "base/out.h"
#include "base/range_history.h"
#include "jit/dump/lines.h"
#include "jit/dump/scanner.h"
#include "unwind/cfi/cfi.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* Offsets of records are kept in maps and fields; none is 0, where the header is. */
struct checker {
    struct bytes dump;
    struct jit_header header;
    struct jit_findings *findings;
    struct map finding_by_format; /* of warnings */
    uint32_t bias;
    bool bias_reported;
    struct jit_lines lines;
    struct map load_by_index, load_by_address;
    struct map lines_by_address, inlines_by_address; /* that wait for their load */
    struct range_history code;
    uint64_t last_lines, last_unwinding; /* since the last load: what perf gives to the next */
    uint64_t end_for_perf;
};

const char *jit_record_name(uint32_t id)
{
    static const char *const standard[] = {"LOAD", "MOVE", "DEBUG_INFO", "CLOSE", "UNWINDING_INFO"};
    static const char *const ours[] = {"INLINE_INFO", "UNLOAD", "NOTE"};
    if (id < ARRAY_SIZE(standard))
        return standard[id];
    return id - JIT_INLINE_INFO < ARRAY_SIZE(ours) ? ours[id - JIT_INLINE_INFO] : NULL;
}

void jit_findings_deinit(struct jit_findings *findings)
{
    vec_for_each (finding, findings) {
        free(finding->record);
        free(finding->text);
    }
    vec_deinit(findings);
}

static enum jit_status decode_at(const struct checker *checker, uint64_t offset,
                                 struct jit_record *record)
{
    struct bytes rest = {.data = checker->dump.data + offset, .size = checker->dump.size - offset};
    return jit_record_decode(rest, checker->header.swap, record);
}

static struct jit_record record_at(const struct checker *checker, uint64_t offset)
{
    struct jit_record record = {0};
    decode_at(checker, offset, &record);
    return record;
}

enum { SHOWN_NAME = 200 };

static char *describe_record(const struct checker *checker, uint64_t offset)
{
    if (!offset)
        return xstrdup("header");
    struct jit_record record;
    enum jit_status status = decode_at(checker, offset, &record);
    if (checker->dump.size - offset < sizeof record.id)
        return xstrdup("record");
    const char *kind = jit_record_name(record.id);
    if (!kind)
        return xasprintf("record with id %#x", record.id);
    if (status == JIT_OK && record.id == JIT_LOAD)
        return xasprintf("LOAD of '%.*s'", SHOWN_NAME, record.load.name);
    return xstrdup(kind);
}

PRINTF_LIKE(4)
static void add_finding(struct checker *checker, bool is_error, uint64_t offset, const char *format,
                        ...)
{
    if (!is_error) {
        bool first;
        uint64_t *index = map_insert(&checker->finding_by_format, (uintptr_t)format, &first);
        if (!first) {
            checker->findings->items[*index].repeats++;
            return;
        }
        *index = checker->findings->count;
    }
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vec_push(checker->findings, (struct jit_finding){.offset = offset,
                                                     .is_error = is_error,
                                                     .record = describe_record(checker, offset),
                                                     .text = xstrdup(text)});
}

#define add_error(checker, ...) add_finding(checker, true, __VA_ARGS__)
#define add_warning(checker, ...) add_finding(checker, false, __VA_ARGS__)

static bool check_header(struct checker *checker)
{
    const struct jit_header *header = &checker->header;
    enum jit_status status = jit_header_decode(checker->dump, &checker->header);
    if (status == JIT_END)
        add_error(checker, 0, "the file is empty");
    else if (status == JIT_CUT)
        add_error(checker, 0, "cut short: the file ends after %zu bytes", checker->dump.size);
    else if (status != JIT_OK)
        add_error(checker, 0, "not a jitdump: wrong magic number, or a header size below 40");
    if (status != JIT_OK)
        return false;
    if (header->version != 1)
        add_error(checker, 0, "version %u; perf accepts only 1", header->version);
    if (header->size != JIT_HEADER_SIZE)
        add_error(checker, 0, "its size is %u; most versions of perf misread any but 40",
                  header->size);
    if (header->flags & ~(uint64_t)JIT_FLAG_TSC)
        add_error(checker, 0, "unknown flags in %#" PRIx64 ", for which perf rejects the file",
                  header->flags);
    return true;
}

static bool is_framed(enum jit_status status)
{
    return status == JIT_OK || status == JIT_MALFORMED;
}

/* The bias is a trait of the whole dump, so it takes a pass of its own. */
static uint32_t find_bias(const struct checker *checker)
{
    CLEANUP(jit_line_evidence_deinit)
    struct jit_line_evidence evidence = {.producer_adds_bias =
                                             checker->header.padding == JIT_V8_PADDING};
    CLEANUP(map_deinit) struct map reaches = {0};
    struct jit_record record;
    enum jit_status status;
    for (uint64_t at = checker->header.size; is_framed(status = decode_at(checker, at, &record));
         at += record.size) {
        if (status == JIT_OK && record.id == JIT_DEBUG_INFO) {
            *map_insert(&reaches, record.debug_info.address, NULL) =
                jit_line_evidence_add_table(&evidence, &record.debug_info);
        } else if (status == JIT_OK && record.id == JIT_LOAD) {
            uint64_t *reach = map_insert(&reaches, record.load.address, NULL);
            jit_line_evidence_add_load(&evidence, &record.load, *reach);
            *reach = 0;
        }
    }
    return jit_line_evidence_bias(&evidence);
}

static void check_line_addresses(struct checker *checker, uint64_t at, const struct jit_load *load)
{
    const struct jit_line *first_outside = NULL, *last = vec_last(&checker->lines);
    size_t outside = 0;
    bool sorted = true;
    vec_for_each (line, &checker->lines) {
        if (line->address - checker->bias - load->address > load->size && !outside++)
            first_outside = line;
        sorted &= line == last || line->address <= line[1].address;
    }
    if (checker->bias && !checker->bias_reported)
        add_error(checker, at,
                  "line addresses are biased by 0x40, here and in the whole file, so perf shows "
                  "them too late or outside their function; write each instruction's own address");
    checker->bias_reported = true;
    if (first_outside)
        add_error(checker, at,
                  "%zu of %zu lines lie outside their function '%.*s' (%#" PRIx64 " to %#" PRIx64
                  "); the first is line %u at %#" PRIx64,
                  outside, checker->lines.count, SHOWN_NAME, load->name, load->address,
                  load->address + load->size, first_outside->line, first_outside->address);
    else if (!sorted)
        add_warning(checker, at, "the lines are not sorted by address");
    else if (!checker->bias && last->address - load->address < load->size)
        add_warning(checker, at, "perf drops the last line; add an entry at the end of the code");
}

static void check_lines(struct checker *checker, uint64_t at, const struct jit_load *load)
{
    struct jit_debug_info info = record_at(checker, at).debug_info;
    enum jit_lines_status status = jit_lines_decode(&info, &checker->lines);
    if (status == JIT_LINES_DAMAGED)
        add_error(checker, at, "its %" PRIu64 " entries do not fit in the record", info.count);
    else if (status == JIT_LINES_RECOVERED)
        add_error(checker, at, "file names hold junk with NULs, at which perf loses step");
    if (checker->lines.count)
        check_line_addresses(checker, at, load);
}

/* Gives the offset of the record that waits for a load at `address`, or 0. */
static uint64_t take_waiting(struct map *waiting, uint64_t address)
{
    const uint64_t *found = map_find(waiting, address);
    uint64_t offset = found ? *found : 0;
    if (found)
        map_remove(waiting, address);
    return offset;
}

static void report_unpaired(struct checker *checker, uint64_t at, uint64_t address)
{
    const uint64_t *load = map_find(&checker->load_by_address, address);
    if (load)
        add_error(checker, at,
                  "no LOAD at %#" PRIx64 " follows; in the order that perf needs, it comes before "
                  "the LOAD at offset %" PRIu64,
                  address, *load);
    else
        add_error(checker, at, "debug info with no load: no LOAD at %#" PRIx64 " follows", address);
}

static void add_waiting(struct checker *checker, struct map *waiting, uint64_t at, uint64_t address)
{
    uint64_t *slot = map_insert(waiting, address, NULL);
    if (*slot)
        add_error(checker, *slot,
                  "debug info with no load: the record at offset %" PRIu64 " replaces it", at);
    *slot = at;
}

/* perf gives a load the last DEBUG_INFO before it, whatever address that names. */
static void pair_lines(struct checker *checker, uint64_t at, const struct jit_load *load)
{
    uint64_t own = take_waiting(&checker->lines_by_address, load->address);
    if (checker->last_lines && checker->last_lines != own)
        add_error(checker, checker->last_lines,
                  "wrong order: it is for %#" PRIx64 ", but perf gives its lines to the next LOAD, "
                  "of '%.*s' at %#" PRIx64,
                  record_at(checker, checker->last_lines).debug_info.address, SHOWN_NAME,
                  load->name, load->address);
    else if (own != checker->last_lines)
        add_error(checker, at,
                  "wrong order: perf gives it no lines, since another LOAD lies between it and its "
                  "DEBUG_INFO at offset %" PRIu64,
                  own);
    if (own)
        check_lines(checker, own, load);
    checker->last_lines = 0;
}

/* How many bytes from the function's start are covered without a gap. */
static uint64_t covered_size(const struct cfi_source *source, const struct jit_load *load)
{
    struct cfi_table *table = cfi_table_create(source);
    uint64_t at = load->address, start, end;
    while (at - load->address < load->size && cfi_table_find_range(table, at, &start, &end) &&
           end > at)
        at = end;
    cfi_table_destroy(table);
    return at - load->address;
}

static void check_coverage(struct checker *checker, uint64_t at, const struct jit_unwind_data *data,
                           const struct jit_load *load)
{
    enum { MAX_CODE_PADDING = 3 };
    struct cfi_source source = {.frames = data->frames, .frames_address = data->frames_address};
    uint64_t covered = covered_size(&source, load);
    if (load->size && (!covered || covered + MAX_CODE_PADDING < load->size)) {
        add_error(checker, at,
                  "the unwind data does not cover the code of '%.*s': no FDE holds %#" PRIx64
                  ", byte %" PRIu64 " of %" PRIu64 "%s",
                  SHOWN_NAME, load->name, load->address + covered, covered, load->size,
                  covered ? "" : "; .eh_frame counts as lying after the code, aligned to 8");
        return;
    }
    source.header = data->header;
    source.header_address = data->header_address;
    if (!data->header_first && covered_size(&source, load) < covered)
        add_error(checker, at, "the table in .eh_frame_hdr does not lead to the FDE of '%.*s'",
                  SHOWN_NAME, load->name);
}

/* perf maps the unwind data after the code, over whatever is there. */
static void check_mapped_tail(struct checker *checker, uint64_t at, const struct jit_load *load,
                              uint64_t mapped_size)
{
    uint64_t end = load->address + load->size;
    uint64_t last = load->address + ALIGN_UP(load->size, 8) + mapped_size - 1;
    const struct range_entry *hidden = range_history_find(&checker->code, last, at).current;
    if (!hidden)
        hidden = range_history_find(&checker->code, end, at).current;
    if (hidden && hidden->start >= end)
        add_warning(checker, at,
                    "in perf, its mapped_size hides the start of the earlier function at %#" PRIx64
                    "; leave that much room after the code",
                    hidden->start);
}

static void check_unwinding(struct checker *checker, uint64_t at, const struct jit_load *load)
{
    struct jit_unwinding_info info = record_at(checker, at).unwinding_info;
    struct jit_unwind_data data =
        jit_unwind_data_split(&info, checker->header.swap, load->address, load->size);
    if (!data.frames.size)
        return;
    if (data.header_first)
        add_error(checker, at, "wrong order: .eh_frame_hdr comes first, but perf expects it last");
    if (!info.header_size)
        add_error(checker, at, "it has no .eh_frame_hdr, so perf reuses it for every later LOAD");
    if (info.mapped_size < info.data.size)
        add_warning(checker, at, "mapped_size is less than the data, which perf then cannot read");
    else
        check_mapped_tail(checker, at, load, info.mapped_size);
    if (!checker->header.swap)
        check_coverage(checker, at, &data, load);
}

static void check_code(struct checker *checker, uint64_t at, const struct jit_load *load)
{
    if (load->address + load->size < load->address)
        add_error(checker, at, "the code runs past the end of the address space");
    else if (load->tail.size < load->size)
        add_error(checker, at, "code_size is %" PRIu64 ", but only %zu bytes follow the name",
                  load->size, load->tail.size);
    else if (!load->size)
        add_warning(checker, at, "code_size is 0");
    else if (load->tail.size > load->size)
        add_error(checker, at,
                  "%" PRIu64 " bytes of padding: perf takes the code from the record's end, and "
                  "other readers from after the name",
                  load->tail.size - load->size);
}

static void check_load(struct checker *checker, uint64_t at, const struct jit_record *record)
{
    /* No machine has been up for 30 years, but the epoch is further back. */
    const uint64_t longest_uptime = UINT64_C(30) * 365 * 24 * 3600 * NS_PER_SECOND;
    const struct jit_load *load = &record->load;
    check_code(checker, at, load);
    if (!*load->name)
        add_warning(checker, at, "the name is empty");
    if (load->pid != checker->header.pid)
        add_warning(checker, at, "its pid is %u, but the header's is %u", load->pid,
                    checker->header.pid);
    if (!(checker->header.flags & JIT_FLAG_TSC) && record->time > longest_uptime)
        add_error(checker, at, "its timestamp is of the wall clock, not of CLOCK_MONOTONIC");

    uint64_t *namesake = map_insert(&checker->load_by_index, load->index, NULL);
    if (*namesake)
        add_error(checker, at,
                  "code_index %" PRIu64 " is also that of the LOAD at offset %" PRIu64
                  ", whose file perf overwrites",
                  load->index, *namesake);
    *namesake = at;

    pair_lines(checker, at, load);
    take_waiting(&checker->inlines_by_address, load->address);
    if (checker->last_unwinding)
        check_unwinding(checker, checker->last_unwinding, load);
    checker->last_unwinding = 0;
    *map_insert(&checker->load_by_address, load->address, NULL) = at;
    if (load->code.size && load->address + load->size > load->address)
        range_history_add(
            &checker->code,
            &(struct range_entry){.start = load->address, .size = load->size, .time = at});
}

static void check_move(struct checker *checker, uint64_t at, const struct jit_move *move)
{
    const uint64_t *load = map_find(&checker->load_by_index, move->index);
    if (!load)
        add_error(checker, at, "no earlier LOAD has code_index %" PRIu64, move->index);
    else if (record_at(checker, *load).load.size != move->size)
        add_error(checker, at, "code_size differs from that of its LOAD at offset %" PRIu64, *load);
}

static void check_inlines(struct checker *checker, uint64_t at, const struct jit_inline_info *info)
{
    CLEANUP(jit_line_table_deinit) struct jit_line_table table = {0};
    if (!jit_line_table_from_inline_info(&table, info))
        add_error(checker, at, "a frame or range refers to a string or frame that is not there");
    add_waiting(checker, &checker->inlines_by_address, at, info->address);
}

static void check_record(struct checker *checker, uint64_t at, const struct jit_record *record)
{
    if (!jit_record_name(record->id))
        add_warning(checker, at, "unknown id; perf skips each such record with a warning");
    else if (record->id >= JIT_INLINE_INFO)
        add_warning(checker, at, "a Hotline extension; perf skips each with a warning");
    if (record->size > JIT_MAX_RECORD)
        add_warning(checker, at, "Hotline takes a record of over %d MB for damage",
                    JIT_MAX_RECORD >> 20);

    switch (record->id) {
    case JIT_LOAD:
        check_load(checker, at, record);
        break;
    case JIT_MOVE:
        check_move(checker, at, &record->move);
        break;
    case JIT_DEBUG_INFO:
        add_waiting(checker, &checker->lines_by_address, at, record->debug_info.address);
        checker->last_lines = at;
        break;
    case JIT_UNWINDING_INFO:
        if (checker->last_unwinding)
            add_error(checker, checker->last_unwinding,
                      "wrong order: the record at offset %" PRIu64 " replaces it before any LOAD",
                      at);
        checker->last_unwinding = at;
        break;
    case JIT_INLINE_INFO:
        check_inlines(checker, at, &record->inline_info);
        break;
    default:
        break;
    }
}

static void check_unpaired(struct checker *checker)
{
    struct map_slot pair;
    for (size_t i = 0; map_next(&checker->lines_by_address, &i, &pair);)
        report_unpaired(checker, pair.value, pair.key);
    for (size_t i = 0; map_next(&checker->inlines_by_address, &i, &pair);)
        report_unpaired(checker, pair.value, pair.key);
    if (checker->last_unwinding)
        add_error(checker, checker->last_unwinding, "unwind data with no LOAD after it");
}

static void check_records(struct checker *checker)
{
    struct jit_record record;
    enum jit_status status;
    uint64_t at = checker->header.size;
    for (; is_framed(status = decode_at(checker, at, &record)); at += record.size) {
        if (at == checker->end_for_perf)
            add_error(checker, at,
                      "wrong order: perf stops at the CLOSE or empty record before this one");
        if (record.size == JIT_PREFIX_SIZE && !checker->end_for_perf)
            checker->end_for_perf = at + record.size;
        if (status == JIT_OK)
            check_record(checker, at, &record);
        else
            add_error(checker, at, "its fields do not fit in its %u bytes", record.size);
    }
    uint64_t left = checker->dump.size - at;
    if (status == JIT_UNFRAMED)
        add_error(checker, at, "its size is %u, less than the prefix; the rest cannot be read",
                  record.size);
    else if (status == JIT_CUT && left < JIT_PREFIX_SIZE)
        add_error(checker, at, "cut short: the file ends %" PRIu64 " bytes into the prefix", left);
    else if (status == JIT_CUT)
        add_error(checker, at, "cut short: the file ends after %" PRIu64 " of its %u bytes", left,
                  record.size);
    check_unpaired(checker);
}

static int compare_findings(const void *first, const void *second)
{
    const struct jit_finding *a = first, *b = second;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : strcmp(a->text, b->text);
}

void jit_check(struct bytes dump, struct jit_findings *findings)
{
    struct checker checker = {.dump = dump, .findings = findings};
    if (check_header(&checker)) {
        checker.bias = find_bias(&checker);
        check_records(&checker);
    }
    vec_sort(findings, compare_findings);
    map_deinit(&checker.finding_by_format);
    map_deinit(&checker.load_by_index);
    map_deinit(&checker.load_by_address);
    map_deinit(&checker.lines_by_address);
    map_deinit(&checker.inlines_by_address);
    range_history_deinit(&checker.code);
    vec_deinit(&checker.lines);
}
