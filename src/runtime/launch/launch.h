/*
 * The command that is about to be recorded: its environment, which the switches edit, and what can
 * be told of the user's wishes from its words.
 */
#pragma once

#include "base/directory.h"
#include "base/out.h"

struct launch {
    struct names environment; /* NAME=VALUE */
    /* The command's words, the scripts among them, and the user's runtime variables. */
    struct out text;
};

void launch_init(struct launch *launch, char *const *environment, char *const *command);
void launch_deinit(struct launch *launch);

/* `phrases` ends with NULL. */
bool text_mentions(const char *text, const char *const *phrases);
bool launch_mentions(struct launch *launch, const char *const *phrases);

/* Whether some word of the text is a path to this program. */
bool launch_names_program(struct launch *launch, const char *program);

/* NULL if it is not set. Valid until the next change. */
const char *launch_get(const struct launch *launch, const char *name);
void launch_set(struct launch *launch, const char *name, const char *value);
/* Puts `value` before the user's, so that where the two disagree the user's wins. */
void launch_prepend(struct launch *launch, const char *name, const char *value, char separator);

/* The environment for execve. Nothing may be set afterwards. */
char *const *launch_finish(struct launch *launch);
