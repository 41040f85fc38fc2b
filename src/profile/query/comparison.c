#include "profile/query/comparison.h"

#include <math.h>

/* The chance of marking anything at all when nothing has changed. */
static const double FALSE_ALARM_RATE = 0.01;
/* How much a function's cost varies between runs, apart from sampling noise: relative to the rest
 * of its run, and in absolute terms, where the machine's speed varies too. */
static const double RELATIVE_DRIFT = 0.03;
static const double ABSOLUTE_DRIFT = 0.07;
/* Below this share, the rest of a run is too little to tell how fast the machine was. */
static const double USABLE_REST = 0.1;
/* Functions with fewer samples cannot become significant, so they raise no false alarms. */
enum { TESTABLE_SAMPLES = 20 };

int comparison_side(const struct comparison *comparison, const struct profile_entry *entry)
{
    int side = (int)comparison->profile->threads.items[entry->thread].recording;
    return entry->event == comparison->events[side] ? side : -1;
}

/* By how many standard deviations `after` exceeds `ratio` times `before`. The ratio itself is
 * uncertain, with this variance of its logarithm. */
static double excess(double before, double after, double ratio, double ratio_variance)
{
    double expected_part = ratio / (1 + ratio);
    double variance = (before + after) * expected_part * (1 - expected_part);
    return (after - (before + after) * expected_part) /
           sqrt(variance * (1 + variance * ratio_variance));
}

static bool is_unlikely(double deviations, size_t test_count)
{
    return erfc(fabs(deviations) / M_SQRT2) * (double)MAX(test_count, 1U) < FALSE_ALARM_RATE;
}

/* The number of samples that a cost is worth as evidence. A counter's periods may differ widely. */
static double count_samples(const struct comparison *comparison, int side, struct cost cost)
{
    const struct typical_period *typical = &comparison->typical_periods[side];
    return typical->sum ? (double)cost.period / typical_period_get(typical) : (double)cost.samples;
}

static double sample_period(const struct comparison *comparison, int side)
{
    struct cost total = comparison->totals[side];
    return (double)MAX(total.period, 1U) / count_samples(comparison, side, total);
}

static bool is_significant(const struct comparison *comparison, const struct cost costs[2],
                           size_t test_count)
{
    if (costs[BEFORE].samples + costs[AFTER].samples < TESTABLE_SAMPLES)
        return false;
    double own[2];
    double rest[2];
    bool has_rest = true;
    for (int side = BEFORE; side <= AFTER; side++) {
        double total = count_samples(comparison, side, comparison->totals[side]);
        own[side] = count_samples(comparison, side, costs[side]);
        rest[side] = total - own[side] + 0.5;
        has_rest &= rest[side] >= USABLE_REST * total;
    }
    double rate_ratio = sample_period(comparison, BEFORE) / sample_period(comparison, AFTER);
    if (!has_rest && !comparison->options.by_share)
        return is_unlikely(excess(own[BEFORE], own[AFTER], rate_ratio, pow(ABSOLUTE_DRIFT, 2)), 1);

    double relative = excess(own[BEFORE], own[AFTER], rest[AFTER] / rest[BEFORE],
                             1 / rest[BEFORE] + 1 / rest[AFTER] + pow(RELATIVE_DRIFT, 2));
    /* A share also moves when another function changes, so the cost itself must move with it. */
    double absolute = excess(own[BEFORE], own[AFTER], rate_ratio, pow(RELATIVE_DRIFT, 2));
    return is_unlikely(relative, test_count) &&
           (comparison->options.by_share || (relative > 0 ? absolute : -absolute) > 2);
}

struct comparison_row comparison_evaluate(const struct comparison *comparison,
                                          const struct cost costs[2], size_t test_count)
{
    double amounts[2];
    for (int side = BEFORE; side <= AFTER; side++) {
        amounts[side] = (double)costs[side].period;
        if (comparison->options.by_share)
            amounts[side] /= (double)MAX(comparison->totals[side].period, 1U);
    }
    struct comparison_row row = {.costs = {costs[BEFORE], costs[AFTER]},
                                 .significant = is_significant(comparison, costs, test_count)};
    if (amounts[AFTER] != amounts[BEFORE])
        row.change = amounts[BEFORE] > 0 ? 100 * (amounts[AFTER] / amounts[BEFORE] - 1) : INFINITY;
    return row;
}

const char *comparison_verdict(const struct comparison_row *row)
{
    if (!row->significant)
        return "noise";
    return row->change > 0 ? "slower" : "faster";
}

double comparison_whole_change(const struct comparison *comparison)
{
    return percent_of(comparison->totals[AFTER].period, comparison->totals[BEFORE].period) - 100;
}

void comparison_write_name(const struct comparison *comparison, uint32_t function, struct out *text)
{
    struct profile_function bare = comparison->profile->functions.items[function];
    bare.name = bare.bare_name;
    profile_function_write_name(&bare, text);
}

/* Functions are matched by name alone, since image and line may change from build to build. */
static void match_functions(struct comparison *comparison)
{
    size_t count = comparison->profile->functions.count;
    CLEANUP(interner_deinit) struct interner names = {0};
    CLEANUP(out_deinit) struct out name = {0};
    AUTO_VEC struct u32s firsts = {0};
    comparison->representatives = xcalloc(count, sizeof(uint32_t));
    for (uint32_t function = 0; function < count; function++) {
        name.size = 0;
        comparison_write_name(comparison, function, &name);
        uint32_t id = interner_add_string(&names, out_string(&name));
        if (id == firsts.count)
            vec_push(&firsts, function);
        comparison->representatives[function] = firsts.items[id];
    }
}

static bool choose_event(struct comparison *comparison, uint32_t side, struct error *error)
{
    const struct profile *profile = comparison->profile;
    const char *name = comparison->options.event;
    uint32_t *event = &comparison->events[side];
    *event = NO_ID;
    vec_for_each (entry, &profile->entries)
        if (profile->threads.items[entry->thread].recording == side && entry->event < *event &&
            (!name || profile_event_has_name(&profile->events.items[entry->event], name)))
            *event = entry->event;
    return *event != NO_ID || error_set(error, "%s has no samples%s%s to compare",
                                        perf_reader_info(profile->recordings.items[side])->path,
                                        name ? " of " : "", name ? name : "");
}

static void sum_functions(struct comparison *comparison)
{
    const struct profile *profile = comparison->profile;
    size_t count = profile->functions.count;
    AUTO_FREE struct comparison_row *rows = xcalloc(count, sizeof *rows);
    AUTO_FREE const struct profile_entry **counted_for = xcalloc(count, sizeof *counted_for);
    bool is_counter = cost_metric_of_event(profile, comparison->events[AFTER]).unit == COST_COUNT;
    vec_for_each (entry, &profile->entries) {
        int side = comparison_side(comparison, entry);
        if (side < 0)
            continue;
        cost_add(&comparison->totals[side], entry_cost(entry));
        if (is_counter)
            typical_period_add(&comparison->typical_periods[side], entry_cost(entry));
        const struct profile_stack *stack = &profile->stacks.items[entry->stack];
        for (uint32_t i = 0; i < (comparison->options.inclusive ? stack->depth : 1); i++) {
            const struct profile_location *location =
                &profile->locations.items[stack->locations[i]];
            uint32_t function =
                comparison->representatives[profile_location_function(profile, location)];
            if (counted_for[function] != entry)
                cost_add(&rows[function].costs[side], entry_cost(entry));
            counted_for[function] = entry;
        }
    }

    size_t test_count = 0;
    for (size_t i = 0; i < count; i++)
        test_count +=
            rows[i].costs[BEFORE].samples + rows[i].costs[AFTER].samples >= TESTABLE_SAMPLES;
    for (uint32_t function = 0; function < count; function++) {
        if (!counted_for[function])
            continue;
        vec_push(&comparison->rows,
                 comparison_evaluate(comparison, rows[function].costs, test_count));
        vec_last(&comparison->rows)->function = function;
    }
}

static double size_of_change(const struct comparison *comparison, const struct comparison_row *row)
{
    const struct cost *totals = comparison->totals;
    double scale = comparison->options.by_share
                       ? (double)totals[AFTER].period / (double)MAX(totals[BEFORE].period, 1U)
                       : 1;
    return fabs((double)row->costs[AFTER].period - scale * (double)row->costs[BEFORE].period);
}

static int compare_rows(const void *a, const void *b, void *comparison)
{
    const struct comparison_row *left = a;
    const struct comparison_row *right = b;
    if (left->significant != right->significant)
        return left->significant ? -1 : 1;
    int order = COMPARE(size_of_change(comparison, right), size_of_change(comparison, left));
    return order ? order : COMPARE(left->function, right->function);
}

bool comparison_init(struct comparison *comparison, const struct profile *profile,
                     const struct comparison_options *options, struct error *error)
{
    *comparison = (struct comparison){.profile = profile, .options = *options};
    if (!choose_event(comparison, BEFORE, error) || !choose_event(comparison, AFTER, error))
        return false;
    const struct profile_event *before = &profile->events.items[comparison->events[BEFORE]];
    const struct profile_event *after = &profile->events.items[comparison->events[AFTER]];
    if (before != after && !options->by_share &&
        (before->attr.type != after->attr.type || before->attr.config != after->attr.config))
        return error_set(error,
                         "%s cannot be compared with %s; choose an event with -e, or use --shares",
                         before->name, after->name);
    match_functions(comparison);
    sum_functions(comparison);
    qsort_r(comparison->rows.items, comparison->rows.count, sizeof *comparison->rows.items,
            compare_rows, comparison);
    return true;
}

void comparison_deinit(struct comparison *comparison)
{
    vec_deinit(&comparison->rows);
    free(comparison->representatives);
}
