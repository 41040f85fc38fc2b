#include "runtime/reader/live_code.h"

#include "base/map.h"
#include "image/rules/code_rules.h"

enum {
    SLOT_COUNT = 8192,
    FINGERPRINT_SIZE = 64, /* the bytes of code that tell whether it has been replaced */
    PAGE = 4096,
    LONGEST_WAY = 64 << 10,
};

struct live_code_rule {
    uint64_t key, fingerprint;
    struct unwind_rule rule;
};

bool live_code_follow(struct bytes code, size_t offset, bool interrupted, struct unwind_rule *rule)
{
    /* The search takes its code from a file, so the copy becomes one with a single segment. */
    struct elf_segment segment = {.type = PT_LOAD,
                                  .flags = PF_R | PF_X,
                                  .address = PAGE,
                                  .file_size = code.size,
                                  .memory_size = code.size};
    struct elf_file file = {.contents = code,
                            .is_64 = true,
                            .machine = arch_host() ? arch_host()->elf_machine : EM_NONE,
                            .segments = {.items = &segment, .count = 1}};
    struct code_position position = {
        .elf = &file, .next = segment.address + offset, .interrupted = interrupted};
    return offset < code.size && code_rules_available(&file) &&
           code_rule_from_return(&position, rule);
}

void live_code_rules_deinit(struct live_code_rules *rules)
{
    free(rules->slots);
}

static struct unwind_rule follow_in_process(struct process_memory *memory, uint64_t next,
                                            bool interrupted)
{
    /* The page before this one need not be mapped. */
    size_t offset = next % PAGE;
    AUTO_FREE uint8_t *copy = xmalloc(LONGEST_WAY);
    struct bytes code = {.data = copy,
                         .size = memory_read_some(memory, next - offset, copy, LONGEST_WAY)};
    struct unwind_rule rule;
    return live_code_follow(code, offset, interrupted, &rule) ? rule : (struct unwind_rule){0};
}

bool live_code_find_rule(struct live_code_rules *rules, struct process_memory *memory, uint32_t pid,
                         uint64_t address, bool interrupted, struct unwind_rule *rule)
{
    if (!rules->slots)
        rules->slots = xcalloc(SLOT_COUNT, sizeof *rules->slots);
    uint64_t next = address + !interrupted, key = hash_mix(next, 2 * (uint64_t)pid + interrupted);
    struct live_code_rule *slot = &rules->slots[key % SLOT_COUNT];

    /* Code that is gone, as when the process has ended, keeps the rule that it last had. */
    uint8_t code[FINGERPRINT_SIZE];
    size_t size = memory_read_some(memory, next, code, sizeof code);
    uint64_t fingerprint = hash_bytes(code, size);
    if (size && (slot->key != key || slot->fingerprint != fingerprint))
        *slot = (struct live_code_rule){.key = key,
                                        .fingerprint = fingerprint,
                                        .rule = follow_in_process(memory, next, interrupted)};
    if (slot->key != key || slot->rule.kind == UNWIND_NONE)
        return false;
    *rule = slot->rule;
    return true;
}
