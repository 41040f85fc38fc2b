#include "record/jit/clock.h"

#include "arch/arch.h"

/* Takes the quickest of a few tries, since we may be preempted between reading the two clocks. */
static struct clock_reading read_clocks(void)
{
    struct clock_reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = arch_read_counter();
        uint64_t monotonic = monotonic_ns();
        uint64_t width = arch_read_counter() - before;
        if (width < narrowest)
            best = (struct clock_reading){.counter = before + width / 2, .monotonic = monotonic};
        narrowest = MIN(narrowest, width);
    }
    return best;
}

void jit_clock_init(struct jit_clock *clock, clockid_t samples_clock)
{
    *clock = (struct jit_clock){.clock = samples_clock, .first = read_clocks()};
    jit_clock_update(clock);
}

void jit_clock_update(struct jit_clock *clock)
{
    clock->latest = read_clocks();
    if (clock->clock != CLOCK_MONOTONIC)
        clock->offset = clock_ns(clock->clock) - monotonic_ns();
}

uint64_t jit_clock_convert(const struct jit_clock *clock, uint64_t time, bool from_counter)
{
    if (from_counter) {
        uint64_t ticks = MAX(clock->latest.counter - clock->first.counter, 1U);
        __int128 since = (__int128)(int64_t)(time - clock->latest.counter) *
                         (clock->latest.monotonic - clock->first.monotonic) / ticks;
        __int128 converted = clock->latest.monotonic + since;
        time = converted > 0 ? (uint64_t)converted : 0;
    }
    return time + clock->offset;
}
