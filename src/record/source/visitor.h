/*
 * The thread that visits waiting threads, for --off-cpu. At each tick it looks only at threads that
 * have started or ended a wait since its last visit, so a long wait is read once and an idle thread
 * costs nothing. If there are many, each gets every second, fourth or nth tick, so that the work is
 * bounded by the rate of ticks.
 */
#pragma once

#include "record/capture/visit.h"
#include "record/source/drain.h"

struct visitor_options {
    struct visit_options visit;
    struct drain *drain; /* for the records of context switches */
    uint64_t tick_ns;
    void (*on_tick)(void *context); /* is called in the visitor's thread */
    void *context;
    bool follows_all; /* Otherwise it visits only the threads that it has been asked to. */
};

struct visitor;

/* It starts out paused. */
struct visitor *visitor_create(const struct visitor_options *options, struct error *error);
void visitor_destroy(struct visitor *visitor);

/* Has the thread visited thoroughly at the next tick, and followed from then on. */
void visitor_request(struct visitor *visitor, uint32_t pid, uint32_t tid);
void visitor_remove(struct visitor *visitor, uint32_t tid);

void visitor_resume(struct visitor *visitor);
/* Returns once every wait that is under way has been read. */
void visitor_pause(struct visitor *visitor);

/* Moves the visits that ended by `time` to the end of `visits`. */
void visitor_collect(struct visitor *visitor, uint64_t time, struct visits *visits);
