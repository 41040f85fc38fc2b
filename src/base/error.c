#include "base/error.h"

#include "base/out.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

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

void message_print(const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    CLEANUP(out_deinit) struct out line;
    out_init_fd(&line, STDERR_FILENO, "standard error");
    out_str(&line, "hotline: ");
    out_text(&line, text);
    out_char(&line, '\n');
    out_flush(&line);
}
