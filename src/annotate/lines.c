#include "annotate/lines.h"

#include "image/binary.h"

#include <sys/stat.h>

enum {
    MAX_NOTES_ON_FILES = 3,
    LONGEST_FILLED_GAP = 20, /* in lines */
};

/* The frames from the function outwards; none if it is not among them. */
static struct source_stack skip_callees(struct source_stack source, const char *inlined)
{
    for (; source.count > 1; source.frames++, source.count--)
        if (inlined && source.frames->function && str_equal(source.frames->function, inlined))
            return source;
    return inlined ? (struct source_stack){0} : source;
}

void annotation_keep_function(struct annotation *annotation, const char *inlined)
{
    struct annotation_instruction *listed = annotation->instructions.items;
    AUTO_FREE uint32_t *new_ids = xcalloc(annotation->instructions.count + 1, sizeof *new_ids);
    uint32_t kept = 0;
    for (size_t i = 0; i < annotation->instructions.count; i++) {
        listed[i].source = skip_callees(listed[i].source, inlined);
        bool stays = !inlined || listed[i].source.count || listed[i].cost.samples;
        new_ids[i] = stays ? kept : NO_ID;
        if (stays)
            listed[kept++] = listed[i];
    }
    annotation->instructions.count = kept;
    vec_for_each (instruction, &annotation->instructions)
        if (instruction->jump != NO_ID)
            instruction->jump = new_ids[instruction->jump];
}

static int compare_lines(const void *left, const void *right)
{
    const struct annotation_line *a = left, *b = right;
    return (a->file == b->file ? 0 : strcmp(a->file, b->file)) ?: COMPARE(a->number, b->number);
}

static bool innermost_line(const struct annotation_instruction *instruction,
                           struct annotation_line *line)
{
    const struct source_frame *frame = instruction->source.frames;
    if (!instruction->source.count || !frame->file || !frame->line)
        return false;
    *line = (struct annotation_line){.file = frame->file, .number = frame->line};
    return true;
}

static const char *explain_missing_lines(struct image *image)
{
    if (image && image->kind == IMAGE_JIT)
        return "the runtime gave none for this code";
    if (!HAVE_DWARF)
        return "this build of Hotline lacks libdw";
    struct binary *binary = image ? image_binary(image) : NULL;
    if (!binary)
        return "the file that would have them is not at hand";
    if (binary_file_with(binary, ".debug_line"))
        return "the debug information of its file does not cover this code";
    return "there is no debug information; build with -g, or install its debug package";
}

void annotation_list_lines(struct annotation *annotation, struct image *image)
{
    struct annotation_line line;
    vec_for_each (instruction, &annotation->instructions)
        if (innermost_line(instruction, &line))
            vec_push(&annotation->lines, line);
    vec_sort(&annotation->lines, compare_lines);
    size_t kept = 0;
    vec_for_each (next, &annotation->lines)
        if (!kept || compare_lines(next, &annotation->lines.items[kept - 1]) != 0)
            annotation->lines.items[kept++] = *next;
    annotation->lines.count = kept;
    vec_for_each (instruction, &annotation->instructions) {
        if (!innermost_line(instruction, &line))
            continue;
        struct annotation_line *found =
            bsearch(&line, annotation->lines.items, kept, sizeof line, compare_lines);
        instruction->line = (uint32_t)(found - annotation->lines.items);
        cost_add(&found->cost, instruction->cost);
    }
    if (!kept)
        annotation_add_note(annotation, "No source lines: %s.", explain_missing_lines(image));
}

void annotation_keep_only_lines(struct annotation *annotation,
                                const struct profile_function *function)
{
    annotation->instructions.count = 0;
    annotation->skid_note = NULL;
    VEC(struct annotation_line) filled = {0};
    uint32_t next = function->line;
    vec_for_each (line, &annotation->lines) {
        if (function->file && str_equal(line->file, function->file)) {
            for (; next && next < line->number && line->number - next <= LONGEST_FILLED_GAP; next++)
                vec_push(&filled, (struct annotation_line){.file = line->file, .number = next});
            next = line->number + 1;
        }
        vec_push(&filled, *line);
    }
    vec_deinit(&annotation->lines);
    vec_move(&annotation->lines, &filled);
}

void annotation_read_sources(struct annotation *annotation, const struct image *image,
                             int64_t recorded, struct source_files *sources)
{
    struct stat binary;
    bool has_time = image && image->kind == IMAGE_ELF && stat(image->path, &binary) == 0;
    const char *path = NULL;
    const struct source_file *file = NULL;
    size_t missing = 0;
    vec_for_each (line, &annotation->lines) {
        if (!path || !str_equal(path, line->file)) {
            path = line->file;
            file = source_files_open(sources, path);
            if (!file->found && ++missing <= MAX_NOTES_ON_FILES)
                annotation_add_note(annotation, "Source file not found: %s (%s%s).", path,
                                    sources->directories[0] ? "nor under "
                                                            : "--source-dir tells where to look",
                                    sources->directories[0] ? sources->directories[0] : "");
            else if (file->too_large)
                annotation_add_note(annotation,
                                    "%s is larger than %d MiB, so its text is not shown.", path,
                                    SOURCE_MAX_FILE_BYTES >> 20);
            else if (file->found && has_time && file->modified > binary.st_mtime)
                annotation_add_note(
                    annotation, "%s is newer than the binary, so its lines may have moved.", path);
            else if (file->found && recorded && file->modified > recorded)
                annotation_add_note(annotation,
                                    "%s is newer than the recording, so its lines may have moved.",
                                    path);
        }
        line->text = source_file_line(file, line->number, &annotation->arena);
    }
    if (missing > MAX_NOTES_ON_FILES)
        annotation_add_note(annotation, "Source files not found besides those: %zu.",
                            missing - MAX_NOTES_ON_FILES);
}
