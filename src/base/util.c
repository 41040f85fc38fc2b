#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void (*_Atomic last_act)(void);

void before_out_of_memory_exit(void (*function)(void))
{
    last_act = function;
}

static void *allocated(void *memory)
{
    if (!memory) {
        void (*function)(void) = last_act;
        if (function)
            function();
        fputs("hotline: out of memory\n", stderr);
        _exit(1);
    }
    return memory;
}

void close_indirect(const int *fd)
{
    if (*fd >= 0) {
        int saved = errno;
        close(*fd);
        errno = saved;
    }
}

void *xmalloc(size_t size)
{
    return allocated(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size ? size : 1));
}

void *xcalloc_table(size_t count, size_t size)
{
    void *table = xreallocarray(NULL, count, size);
    explicit_bzero(table, count * size); /* A compiler would turn memset into calloc again. */
    return table;
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return allocated(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return allocated(strdup(text));
}

char *xstrndup(const char *text, size_t limit)
{
    return allocated(strndup(text, limit));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(length < 0 ? NULL : text);
}

bool str_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && str_equal(text + length - suffix_length, suffix);
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool parse_u64(const char *text, int base, uint64_t *value)
{
    if (!isxdigit((unsigned char)text[0]))
        return false;
    /* strtoull would take a leading zero for octal. */
    if (base == 0)
        base = text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, base);
    return errno == 0 && *end == '\0';
}

uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

uint64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
