#include "view/jitdump_text.h"

#include "base/json.h"

#include <ctype.h>
#include <inttypes.h>

/* Steps through the records as they are framed, and notes the first damage. */
struct walk {
    const struct jitdump_file *file;
    uint64_t offset, damaged_at;
    struct jit_record record;
};

static bool walk_next(struct walk *walk)
{
    const struct jitdump_file *file = walk->file;
    enum jit_status status;
    do {
        walk->offset = walk->offset ? walk->offset + walk->record.size : file->header.size;
        struct bytes rest = {.data = file->contents.data + walk->offset,
                             .size = file->contents.size - walk->offset};
        status = jit_record_decode(rest, file->header.swap, &walk->record);
        if (status != JIT_OK && status != JIT_END && !walk->damaged_at)
            walk->damaged_at = walk->offset;
    } while (status == JIT_MALFORMED);
    return status == JIT_OK;
}

enum { STANDARD_KINDS = JIT_UNWINDING_INFO + 1, EXTENSION_KINDS = JIT_NOTE - JIT_INLINE_INFO + 1 };

struct summary {
    uint64_t standard[STANDARD_KINDS], extensions[EXTENSION_KINDS], unknown;
    uint64_t code_bytes;
    const char *first_name, *last_name; /* NULL without a load */
};

static void summary_add(struct summary *summary, const struct jit_record *record)
{
    if (!jit_record_name(record->id))
        summary->unknown++;
    else if (record->id < STANDARD_KINDS)
        summary->standard[record->id]++;
    else
        summary->extensions[record->id - JIT_INLINE_INFO]++;
    if (record->id == JIT_LOAD) {
        summary->code_bytes += record->load.size;
        summary->last_name = record->load.name;
        if (!summary->first_name)
            summary->first_name = record->load.name;
    }
}

static const char *clock_name(const struct jit_header *header)
{
    return header->flags & JIT_FLAG_TSC ? "tsc" : "monotonic";
}

static const char *byte_order(const struct jit_header *header)
{
    return header->swap == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) ? "big" : "little";
}

static void print_json_counts(struct json *json, uint32_t first_id, const uint64_t *counts,
                              size_t kinds)
{
    for (size_t i = 0; i < kinds; i++) {
        AUTO_FREE char *key = xstrdup(jit_record_name(first_id + i));
        for (char *letter = key; *letter; letter++)
            *letter = (char)tolower(*letter);
        json_unsigned(json, key, counts[i]);
    }
}

static void print_json(const struct jit_header *header, const struct summary *summary,
                       struct out *out)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_unsigned(&json, "schema", 1);
    json_unsigned(&json, "version", header->version);
    json_unsigned(&json, "pid", header->pid);
    json_begin_object(&json, "records");
    print_json_counts(&json, JIT_LOAD, summary->standard, STANDARD_KINDS);
    json_unsigned(&json, "unknown", summary->unknown);
    json_end_object(&json);
    json_unsigned(&json, "code_bytes", summary->code_bytes);
    json_begin_object(&json, "extensions");
    print_json_counts(&json, JIT_INLINE_INFO, summary->extensions, EXTENSION_KINDS);
    json_end_object(&json);
    json_unsigned(&json, "machine", header->machine);
    json_string(&json, "byte_order", byte_order(header));
    json_string(&json, "clock", clock_name(header));
    json_optional_string(&json, "first_name", summary->first_name);
    json_optional_string(&json, "last_name", summary->last_name);
    json_end_object(&json);
    json_finish(&json);
}

static void print_count(struct out *out, const char *label, uint64_t count)
{
    out_printf(out, "%-16s%" PRIu64 "\n", label, count);
}

static void print_text(const struct jit_header *header, const struct summary *summary,
                       struct out *out)
{
    print_count(out, "version", header->version);
    print_count(out, "pid", header->pid);
    out_printf(out, "%-16s%u, %s-endian\n", "ELF machine", header->machine, byte_order(header));
    out_printf(out, "%-16s%s\n", "clock", clock_name(header));
    for (uint32_t i = 0; i < STANDARD_KINDS; i++)
        print_count(out, jit_record_name(i), summary->standard[i]);
    for (uint32_t i = 0; i < EXTENSION_KINDS; i++) {
        if (summary->extensions[i])
            print_count(out, jit_record_name(JIT_INLINE_INFO + i), summary->extensions[i]);
    }
    print_count(out, "unknown", summary->unknown);
    print_count(out, "code bytes", summary->code_bytes);
    if (summary->first_name) {
        out_printf(out, "%-16s", "first function");
        out_text(out, summary->first_name);
        out_printf(out, "\n%-16s", "last function");
        out_text(out, summary->last_name);
        out_char(out, '\n');
    }
}

uint64_t view_jitdump_info(const struct jitdump_file *file, bool json, struct out *out)
{
    struct summary summary = {0};
    struct walk walk = {file};
    while (walk_next(&walk))
        summary_add(&summary, &walk.record);
    (json ? print_json : print_text)(&file->header, &summary, out);
    return walk.damaged_at;
}

static void print_fields(const struct jit_record *record, struct out *out)
{
    switch (record->id) {
    case JIT_LOAD:
        out_printf(out, "%#" PRIx64 " size %" PRIu64 " index %" PRIu64 " ", record->load.address,
                   record->load.size, record->load.index);
        out_text(out, record->load.name);
        break;
    case JIT_MOVE:
        out_printf(out, "%#" PRIx64 " to %#" PRIx64 " size %" PRIu64 " index %" PRIu64,
                   record->move.old_address, record->move.new_address, record->move.size,
                   record->move.index);
        break;
    case JIT_DEBUG_INFO:
        out_printf(out, "%#" PRIx64 " entries %" PRIu64, record->debug_info.address,
                   record->debug_info.count);
        break;
    case JIT_UNWINDING_INFO:
        out_printf(out, "size %zu header %" PRIu64 " mapped %" PRIu64,
                   record->unwinding_info.data.size, record->unwinding_info.header_size,
                   record->unwinding_info.mapped_size);
        break;
    case JIT_INLINE_INFO:
        out_printf(out, "%#" PRIx64 " frames %u ranges %u", record->inline_info.address,
                   record->inline_info.frame_count, record->inline_info.range_count);
        break;
    case JIT_UNLOAD:
        out_printf(out, "%#" PRIx64 " size %" PRIu64, record->unload.address, record->unload.size);
        break;
    case JIT_NOTE:
        out_text(out, record->note);
        break;
    case JIT_CLOSE:
        out_char(out, '-');
        break;
    default:
        out_printf(out, "id %#x size %u", record->id, record->size);
    }
}

static void print_lines(const struct jit_debug_info *info, struct out *out)
{
    enum { DETAILS_COLUMN = 46 };
    AUTO_VEC struct jit_lines lines = {0};
    jit_lines_decode(info, &lines);
    vec_for_each (line, &lines) {
        out_repeat(out, ' ', DETAILS_COLUMN + 2);
        out_printf(out, "%#" PRIx64 " ", line->address);
        out_text(out, line->file ? line->file : "(damaged)");
        out_printf(out, ":%u\n", line->line);
    }
}

uint64_t view_jitdump_list(const struct jitdump_file *file, bool with_lines, struct out *out)
{
    out_printf(out, "%10s %19s %-14s %s\n", "Offset", "Timestamp", "Record", "Details");
    struct walk walk = {file};
    while (walk_next(&walk)) {
        const char *kind = jit_record_name(walk.record.id);
        out_printf(out, "%10" PRIu64 " %19" PRIu64 " %-14s ", walk.offset, walk.record.time,
                   kind ? kind : "unknown");
        print_fields(&walk.record, out);
        out_char(out, '\n');
        if (with_lines && walk.record.id == JIT_DEBUG_INFO)
            print_lines(&walk.record.debug_info, out);
    }
    return walk.damaged_at;
}

void view_jitdump_findings(const struct jit_findings *findings, struct out *out)
{
    vec_for_each (finding, findings) {
        out_printf(out, "offset %" PRIu64 ": ", finding->offset);
        out_text(out, finding->record);
        out_str(out, finding->is_error ? ": error: " : ": warning: ");
        out_text(out, finding->text);
        if (finding->repeats)
            out_printf(out, " (and %" PRIu64 " more like it)", finding->repeats);
        out_char(out, '\n');
    }
}
