#include "events/syntax/nearest.h"

#include <ctype.h>

enum { LONGEST = sizeof((struct nearest){0}.best) - 1 };

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts the letters that were added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][LONGEST + 1] = {0};
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            size_t changed = above[j - 1] + !alike(a[i - 1], b[j - 1]);
            size_t shifted = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(changed, shifted);
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t wanted_size = strlen(nearest->wanted), size = strlen(name);
    size_t limit = wanted_size / 3 + 1;
    if (wanted_size > LONGEST || size > LONGEST || size > wanted_size + limit ||
        wanted_size > size + limit)
        return;
    size_t distance = edit_distance(nearest->wanted, wanted_size, name, size);
    if (distance > limit || (nearest->best[0] && distance >= nearest->distance))
        return;
    memcpy(nearest->best, name, size + 1);
    nearest->distance = distance;
}

bool nearest_suggest(const struct nearest *nearest, const char *otherwise, struct error *error)
{
    if (nearest->best[0])
        return error_set(error, "%s; did you mean '%s'?", error->message, nearest->best);
    return otherwise && error_set(error, "%s; %s", error->message, otherwise);
}
