#include "runtime/v8/source_map/url.h"

#include <ctype.h>

static void decode_escapes(const char *text, size_t size, struct out *out)
{
    for (const char *end = text + size; text < end; text++) {
        if (*text == '%' && end - text > 2 && isxdigit((unsigned char)text[1]) &&
            isxdigit((unsigned char)text[2])) {
            out_char(out, (char)strtol((char[]){text[1], text[2], 0}, NULL, 16));
            text += 2;
        } else {
            out_char(out, *text);
        }
    }
}

char *url_to_path(const char *url)
{
    if (!str_starts_with(url, "file:///"))
        return xstrdup(url);
    CLEANUP(out_deinit) struct out path = {0};
    url += strlen("file://");
    decode_escapes(url, strcspn(url, "?#"), &path);
    return xstrdup(out_string(&path));
}

static bool has_scheme(const char *url)
{
    size_t length = strspn(url, "abcdefghijklmnopqrstuvwxyz+-");
    return length && url[length] == ':';
}

/* Appends the steps of a path to an absolute one, which does not end with a slash. */
static void follow_steps(struct out *path, const char *steps, size_t size)
{
    for (const char *end = steps + size; steps < end;) {
        const char *slash = memchr(steps, '/', (size_t)(end - steps)) ?: end;
        size_t length = (size_t)(slash - steps);
        if (length == 2 && memcmp(steps, "..", 2) == 0) {
            while (path->size && path->data[--path->size] != '/')
                continue;
        } else if (length > 1 || (length && *steps != '.')) {
            out_char(path, '/');
            out_bytes(path, steps, length);
        }
        steps = slash + 1;
    }
}

char *url_resolve(const char *base, const char *url)
{
    if (has_scheme(url) || (*url != '/' && (!base || *base != '/')))
        return url_to_path(url);
    CLEANUP(out_deinit) struct out path = {0}, steps = {0};
    if (*url != '/')
        follow_steps(&path, base, (size_t)(path_base_name(base) - base));
    decode_escapes(url, strlen(url), &steps);
    follow_steps(&path, out_string(&steps), steps.size);
    return xstrdup(out_string(&path));
}

int base64_value(char digit)
{
    if (digit >= 'A' && digit <= 'Z')
        return digit - 'A';
    if (digit >= 'a' && digit <= 'z')
        return digit - 'a' + 26;
    if (digit >= '0' && digit <= '9')
        return digit - '0' + 52;
    return digit == '+' ? 62 : digit == '/' ? 63 : -1;
}

bool url_decode_data(const char *url, struct out *contents)
{
    const char *comma = str_starts_with(url, "data:") ? strchr(url, ',') : NULL;
    if (!comma)
        return false;
    const char *next = comma + 1;
    if (!memmem(url, (size_t)(next - url), ";base64,", 8)) {
        decode_escapes(next, strlen(next), contents);
        return true;
    }
    uint32_t bits = 0, count = 0;
    for (int value; (value = base64_value(*next)) >= 0; next++) {
        bits = bits << 6 | (uint32_t)value;
        count += 6;
        if (count >= 8) {
            count -= 8;
            out_char(contents, (char)(bits >> count));
        }
    }
    return !next[strspn(next, "=")];
}
