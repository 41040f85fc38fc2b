/*
 * What samples cost. Each sample stands for a period of its event: so many cycles, nanoseconds or
 * bytes. A metric says which events a view adds up, and in which unit the sums are.
 *
 * "Weight" is never a cost in this code. It is perf's name for an extra number in a sample, such as
 * the latency of a memory access.
 */
#pragma once

#include "profile/profile.h"

struct cost {
    uint64_t samples, period;
};

static inline void cost_add(struct cost *sum, struct cost more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

static inline void cost_subtract(struct cost *sum, struct cost part)
{
    sum->samples -= part.samples;
    sum->period -= part.period;
}

static inline struct cost entry_cost(const struct profile_entry *entry)
{
    return (struct cost){.samples = entry->samples, .period = entry->period};
}

static inline struct cost sample_cost(const struct profile_sample *sample)
{
    return (struct cost){.samples = 1, .period = sample->period};
}

enum cost_unit { COST_COUNT, COST_NANOSECONDS, COST_BYTES };

/* Time on a CPU and time off it are two events with one unit. */
enum { COST_METRIC_MAX_EVENTS = 2 };

struct cost_metric {
    const char *name;
    uint32_t events[COST_METRIC_MAX_EVENTS]; /* NO_ID where unused */
    enum cost_unit unit;
    bool counts_samples; /* Every sample counts as 1, whatever its period. */
    bool is_amount;      /* Its samples differ so much in period that their number says nothing. */
    bool has_stacks;
    struct cost total;      /* of the samples that passed the filters */
    struct cost unfiltered; /* as if only the time and the CPUs were filtered */
};

/* Sums the periods of one event. */
struct cost_metric cost_metric_of_event(const struct profile *profile, uint32_t event);

/* The same events, with every sample counted as 1. */
struct cost_metric cost_metric_counting_samples(struct cost_metric metric);

/* Whether counting its samples, and not their periods, would misplace over a tenth of the cost. */
bool cost_metric_has_uneven_periods(const struct profile *profile,
                                    const struct cost_metric *metric);

/*
 * The period of the sample in which a typical unit of the cost lies. Unlike the mean, it is hardly
 * moved by the tiny periods with which a counter at a frequency begins. A zeroed one is empty.
 */
struct typical_period {
    double sum, sum_of_squares;
};

void typical_period_add(struct typical_period *typical, struct cost cost);
/* At least 1. */
double typical_period_get(const struct typical_period *typical);

/* "count", "nanoseconds" or "bytes" */
const char *cost_unit_name(enum cost_unit unit);

/* Appends three or four digits and a unit that suits them, such as "12.5 ms" or "1.20 GB". */
void cost_write_amount(enum cost_unit unit, uint64_t amount, struct out *text);

static inline bool cost_metric_includes(const struct cost_metric *metric,
                                        const struct profile_entry *entry)
{
    for (size_t i = 0; i < COST_METRIC_MAX_EVENTS; i++)
        if (metric->events[i] == entry->event)
            return true;
    return false;
}

/* The cost as one number, in the metric's unit. */
static inline uint64_t cost_amount(const struct cost_metric *metric, struct cost cost)
{
    return metric->counts_samples ? cost.samples : cost.period;
}
