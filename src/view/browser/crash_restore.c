#include "view/browser/crash_restore.h"

#include "base/file.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const int FAULTS[] = {SIGBUS, SIGSEGV, SIGILL, SIGFPE, SIGABRT};

/* A signal handler can reach nothing but a global. */
static struct {
    struct termios modes;
    char sequence[256];
    struct sigaction earlier[ARRAY_SIZE(FAULTS)];
} saved;

static void restore_terminal(void)
{
    file_write_all(STDOUT_FILENO, saved.sequence, strlen(saved.sequence));
    tcsetattr(STDOUT_FILENO, TCSANOW, &saved.modes);
}

/* On return the instruction faults again, and the earlier handler gets its address. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    restore_terminal();
    crash_restore_disable();
    if (info->si_code <= 0)
        raise(number);
}

void crash_restore_enable(const struct termios *modes, const char *sequence)
{
    saved.modes = *modes;
    snprintf(saved.sequence, sizeof saved.sequence, "%s", sequence);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < ARRAY_SIZE(FAULTS); i++)
        sigaction(FAULTS[i], &action, &saved.earlier[i]);
    before_out_of_memory_exit(restore_terminal);
}

void crash_restore_disable(void)
{
    before_out_of_memory_exit(NULL);
    for (size_t i = 0; i < ARRAY_SIZE(FAULTS); i++)
        sigaction(FAULTS[i], &saved.earlier[i], NULL);
}
