#include "profile/core_event.h"

size_t core_event_pmu_length(const char *name)
{
    static const char *const FAMILIES[] = {"cpu_", "armv", "apple_"};
    const char *slash = name ? strchr(name, '/') : NULL;
    if (!slash || slash == strrchr(name, '/'))
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(FAMILIES); i++)
        if (str_starts_with(name, FAMILIES[i]))
            return (size_t)(slash - name);
    return 0;
}

char *core_event_common_name(const char *name)
{
    size_t pmu_length = core_event_pmu_length(name);
    if (!pmu_length)
        return xstrdup(name);
    const char *end = strrchr(name, '/');
    const char *start = name + pmu_length + 1;
    AUTO_FREE char *terms = xstrndup(start, (size_t)(end - start));
    if (strpbrk(terms, ",="))
        return xasprintf("cpu%s", name + pmu_length);
    /* Older versions of perf put the modifiers between the slashes. */
    const char *modifiers = end + 1 + (end[1] == ':');
    return xasprintf("%s%s%s", terms, *modifiers && !strchr(terms, ':') ? ":" : "", modifiers);
}
