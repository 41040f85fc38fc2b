#include "runtime/jvm/names.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

void jvm_repair_utf8(char *text)
{
    uint8_t *to = (uint8_t *)text;
    for (const uint8_t *from = to; *from;) {
        if (from[0] != 0xED || (from[1] & 0xF0) != 0xA0 || !from[2] || from[3] != 0xED ||
            (from[4] & 0xF0) != 0xB0 || !from[5]) {
            *to++ = *from++;
            continue;
        }
        uint32_t code = 0x10000 + ((from[1] & 0xF) << 16 | (from[2] & 0x3F) << 10 |
                                   (from[4] & 0xF) << 6 | (from[5] & 0x3F));
        *to++ = 0xF0 | code >> 18;
        for (int shift = 12; shift >= 0; shift -= 6)
            *to++ = 0x80 | (code >> shift & 0x3F);
        from += 6;
    }
    *to = '\0';
}

static char *join(const char *first, size_t first_length, const char *separator, const char *second)
{
    char *text;
    if (asprintf(&text, "%.*s%s%s", (int)first_length, first, separator, second) < 0)
        return NULL;
    jvm_repair_utf8(text);
    return text;
}

/* A hidden class has its address appended: after "." in JVMTI, and after "+" inside HotSpot. */
static size_t class_name_length(const char *class)
{
    const char *address = strstr(class, "+0x");
    return address ? (size_t)(address - class) : strcspn(class, ".;");
}

char *jvm_method_name(const char *class, const char *method)
{
    char *name = join(class, class_name_length(class), ".", method);
    for (char *slash = name; slash && (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

char *jvm_source_path(const char *class, const char *file)
{
    const char *package_end = memrchr(class, '/', class_name_length(class));
    return join(class, package_end ? package_end + 1 - class : 0, "", file);
}

const char *jvm_stub_name(const char *name)
{
    /* An adapter's name goes on with its signature and address. */
    static const char adapters[] = "I2C/C2I adapters";
    return strncmp(name, adapters, strlen(adapters)) == 0 ? adapters : name;
}

bool jvm_is_scratch_space(const char *name)
{
    return strstr(name, "temporary") || strstr(name, "scratch") || strstr(name, "Compile::");
}

void jvm_type_name(const char *signature, char *name, size_t size)
{
    static const char LETTERS[] = "BCDFIJSZ";
    static const char *const PRIMITIVES[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = strspn(signature, "[");
    const char *element = signature + dimensions;
    const char *letter = *element ? strchr(LETTERS, *element) : NULL;
    element = letter ? PRIMITIVES[letter - LETTERS] : element + (*element == 'L');
    size_t length = (size_t)snprintf(name, size, "%.*s", (int)class_name_length(element), element);
    for (; dimensions && length + 2 < size; dimensions--)
        length += (size_t)snprintf(name + length, size - length, "[]");
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    jvm_repair_utf8(name);
}
