#include "profile/query/noise.h"

#include <math.h>

/* The chance of marking anything at all when nothing has changed. */
static const double FALSE_ALARM_RATE = 0.01;
/* How much a function's cost is assumed to differ between two runs, apart from sampling noise:
 * relative to the rest of its run, and in absolute terms, where the machine's speed varies too. */
static const double RELATIVE_DRIFT = 0.03;
static const double ABSOLUTE_DRIFT = 0.07;
/* The same for NOISE_RUNTIME and for waits, on either scale. */
static const double RUNTIME_DRIFT = 0.15;
/* The share of a whole run that is assumed to move to or from a function with NOISE_COMPILED. */
static const double COMPILED_SHIFT = 0.005;
/* Below this share, the rest of a run is too little to tell how fast the machine was. */
static const double USABLE_REST = 0.1;
enum {
    TESTABLE_SAMPLES = 20,
    WAIT_MS_PER_SAMPLE = 10,
    /* The assumed drift counts as much as this many degrees of freedom of the measured spread. */
    DRIFT_FREEDOM = 4,
    /* A spread is never as boundless as Student's distribution makes it for three or four runs. */
    EXTRA_FREEDOM = 2,
    /* From this many degrees of freedom on, Student's distribution is taken to be the normal one.
     */
    NORMAL_FREEDOM = 1000,
};

enum scale { ABSOLUTE, AGAINST_REST };

struct test {
    const struct runs *runs;
    const struct cost *costs;
    enum noise_kind kind;
};

/* A function's cost in one run. */
struct observation {
    double value;
    double whole;  /* the cost of the run, on the same scale */
    double weight; /* proportional to the number of samples that a given value leads to */
};

/* How far the later runs are from the earlier ones. */
struct distance {
    double deviations; /* standard deviations; negative if the later runs cost less */
    double freedom;    /* the degrees of freedom with which the standard deviation is known */
};

/* The number of samples that a cost is worth as evidence. A counter's periods may differ widely. */
static double count_samples(const struct runs *runs, const struct compared_run *run,
                            struct cost cost)
{
    if (runs->has_waits)
        return (double)MAX(cost.period, 1U) / (WAIT_MS_PER_SAMPLE * NS_PER_MS);
    const struct typical_period *typical = &run->typical_period;
    return typical->sum ? (double)cost.period / typical_period_get(typical) : (double)cost.samples;
}

static double sample_period(const struct runs *runs, const struct compared_run *run)
{
    return (double)MAX(run->total.period, 1U) / count_samples(runs, run, run->total);
}

/* The program's other functions, which tell how fast the machine was. */
static struct cost rest_of(const struct test *test, uint32_t run)
{
    struct cost rest = test->runs->items[run].total, apart = test->runs->items[run].runtime;
    if (test->kind != NOISE_RUNTIME)
        cost_add(&apart, test->costs[run]);
    if (apart.samples >= rest.samples || apart.period > rest.period)
        return (struct cost){0};
    cost_subtract(&rest, apart);
    return rest;
}

static struct observation observe(const struct test *test, uint32_t index, enum scale scale)
{
    const struct compared_run *run = &test->runs->items[index];
    struct cost rest = rest_of(test, index);
    /* Half a sample keeps the rest from being nothing. */
    double unit = scale == ABSOLUTE ? 1 : (double)rest.period + sample_period(test->runs, run) / 2;
    return (struct observation){.value = (double)test->costs[index].period / unit,
                                .whole = (double)run->total.period / unit,
                                .weight = scale == ABSOLUTE
                                              ? 1 / sample_period(test->runs, run)
                                              : count_samples(test->runs, run, rest) + 0.5};
}

/*
 * Sampling and the assumed drift give a least variance. Where the runs of a side differ by more,
 * their spread counts instead, and is as uncertain as Satterthwaite's formula says.
 */
static struct distance measure(const struct test *test, enum scale scale, double drift)
{
    const struct runs *runs = test->runs;
    double sums[2] = {0}, weights[2] = {0}, wholes = 0, samples = 0, squares = 0;
    for (uint32_t run = 0; run < runs_count(runs); run++) {
        struct observation seen = observe(test, run, scale);
        sums[runs_side(runs, run)] += seen.weight * seen.value;
        weights[runs_side(runs, run)] += seen.weight;
        wholes += seen.weight * seen.whole;
        samples += count_samples(runs, &runs->items[run], test->costs[run]);
    }
    double means[2] = {sums[BEFORE] / weights[BEFORE], sums[AFTER] / weights[AFTER]};
    for (uint32_t run = 0; run < runs_count(runs); run++) {
        struct observation seen = observe(test, run, scale);
        squares += seen.weight * pow(seen.value - means[runs_side(runs, run)], 2);
    }
    double weight = weights[BEFORE] + weights[AFTER];
    double mean = (sums[BEFORE] + sums[AFTER]) / weight;
    double inverse_weights = 1 / weights[BEFORE] + 1 / weights[AFTER];
    double freedom = runs_count(runs) - 2;

    double sampling = mean * mean * inverse_weights * (weight / samples + (scale == AGAINST_REST));
    double assumed =
        pow(mean * (test->kind == NOISE_RUNTIME || runs->has_waits ? RUNTIME_DRIFT : drift), 2);
    if (test->kind == NOISE_COMPILED)
        assumed += pow(COMPILED_SHIFT * wholes / weight, 2);
    double least = sampling + assumed * (0.5 / runs->counts[BEFORE] + 0.5 / runs->counts[AFTER]) *
                                  DRIFT_FREEDOM / (DRIFT_FREEDOM + freedom);
    double variance = freedom > 0 ? fmax(least, squares / freedom * inverse_weights) : least;
    return (struct distance){
        .deviations = variance > 0 ? (means[AFTER] - means[BEFORE]) / sqrt(variance) : 0,
        .freedom = variance > least
                       ? (freedom + EXTRA_FREEDOM) * pow(variance / (variance - least), 2)
                       : INFINITY};
}

/* Both tails of Student's distribution, by Abramowitz and Stegun's series 26.7.3 and 26.7.4. */
static double chance_of(struct distance distance)
{
    if (distance.freedom >= NORMAL_FREEDOM)
        return erfc(fabs(distance.deviations) / M_SQRT2);
    int freedom = (int)distance.freedom;
    double angle = atan(fabs(distance.deviations) / sqrt(freedom));
    double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;
    for (int power = freedom % 2; power <= freedom - 2; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return 1 - (freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum);
}

uint64_t noise_count_samples(const struct runs *runs, struct cost cost)
{
    return runs->has_waits ? cost.period / (WAIT_MS_PER_SAMPLE * NS_PER_MS) : cost.samples;
}

bool noise_can_test(uint64_t samples)
{
    return samples >= TESTABLE_SAMPLES;
}

int noise_test(const struct runs *runs, const struct cost *costs, enum noise_kind kind,
               uint64_t tested_samples)
{
    struct test test = {runs, costs, kind};
    uint64_t samples = 0;
    bool has_rest = !runs->has_waits; /* A wait does not take longer on a slower machine. */
    for (uint32_t run = 0; run < runs_count(runs); run++) {
        samples += noise_count_samples(runs, costs[run]);
        has_rest &= (double)rest_of(&test, run).period >=
                    USABLE_REST * (double)runs->items[run].total.period;
    }
    if (!noise_can_test(samples))
        return 0;
    struct distance distance = has_rest || runs->by_share
                                   ? measure(&test, AGAINST_REST, RELATIVE_DRIFT)
                                   : measure(&test, ABSOLUTE, ABSOLUTE_DRIFT);
    double part = (double)samples / (double)MAX(tested_samples, samples);
    if (chance_of(distance) >= FALSE_ALARM_RATE * part)
        return 0;
    int direction = distance.deviations > 0 ? 1 : -1;
    /* A share also moves when another function changes, so the cost itself must move with it. */
    if (!runs->by_share && direction * measure(&test, ABSOLUTE, RELATIVE_DRIFT).deviations <= 2)
        return 0;
    return direction;
}

double noise_spread(const struct runs *runs, const struct cost *costs, int side)
{
    double sum = 0, squares = 0, count = runs->counts[side];
    for (uint32_t run = 0; run < runs_count(runs); run++) {
        if (runs_side(runs, run) != side)
            continue;
        double value = (double)costs[run].period;
        if (runs->by_share)
            value /= (double)MAX(runs->items[run].total.period, 1U);
        sum += value;
        squares += value * value;
    }
    if (count < 2 || sum == 0)
        return NAN;
    return 100 * sqrt(fmax(squares - sum * sum / count, 0) / (count - 1)) / (sum / count);
}
