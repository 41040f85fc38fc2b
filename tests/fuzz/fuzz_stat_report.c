/* A file of counts, through every aggregation and format. */
#include "base/file.h"
#include "stat/metrics.h"
#include "stat/recording.h"
#include "view/stat/stat.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool show_round(void *context, const struct recording_round *round, struct error *error)
{
    enum { ENOUGH_COUNTERS = 1000 };
    if (round->counts->counters.count > ENOUGH_COUNTERS)
        return false;
    CLEANUP(table_deinit)
    struct count_table table = {.options = {.aggregation = round->settings->aggregation}};
    table_add(&table, round->counts, LATEST_INTERVAL);
    metrics_derive(&table);
    CLEANUP(out_deinit) struct out out = {0};
    for (enum stat_format format = STAT_TEXT; format <= STAT_JSON; format++)
        stat_view_totals(
            &(struct stat_view){.out = &out, .format = format, .separator = ",", .title = ""},
            &table);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("counts", MFD_CLOEXEC);
    file_write_all(fd, data, size);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    struct error error;
    recording_replay(path, NULL, show_round, NULL, &error);
    return 0;
}
