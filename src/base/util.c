#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <time.h>
#include <unistd.h>

void close_indirect(const int *fd)
{
    if (*fd >= 0) {
        int saved = errno;
        close(*fd);
        errno = saved;
    }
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
