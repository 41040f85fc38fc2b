/* Turns the text of /proc/PID/stack, which gives names and hides addresses, into addresses. */
#pragma once

#include "base/interner.h"
#include "base/vec.h"
#include "image/kernel/kallsyms.h"

/* A zeroed one is ready. */
struct kernel_stack_parser {
    bool has_tried;
    struct kallsyms *kallsyms;
    struct interner lines;
    struct u64s addresses; /* for each line; 0 where its function is unknown */
};

void kernel_stack_parser_deinit(struct kernel_stack_parser *parser);

/* Appends return addresses, innermost first. Appends none unless all can be found. */
void kernel_stack_parse(struct kernel_stack_parser *parser, struct bytes text, struct u64s *frames);
