#include "profile/transform/thread_pools.h"

#include "base/map.h"

#include <ctype.h>

/* The thread's name with a star for its last number; NULL if it has none, or names the process. */
static const char *name_pool(struct profile *profile, const struct profile_thread *thread)
{
    const char *name = thread->comm, *end = name + strlen(name);
    while (end > name && !isdigit((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > name && isdigit((unsigned char)start[-1]))
        start--;
    if (start == end || name == thread->process_comm)
        return NULL;
    AUTO_FREE char *pool = xasprintf("%.*s*%s", (int)(start - name), name, end);
    return interner_share(&profile->strings, pool);
}

void profile_find_thread_pools(struct profile *profile)
{
    CLEANUP(map_deinit) struct map first_names = {0}, has_several = {0};
    vec_for_each (thread, &profile->threads) {
        thread->pool = name_pool(profile, thread);
        bool added;
        uint64_t *first = map_insert(&first_names, (uintptr_t)thread->pool, &added);
        if (added)
            *first = (uintptr_t)thread->comm;
        else if (*first != (uintptr_t)thread->comm)
            map_insert(&has_several, (uintptr_t)thread->pool, NULL);
    }
    vec_for_each (thread, &profile->threads)
        if (!map_find(&has_several, (uintptr_t)thread->pool))
            thread->pool = NULL;
}
