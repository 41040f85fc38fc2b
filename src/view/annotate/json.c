#include "view/annotate/annotate.h"

#include "view/report/report.h"

#include <inttypes.h>

/* Nothing is written for NULL. */
static void write_string_member(const char *key, const char *text, struct out *out)
{
    if (!text)
        return;
    out_printf(out, ", \"%s\": ", key);
    out_json(out, text);
}

static void write_cost(uint64_t samples, uint64_t period, struct out *out)
{
    out_printf(out, "\"samples\": %" PRIu64 ", \"period\": %" PRIu64, samples, period);
}

static void begin_item(size_t index, struct out *out)
{
    out_str(out, index ? ",\n{" : "\n{");
}

static void begin_document(const struct profile *profile, uint32_t id, struct out *out)
{
    const struct profile_event *event = &profile->events.items[id];
    out_str(out, "{\"schema\": 1");
    write_string_member("event", event->name, out);
    out_str(out, ", ");
    write_cost(event->samples, event->period, out);
}

static void end_document(const struct profile *profile, struct out *out)
{
    out_str(out, ",\n");
    view_json_quality(profile, out);
    out_str(out, "}\n");
}

static void write_inlined(struct source_stack source, struct out *out)
{
    out_str(out, ", \"inlined\": [");
    for (uint32_t i = 1; i < source.count; i++) {
        out_printf(out, "%s{\"call_line\": %u", i > 1 ? ", " : "", source.frames[i].line);
        write_string_member("call_file", source.frames[i].file, out);
        write_string_member("function", source.frames[i - 1].function, out);
        out_char(out, '}');
    }
    out_char(out, ']');
}

/* An address is a string, since a kernel's does not fit the numbers of JavaScript. */
static void write_instruction(const struct annotation *annotation,
                              const struct annotation_instruction *instruction, struct out *out)
{
    out_printf(out, "\"address\": \"0x%" PRIx64 "\", ", instruction->address);
    write_cost(instruction->cost.samples, instruction->cost.period, out);
    write_string_member("text", instruction->text, out);
    if (instruction->line != NO_ID) {
        const struct annotation_line *line = &annotation->lines.items[instruction->line];
        write_string_member("file", line->file, out);
        out_printf(out, ", \"line\": %u", line->number);
    }
    if (instruction->source.count > 1)
        write_inlined(instruction->source, out);
    if (instruction->jump != NO_ID)
        out_printf(out, ", \"jump\": \"0x%" PRIx64 "\"",
                   annotation->instructions.items[instruction->jump].address);
    if (instruction->is_jump_target)
        out_str(out, ", \"jump_target\": true");
    write_string_member("target", instruction->target, out);
    write_string_member("type", instruction->type, out);
    if (instruction->typed) {
        out_printf(out, ", \"offset\": %" PRIu64, instruction->offset);
        write_string_member("field", instruction->field, out);
    }
}

void view_annotation_json(const struct annotation *annotation, struct out *out)
{
    out_str(out, "{\"sym\": ");
    out_json(out, annotation->name);
    write_string_member("dso", annotation->dso, out);
    write_string_member("tier", annotation->tier, out);
    out_str(out, ", ");
    write_cost(annotation->cost.samples, annotation->cost.period, out);
    write_string_member("skid", annotation->skid_note, out);
    out_str(out, ", \"notes\": [");
    for (size_t i = 0; i < annotation->notes.count; i++) {
        out_str(out, i ? ", " : "");
        out_json(out, annotation->notes.items[i]);
    }
    out_str(out, "], \"lines\": [");
    for (size_t i = 0; i < annotation->lines.count; i++) {
        const struct annotation_line *line = &annotation->lines.items[i];
        begin_item(i, out);
        write_cost(line->cost.samples, line->cost.period, out);
        write_string_member("file", line->file, out);
        out_printf(out, ", \"line\": %u", line->number);
        write_string_member("text", line->text, out);
        out_char(out, '}');
    }
    out_str(out, "], \"instructions\": [");
    for (size_t i = 0; i < annotation->instructions.count; i++) {
        begin_item(i, out);
        write_instruction(annotation, &annotation->instructions.items[i], out);
        out_char(out, '}');
    }
    out_str(out, "]}");
}

void view_annotate_json(const struct annotate_functions *functions, struct out *out)
{
    begin_document(functions->profile, functions->event, out);
    out_printf(out, ", \"left_out\": %zu, \"functions\": [", functions->left_out);
    for (size_t i = 0; i < functions->symbols.count; i++) {
        struct annotation *annotation =
            annotation_create(functions->annotator, functions->symbols.items[i]);
        out_str(out, i ? ",\n" : "\n");
        view_annotation_json(annotation, out);
        annotation_destroy(annotation);
    }
    out_char(out, ']');
    end_document(functions->profile, out);
}

static void write_access_costs(struct layout_cost reads, struct layout_cost writes, struct out *out)
{
    out_str(out, ", ");
    write_cost(reads.samples + writes.samples, reads.period + writes.period, out);
    out_printf(out, ", \"reads\": %" PRIu64 ", \"writes\": %" PRIu64, reads.samples,
               writes.samples);
    if (reads.weight || writes.weight)
        out_printf(out, ", \"weight\": %" PRIu64, reads.weight + writes.weight);
}

static void write_row(const struct layout_row *row, struct out *out)
{
    static const char *const KINDS[] = {
        [LAYOUT_MEMBER] = "member", [LAYOUT_HOLE] = "hole", [LAYOUT_PADDING] = "padding"};
    out_printf(out,
               "\"kind\": \"%s\", \"depth\": %u, \"offset\": %" PRIu64 ", \"size\": %" PRIu64
               ", \"cache_line\": %" PRIu64,
               KINDS[row->kind], row->depth, row->offset, row->size,
               row->offset / ARCH_CACHE_LINE_SIZE);
    if (row->kind != LAYOUT_MEMBER)
        return;
    write_string_member("name", row->name, out);
    write_string_member("field", row->field, out);
    write_string_member("type", row->type, out);
    if (row->bit_size)
        out_printf(out, ", \"bit_offset\": %u, \"bit_size\": %u", row->bit_offset, row->bit_size);
    write_access_costs(row->reads, row->writes, out);
}

void view_layout_json(const struct layout *layout, struct out *out)
{
    out_str(out, "{\"type\": ");
    out_json(out, layout->name);
    write_string_member("dso", layout->dso, out);
    out_printf(out, ", \"size\": %" PRIu64, layout->size);
    write_access_costs(layout->reads, layout->writes, out);
    out_str(out, ", \"members\": [");
    for (size_t i = 0; i < layout->rows.count; i++) {
        begin_item(i, out);
        write_row(&layout->rows.items[i], out);
        out_char(out, '}');
    }
    out_str(out, "]}");
}

void view_layouts_json(const struct annotate_types *types, struct out *out)
{
    begin_document(types->profile, types->event, out);
    write_string_member("skid", profile_accesses_skid_note(types->accesses, types->event), out);
    uint64_t samples[ACCESS_OUTCOME_COUNT];
    profile_accesses_count(types->accesses, types->event, samples);
    out_str(out, ", \"outcomes\": {");
    for (enum access_outcome outcome = 0; outcome < ACCESS_OUTCOME_COUNT; outcome++)
        out_printf(out, "%s\"%s\": %" PRIu64, outcome ? ", " : "", access_outcome_key(outcome),
                   samples[outcome]);
    out_printf(out, "}, \"left_out\": %zu, \"types\": [", types->layouts->count - types->shown);
    for (size_t i = 0; i < types->shown; i++) {
        out_str(out, i ? ",\n" : "\n");
        view_layout_json(&types->layouts->items[i], out);
    }
    out_char(out, ']');
    end_document(types->profile, out);
}
