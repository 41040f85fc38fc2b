#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, int code, const char *format, ...)
{
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    if (code)
        snprintf(text + length, sizeof text - length, ": %s", strerror(code));
    memcpy(error->message, text, strlen(text) + 1);
    error->code = code;
}
