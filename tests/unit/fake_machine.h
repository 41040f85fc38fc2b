/* A made-up machine: a sysfs tree in a temporary folder, and a kernel that follows given rules. */
#pragma once

#include "events/open/event_open.h"
#include "stat/counts.h"

struct fake_open {
    struct perf_event_attr attr;
    int pid, cpu, group_fd;
    int fd;
};

struct fake_machine {
    struct machine machine;
    char root[256];
    /* The errno with which to refuse, or 0. NULL accepts everything. */
    int (*refuse)(const struct open_request *request);
    /* What reading the event gives. NULL gives nothing. */
    struct reading (*count)(const struct open_request *request);
    VEC(struct fake_open) opens; /* all that succeeded; an id is an index plus 1 */

    struct event_list events;
    struct open_events opened;
    struct error error;
};

/* For cmocka. The teardown fails if a descriptor was leaked. */
int fake_machine_setup(void **state);
int fake_machine_teardown(void **state);
#define fake_machine_test(test)                                                                    \
    cmocka_unit_test_setup_teardown(test, fake_machine_setup, fake_machine_teardown)

/* Writes a file, and the folders above it. */
void fake_file(const struct fake_machine *fake, const char *path, const char *text);
void fake_pmu_file(const struct fake_machine *fake, const char *path, const char *text);

/* Big cores 0-1 (type 4) and small ones 2-3 (type 8). */
void fake_hybrid_cpu(const struct fake_machine *fake);
/* uncore_imc_0 and _1 (types 20 and 21), which count "reads" on CPUs 0 and 2. */
void fake_memory_controllers(const struct fake_machine *fake);

/* Replaces the events, and fails the test if `text` does not parse. */
struct event *fake_parse(struct fake_machine *fake, const char *text);

size_t count_descriptors(void);
void assert_contains(const char *text, const char *part);
