/* A temporary folder for one recording: the agents' dumps, and files that the switches point to. */
#pragma once

#include "base/error.h"

struct launch_folder {
    char *path;     /* NULL until it is made. Others can pass through it, but not list it. */
    char *settings; /* inside it, for all to read: PHP lists the folder that it is given */
    char *dumps;    /* inside it, under a name that only the command is told */
    int fd;         /* locked, which tells other recorders that it is in use */
    int dumps_fd;   /* locked, which tells the agents that we still listen */
    bool holds_agents;
};

/* Also clears away the folders that this user's killed recorders have left in the same place. */
bool launch_folder_make(struct launch_folder *folder, struct error *error);

/*
 * With `still_in_use` by the command's processes, copies of agents stay, since a runtime that
 * misses its agent does not start. True if nothing is left.
 */
bool launch_folder_remove(struct launch_folder *folder, bool still_in_use);
void launch_folder_deinit(struct launch_folder *folder);

/* Makes `settings`, holding one ini file with this text. */
bool launch_folder_write_settings(struct launch_folder *folder, const char *text);

/* Copies an agent's file into it, and gives the new path, which the caller frees; or NULL. */
char *launch_folder_copy_agent(struct launch_folder *folder, const char *path);
