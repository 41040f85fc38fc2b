/*
 * Finds the sessions that have expired. The two fields that the scan needs are two cache lines
 * apart; build with -DFIXED to put them side by side. docs/data-types.md walks through it.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { SESSIONS = 1 << 19, LOOKUPS = 20 << 20 };

#ifndef FIXED
struct session {
    bool active;
    long id;
    char user[112];
    long expires;
    long created;
    char address[48];
};
#else
struct session {
    long expires;
    bool active;
    long id;
    long created;
    char user[112];
    char address[48];
};
#endif

__attribute__((noinline)) long count_expired(const struct session *sessions, long now)
{
    long count = 0;
    unsigned next = 0;
    for (long i = 0; i < LOOKUPS; i++) {
        next = (next * 1664525U + 1013904223U) % SESSIONS;
        if (sessions[next].active && sessions[next].expires < now)
            count++;
    }
    return count;
}

int main(int argc, char **argv)
{
    struct session *sessions = aligned_alloc(64, SESSIONS * sizeof *sessions);
    if (!sessions)
        return 1;
    for (long i = 0; i < SESSIONS; i++)
        sessions[i] = (struct session){.active = true, .id = i, .expires = i % 1000};
    printf("%ld expired\n", count_expired(sessions, argc > 1 ? atol(argv[1]) : 10));
    free(sessions);
    return 0;
}
