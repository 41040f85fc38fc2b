#include "options.h"

#include <string.h>

static bool take_flag(const char *word, size_t length, const char *name, bool *flag)
{
    if (length != strlen(name) || memcmp(word, name, length) != 0)
        return false;
    return *flag = true;
}

static bool take_path(const char *word, size_t length, const char *prefix, char path[PATH_MAX])
{
    size_t skip = strlen(prefix);
    if (length <= skip || length - skip >= PATH_MAX || memcmp(word, prefix, skip) != 0)
        return false;
    memcpy(path, word + skip, length - skip);
    path[length - skip] = '\0';
    return true;
}

const char *agent_options_parse(const char *text, struct agent_options *options)
{
    const char *unknown = NULL;
    while (text && *text) {
        size_t length = strcspn(text, ",");
        bool known = !length || take_path(text, length, "dir=", options->directory) ||
                     take_path(text, length, "lease=", options->lease) ||
                     take_flag(text, length, "extended", &options->extended) ||
                     take_flag(text, length, "frame-pointers", &options->frame_pointers);
        if (!known && !unknown)
            unknown = text;
        text += length + (text[length] == ',');
    }
    return unknown;
}
