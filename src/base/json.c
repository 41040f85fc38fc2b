#include "base/json.h"

#include "base/text.h"

#include <math.h>

static void write_new_line(struct json *json)
{
    out_char(json->out, '\n');
    out_repeat(json->out, ' ', json->indent);
    json->needs_new_line = false;
}

static inline void begin_value(struct json *json, const char *key)
{
    struct out *out = json->out;
    if (json->needs_comma)
        out_char(out, ',');
    if (json->needs_new_line)
        write_new_line(json);
    else if (json->needs_comma && json->spacing != JSON_COMPACT)
        out_char(out, ' ');
    json->needs_comma = true;
    if (!key)
        return;
    static const char *const KEY_ENDS[] = {
        [JSON_SPACED] = "\": ", [JSON_COMPACT] = "\":", [JSON_WIDE] = "\" : "};
    out_char(out, '"');
    out_str(out, key);
    out_str(out, KEY_ENDS[json->spacing]);
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    out_char(json->out, bracket);
    json->needs_comma = false;
}

static void close_bracket(struct json *json, char bracket)
{
    if (json->needs_new_line)
        write_new_line(json);
    out_char(json->out, bracket);
    json->needs_comma = true;
}

void json_begin_object(struct json *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_end_object(struct json *json)
{
    close_bracket(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_end_array(struct json *json)
{
    close_bracket(json, ']');
}

void json_new_line(struct json *json, unsigned indent)
{
    json->needs_new_line = true;
    json->indent = indent;
}

void json_finish(struct json *json)
{
    out_char(json->out, '\n');
    json->needs_comma = json->needs_new_line = false;
}

/* How many bytes at the start can be copied without a closer look. */
static size_t count_plain(const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\' && *end != '<')
        end++;
    return (size_t)(end - text);
}

/* Gives the character's size in bytes. */
static size_t write_character(struct out *out, const char *text)
{
    struct text_char next = text_next(text);
    if (next.code == '"' || next.code == '\\')
        out_char(out, '\\');
    bool opens_tag = next.code == '<' && (text[1] == '/' || text[1] == '!');
    if (next.printable && !opens_tag)
        out_bytes(out, text, next.size);
    else
        out_printf(out, "\\u%04x", next.code);
    return next.size;
}

void json_string(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    out_char(json->out, '"');
    while (*text) {
        size_t plain = count_plain(text);
        out_bytes(json->out, text, plain);
        text += plain;
        if (*text)
            text += write_character(json->out, text);
    }
    out_char(json->out, '"');
}

void json_optional_string(struct json *json, const char *key, const char *text)
{
    if (text)
        json_string(json, key, text);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    out_decimal(json->out, value, 0);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    if (value < 0)
        out_char(json->out, '-');
    out_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void json_real(struct json *json, const char *key, double value, int decimals)
{
    begin_value(json, key);
    if (isfinite(value))
        out_printf(json->out, "%.*f", decimals, value);
    else
        out_str(json->out, "null");
}

void json_number_text(struct json *json, const char *key, const char *digits)
{
    begin_value(json, key);
    out_str(json->out, digits);
}

void json_address(struct json *json, const char *key, uint64_t address)
{
    begin_value(json, key);
    out_str(json->out, "\"0x");
    out_hex(json->out, address, 0);
    out_char(json->out, '"');
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    out_str(json->out, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    begin_value(json, key);
    out_str(json->out, "null");
}
