#include "record/stacks/shortfall.h"

#include "os/machine.h"
#include "record/capture/target.h"

#include <unistd.h>

/* Every recording has a few such samples, as a process starts or ends. They are only counted. */
enum { NOTABLE_SAMPLES = 10, NOTABLE_ONE_IN = 50 };

void shortfall_count(struct shortfall_counts *counts, struct shortfall shortfall,
                     struct warnings *warnings)
{
    (shortfall.build ? counts->unread : counts->cut)[shortfall.cause]++;
    if (shortfall.cause == SHORTFALL_UNSUPPORTED)
        warnings_add(warnings, "the frames of %s are [unread]: %s", shortfall.build->version,
                     shortfall.build->refusal);
}

const char *shortfall_explain_denial(void)
{
    AUTO_FREE char *scope = machine_read(NULL, "/proc/sys/kernel/yama/ptrace_scope");
    if (scope && scope[0] == '1' && geteuid() != 0)
        return "the process's memory may not be read, since kernel.yama.ptrace_scope allows that "
               "only for descendants; start the program under hotline, or record as root";
    return "the process's memory may not be read; that takes what a debugger needs: the same user "
           "and a process that has not changed its privileges, or root with CAP_SYS_PTRACE";
}

static const char *explain(enum shortfall_cause cause)
{
    switch (cause) {
    case SHORTFALL_DENIED:
        return shortfall_explain_denial();
    case SHORTFALL_GONE:
        return "the process had ended before it could be read; only longer runs help";
    case SHORTFALL_LATE:
        return geteuid() == 0
                   ? "the thread had run on before it could be read, as happens in a process's "
                     "first milliseconds, on a CPU that the recorder may not use, or when the "
                     "program has a real-time priority"
                   : "the thread had run on before it could be read; record as root, or leave the "
                     "machine less busy and give the program no higher priority than the recorder";
    case SHORTFALL_INCONSISTENT:
        return "the runtime's state was in the middle of a change, or does not have the layout "
               "that Hotline knows for its version; --jit-switches has the runtime name its code";
    default:
        return "they are deeper than 4096 frames or 2 MB, which is the limit";
    }
}

_Static_assert(STACK_MAX_DEPTH == 4096 && TARGET_MAX_STACK == 2 << 20, "The message has these.");

void shortfall_explain(const struct shortfall_counts *counts, uint64_t sample_count,
                       struct warnings *warnings)
{
    uint64_t notable = MAX((uint64_t)NOTABLE_SAMPLES, sample_count / NOTABLE_ONE_IN);
    for (enum shortfall_cause cause = SHORTFALL_DENIED; cause < SHORTFALL_CAUSE_COUNT; cause++) {
        if (counts->unread[cause] >= (cause == SHORTFALL_DENIED ? 1 : notable))
            warnings_add(warnings, "some frames of a runtime are [unread]: %s", explain(cause));
        if (counts->cut[cause] >= notable)
            warnings_add(warnings, "some deep stacks are cut: %s", explain(cause));
    }
}
