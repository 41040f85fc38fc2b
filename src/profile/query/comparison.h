/* Two recordings, compared function by function. docs/diff.md explains the test for noise. */
#pragma once

#include "profile/query/table.h"

enum { BEFORE, AFTER };

struct comparison_options {
    const char *event; /* or NULL for each recording's first with samples */
    bool inclusive;
    bool by_share; /* The runs did different amounts of work, so only shares can be compared. */
};

struct comparison_row {
    uint32_t function; /* the representative of all functions with its name */
    struct cost costs[2];
    double change;    /* of its cost, or with `by_share` its share, in percent; may be infinite */
    bool significant; /* beyond sampling noise */
};

struct comparison {
    const struct profile *profile;
    struct comparison_options options;
    uint32_t events[2];
    struct cost totals[2];
    struct typical_period typical_periods[2]; /* empty unless the event is a counter */
    VEC(struct comparison_row) rows; /* Significant ones first; then by the size of the change. */
    uint32_t *representatives;       /* for each function, the first one with the same name */
};

/* `profile` holds exactly two recordings. */
bool comparison_init(struct comparison *comparison, const struct profile *profile,
                     const struct comparison_options *options, struct error *error);
void comparison_deinit(struct comparison *comparison);

/* BEFORE, AFTER, or -1 if the entry is of another event. */
int comparison_side(const struct comparison *comparison, const struct profile_entry *entry);

/* Compares two costs. The test allows for `test_count` such comparisons. `function` is not set. */
struct comparison_row comparison_evaluate(const struct comparison *comparison,
                                          const struct cost costs[2], size_t test_count);

/* "slower", "faster" or "noise" */
const char *comparison_verdict(const struct comparison_row *row);

/* Of the whole run's cost, in percent. */
double comparison_whole_change(const struct comparison *comparison);

/* Appends the name by which the row was matched, as raw text. */
void comparison_write_name(const struct comparison *comparison, uint32_t function,
                           struct out *text);
