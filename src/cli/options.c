#include "cli/options.h"

#include "base/out.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { HELP_COLUMN = 30, HELP_WIDTH = 100 };

struct parser {
    const struct option_spec *specs;
    char **next; /* the words not yet read */
    bool wants_help;
    struct error error;
};

static bool is_end(const struct option_spec *spec)
{
    return !spec->letter && !spec->name;
}

/* Writes `text` from column `indent` on, breaking lines at spaces. */
static void write_wrapped(struct out *out, const char *text, size_t indent)
{
    for (size_t column = indent; *text;) {
        size_t length = strcspn(text, " \n");
        if (column > indent && column + 1 + length > HELP_WIDTH) {
            out_char(out, '\n');
            out_repeat(out, ' ', indent);
            column = indent;
        } else if (column > indent) {
            out_char(out, ' ');
            column++;
        }
        out_bytes(out, text, length);
        column += length;
        text += length;
        if (*text && *text++ == '\n') {
            out_char(out, '\n');
            out_repeat(out, ' ', indent);
            column = indent;
        }
    }
    out_char(out, '\n');
}

static void write_option_help(struct out *out, const struct option_spec *spec)
{
    CLEANUP(out_deinit) struct out left = {0};
    if (spec->letter)
        out_printf(&left, "  -%c%s", spec->letter, spec->name ? ", " : "");
    else
        out_str(&left, "      ");
    if (spec->name)
        out_printf(&left, "--%s", spec->name);
    if (spec->value_name && spec->optional)
        out_printf(&left, spec->takes_next ? " [%s]" : "[=%s]", spec->value_name);
    else if (spec->value_name)
        out_printf(&left, " %s", spec->value_name);
    out_bytes(out, left.data, left.size);
    bool fits = left.size + 2 <= HELP_COLUMN;
    if (!fits)
        out_char(out, '\n');
    out_repeat(out, ' ', fits ? HELP_COLUMN - left.size : HELP_COLUMN);
    write_wrapped(out, spec->help, HELP_COLUMN);
}

static int print_help(const struct command_help *command, const struct option_spec *specs)
{
    static const struct option_spec help = {
        .letter = 'h', .name = "help", .help = "Show this help"};
    CLEANUP(out_deinit) struct out out;
    out_init_fd(&out, STDOUT_FILENO, "standard output");
    out_printf(&out, "Usage: hotline %s %s\n\n", command->name, command->usage);
    write_wrapped(&out, command->description, 0);
    out_str(&out, "\nOptions:\n");
    for (const struct option_spec *spec = specs; !is_end(spec); spec++)
        if (spec->help)
            write_option_help(&out, spec);
    write_option_help(&out, &help);
    out_str(&out, "\nExample:\n  ");
    write_wrapped(&out, command->example, 2);
    struct error error;
    return out_finish(&out, &error) ? STATUS_OK : command_failed(&error);
}

static bool store_number(const struct option_spec *spec, const char *value, struct error *error)
{
    uint64_t max = spec->max ? spec->max : UINT64_MAX;
    if (parse_u64(value, 0, spec->number) && *spec->number >= spec->min && *spec->number <= max)
        return true;
    if (spec->max)
        return error_set(error, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, value,
                         spec->min, max);
    return error_set(error, "'%s' is not a whole number of at least %" PRIu64, value, spec->min);
}

static bool store_value(const struct option_spec *spec, const char *value, struct error *error)
{
    if (spec->handler)
        return spec->handler(spec->target, value, error);
    if (!value)
        value = "";
    if (spec->number)
        return store_number(spec, value, error);
    if (spec->real) {
        char *end;
        *spec->real = strtod(value, &end);
        bool has_unit = str_equal(end, "%") && str_equal(spec->value_name, "PERCENT");
        if (end == value || (*end && !has_unit) || !isfinite(*spec->real) || *spec->real < 0)
            return error_set(error, "'%s' is not a number such as 0.5", value);
    } else if (spec->strings) {
        vec_push(spec->strings, value);
    } else if (spec->string) {
        *spec->string = value;
    }
    return true;
}

/* `value` is what was attached to the option's own word, or NULL. */
static bool take_option(struct parser *parser, const struct option_spec *spec, const char *spelling,
                        const char *value, bool negated)
{
    if (spec->given)
        *spec->given = true;
    if (value && !spec->value_name)
        return error_set(&parser->error, "option %s takes no value", spelling);
    if (spec->flag) {
        *spec->flag = !negated;
        return true;
    }
    if (spec->value_name && !value) {
        const char *next = *parser->next;
        if (!next && !spec->optional)
            return error_set(&parser->error, "option %s needs a value (%s)", spelling,
                             spec->value_name);
        if (next && (!spec->optional || (spec->takes_next && next[0] != '-')))
            value = *parser->next++;
    }
    return store_value(spec, value, &parser->error) ||
           error_set(&parser->error, "%s: %s", spelling, parser->error.message);
}

static bool is_negation(const char *name, const char *other)
{
    return str_starts_with(name, "no-") && str_equal(name + 3, other);
}

/*
 * The only option that begins with `start`, or NULL. It is just a hint: accepting abbreviations
 * would break scripts when a later version adds a second match.
 */
static char *complete_name(const struct option_spec *specs, const char *start)
{
    const struct option_spec *found = NULL;
    for (const struct option_spec *spec = specs; !is_end(spec); spec++) {
        if (!spec->name ||
            !(str_starts_with(spec->name, start) || (spec->flag && str_starts_with(start, "no-") &&
                                                     str_starts_with(spec->name, start + 3))))
            continue;
        if (found)
            return NULL;
        found = spec;
    }
    if (!found)
        return NULL;
    return xasprintf("%s%s", str_starts_with(found->name, start) ? "" : "no-", found->name);
}

static bool parse_long(struct parser *parser, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : NULL;
    AUTO_FREE char *spelling = xstrndup(word, strcspn(word, "="));
    const char *name = spelling + 2;
    for (const struct option_spec *spec = parser->specs; !is_end(spec); spec++)
        if (spec->name && str_equal(spec->name, name))
            return take_option(parser, spec, spelling, value, false);
    for (const struct option_spec *spec = parser->specs; !is_end(spec); spec++)
        if (spec->name && spec->flag &&
            (is_negation(name, spec->name) || is_negation(spec->name, name)))
            return take_option(parser, spec, spelling, value, true);
    parser->wants_help = str_equal(name, "help");
    AUTO_FREE char *whole = complete_name(parser->specs, name);
    if (whole)
        return error_set(&parser->error, "unknown option %s; did you mean --%s?", spelling, whole);
    return error_set(&parser->error, "unknown option %s", spelling);
}

static bool parse_letters(struct parser *parser, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        const struct option_spec *spec = parser->specs;
        while (!is_end(spec) && spec->letter != *letter)
            spec++;
        char spelling[] = {'-', *letter, '\0'};
        if (is_end(spec)) {
            parser->wants_help = *letter == 'h';
            return error_set(&parser->error, "unknown option %s", spelling);
        }
        if (spec->value_name)
            return take_option(parser, spec, spelling, letter[1] ? letter + 1 : NULL, false);
        if (!take_option(parser, spec, spelling, NULL, false))
            return false;
    }
    return true;
}

bool options_parse(const struct command_help *command, const struct option_spec *specs, int argc,
                   char **argv, struct operands *operands, int *status)
{
    struct parser parser = {.specs = specs, .next = argv + 1};
    struct operands found = {.words = argv + 1};
    bool options_ended = false;
    while (parser.next < argv + argc) {
        char *word = *parser.next++;
        if (options_ended || word[0] != '-' || !word[1]) {
            found.words[found.count++] = word;
            options_ended |= command->runs_command;
        } else if (str_equal(word, "--")) {
            options_ended = true;
        } else if (!(word[1] == '-' ? parse_long : parse_letters)(&parser, word)) {
            *status = parser.wants_help ? print_help(command, specs)
                                        : usage_error(command, "%s", parser.error.message);
            return false;
        }
    }
    found.words[found.count] = NULL;
    if (!command->runs_command && found.count > command->max_operands) {
        *status =
            usage_error(command, "unexpected argument '%s'", found.words[command->max_operands]);
        return false;
    }
    if (operands)
        *operands = found;
    return true;
}

int usage_error(const struct command_help *command, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    message_print("%s: %s (see 'hotline %s --help')", command->name, text, command->name);
    return STATUS_USAGE;
}

int command_failed(const struct error *error)
{
    message_print("%s", error->message);
    return STATUS_FAILURE;
}
