#include "record/waits/kernel_stack.h"

void kernel_stack_parser_deinit(struct kernel_stack_parser *parser)
{
    kallsyms_close(parser->kallsyms);
    interner_deinit(&parser->lines);
    vec_deinit(&parser->addresses);
}

/* "[<0>] NAME+0xOFFSET/0xSIZE", and " [MODULE]" after it for a module. */
static uint64_t find_address(struct kallsyms *kallsyms, const char *line)
{
    const char *name = strchr(line, ' '), *plus = strrchr(line, '+');
    if (!name || !plus || plus < name)
        return 0;
    const char *module = strchr(plus, '[');
    AUTO_FREE char *listed = xasprintf("%.*s%s%s", (int)(plus - name - 1), name + 1,
                                       module ? "\t" : "", module ? module : "");
    uint64_t start = kallsyms_address_of(kallsyms, listed);
    uint64_t call = start + strtoull(plus + 1, NULL, 16) - 1;
    if (!start)
        return 0;
    /* Static functions may share a name. The name is then right, but the offset would mislead. */
    struct image_symbol found = {0};
    kallsyms_find_symbols(kallsyms, module, UINT64_MAX, &call, 1, &found);
    return (found.start == start ? call : start) + 1;
}

void kernel_stack_parse(struct kernel_stack_parser *parser, struct bytes text, struct u64s *frames)
{
    if (!text.size)
        return;
    if (!parser->has_tried)
        parser->kallsyms = kallsyms_open("/proc/kallsyms", true, &(struct error){0});
    parser->has_tried = true;
    size_t first = frames->count;
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *line = text.data, *newline;
         parser->kallsyms && (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1) {
        uint32_t id = interner_add(&parser->lines, line, (size_t)(newline - line));
        if (id == parser->addresses.count)
            vec_push(&parser->addresses,
                     find_address(parser->kallsyms, interner_string(&parser->lines, id)));
        if (!parser->addresses.items[id]) {
            frames->count = first;
            return;
        }
        vec_push(frames, parser->addresses.items[id]);
    }
}
