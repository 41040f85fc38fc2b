#include "profile/transform/function_pattern.h"

#include <regex.h>

enum { SYNTAX = REG_EXTENDED | REG_NOSUB };

bool function_pattern_check(const char *option, const char *pattern, struct error *error)
{
    if (!pattern)
        return true;
    regex_t compiled;
    int code = regcomp(&compiled, pattern, SYNTAX);
    if (code == 0) {
        regfree(&compiled);
        return true;
    }
    char reason[128];
    regerror(code, &compiled, reason, sizeof reason);
    return error_set(error, "%s: '%s' is not an extended regular expression: %s", option, pattern,
                     reason);
}

void function_pattern_match(const struct profile *profile, const char *pattern,
                            struct function_matches *matches)
{
    regex_t compiled;
    bool is_usable = pattern && regcomp(&compiled, pattern, SYNTAX) == 0;
    CLEANUP(out_deinit) struct out name = {0};
    while (matches->count < profile->functions.count) {
        name.size = 0;
        if (is_usable)
            profile_function_write_name(&profile->functions.items[matches->count], &name);
        vec_push(matches, is_usable && regexec(&compiled, out_string(&name), 0, NULL, 0) == 0);
    }
    if (is_usable)
        regfree(&compiled);
}
