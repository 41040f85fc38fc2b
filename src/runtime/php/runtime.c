/* PHP, with opcache's compiler. */
#include "runtime/runtime.h"

/* "JIT$name", "TRACE-1$name$line", and "JIT$$name" for a stub. */
static bool parse_name(const char *raw, struct arena *arena, struct jit_name *name)
{
    if (str_starts_with(raw, "JIT$")) {
        if (raw[strlen("JIT$")] != '$') {
            name->function = raw + strlen("JIT$");
            name->tier = "function";
        }
        return true;
    }
    if (!str_starts_with(raw, "TRACE-"))
        return false;
    const char *start = raw + strlen("TRACE-");
    start += strspn(start, DIGITS "-");
    const char *end = start + strlen(start);
    uint32_t line;
    if (*start++ != '$' || !name_cut_number(start, &end, '$', &line))
        return false;
    name->function = name_copy(arena, start, end);
    name->tier = "trace";
    return true;
}

const struct runtime php_runtime = {
    .name = "php",
    .title = "PHP",
    .file_stems = {"php", "php-fpm", "php-cgi", "libphp"},
    .command = "php",
    .advice = "start PHP under 'hotline record', or with -d opcache.jit_debug=0x20",
    .parse_name = parse_name,
    .frame_pointers = FRAME_POINTERS_OMITTED,
};
