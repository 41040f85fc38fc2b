/* A recorder on a thread of its own, whose output is read back as profiles while it runs. */
#pragma once

#include "profile/profile.h"
#include "record/options.h"
#include "top/window.h"

struct live_recording;

/*
 * As recorder_create; it sets the options' output. With `hide_command`, the command cannot read
 * from the terminal, and what it would write there is kept for live_recording_take_output.
 */
struct live_recording *live_recording_create(struct record_options *options,
                                             const struct profile_options *profile_options,
                                             bool hide_command, int *status, struct error *error);
/* Destroy its profiles first. If it was started, call live_recording_finish before this. */
void live_recording_destroy(struct live_recording *live);

bool live_recording_start(struct live_recording *live, struct error *error);
/* As recorder_stop. */
void live_recording_stop(struct live_recording *live, int signal_number, bool already_got_it);

/*
 * Whether the pipe is filling up, so that the recorder will block unless live_recording_read is
 * called.
 */
bool live_recording_is_crowded(const struct live_recording *live);
/* Whether the recorder and the command have ended. One more read then gets the rest. */
bool live_recording_is_over(const struct live_recording *live);

/* Whether it is over, and the recorder did not fail. */
bool live_recording_has_worked(const struct live_recording *live);

/*
 * Returns the samples since the last call; NULL if the recording has not begun, or cannot be read.
 */
struct profile_piece *live_recording_read(struct live_recording *live);

/* One profile of the window's pieces, of which there must be at least one. */
struct profile *live_recording_sum(struct live_recording *live,
                                   const struct profile_window *window);

/* Appends what the command has written, and drops old lines to keep about `limit` bytes. */
void live_recording_take_output(struct live_recording *live, struct out *output, size_t limit);

/*
 * Call this once it is over. `*status` is the command's exit status, or on failure that of the
 * failure.
 */
bool live_recording_finish(struct live_recording *live, int *status, struct error *error);
