#include "events/open/control.h"

#include "base/out.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const COMMANDS[] = {
    [CONTROL_ENABLE] = "enable",
    [CONTROL_DISABLE] = "disable",
    [CONTROL_STOP] = "stop",
    [CONTROL_PING] = "ping",
};

/*
 * A FIFO that is opened read-write does not block in open, and gives no end of file when its other
 * end closes.
 */
static bool open_fifo(const char *path, int *fd, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
        return error_set(error, "%s is not a FIFO; make one with mkfifo", path);
    *fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return *fd >= 0 || error_set_errno(error, errno, "cannot open the FIFO %s", path);
}

static bool take_descriptor(const char *text, int *fd, struct error *error)
{
    uint64_t number;
    if (!parse_u64(text, 10, &number) || number > INT32_MAX || fcntl((int)number, F_GETFD) < 0)
        return error_set(error, "--control: '%s' is not an open descriptor", text);
    *fd = (int)number;
    return true;
}

bool control_init(struct control *control, const char *text, struct error *error)
{
    *control = (struct control){0};
    if (!text)
        return true;
    bool is_fifo = str_starts_with(text, "fifo:");
    if (!is_fifo && !str_starts_with(text, "fd:"))
        return error_set(error, "--control takes fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'", text);
    *control = (struct control){.is_open = true, .fd = -1, .ack_fd = -1, .owns_fds = is_fifo};
    AUTO_FREE char *copy = xstrdup(strchr(text, ':') + 1);
    char *ack = copy;
    const char *commands = strsep(&ack, ",");
    bool (*get)(const char *, int *, struct error *) = is_fifo ? open_fifo : take_descriptor;
    if (get(commands, &control->fd, error) && (!ack || !*ack || get(ack, &control->ack_fd, error)))
        return true;
    control_deinit(control);
    return false;
}

void control_deinit(struct control *control)
{
    if (control->is_open && control->owns_fds) {
        close_indirect(&control->fd);
        close_indirect(&control->ack_fd);
    }
    *control = (struct control){0};
}

static bool is_ready(int fd, short events)
{
    return fd >= 0 && poll(&(struct pollfd){.fd = fd, .events = events}, 1, 0) > 0;
}

static void read_more(struct control *control)
{
    size_t room = sizeof control->pending - 1 - control->pending_size;
    if (!room || !is_ready(control->fd, POLLIN))
        return;
    ssize_t got = read(control->fd, control->pending + control->pending_size, room);
    if (got > 0) {
        control->pending_size += (size_t)got;
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        if (control->owns_fds)
            close(control->fd);
        control->fd = -1;
    }
}

static enum control_command find_command(const char *line)
{
    for (size_t i = CONTROL_ENABLE; i < ARRAY_SIZE(COMMANDS); i++)
        if (str_equal(line, COMMANDS[i]))
            return (enum control_command)i;
    return CONTROL_NONE;
}

/* A command ends with a line break or a NUL. One that is complete needs neither. */
enum control_command control_next(struct control *control)
{
    if (!control->is_open)
        return CONTROL_NONE;
    read_more(control);
    while (control->pending_size) {
        char *pending = control->pending;
        pending[control->pending_size] = '\0';
        size_t length = strcspn(pending, "\r\n");
        AUTO_FREE char *line = xstrndup(pending, length);
        enum control_command command = find_command(line);
        if (!command && length == control->pending_size && length < sizeof control->pending - 1)
            break;
        size_t used = MIN(length + 1, control->pending_size);
        control->pending_size -= used;
        memmove(pending, pending + used, control->pending_size);
        if (!length)
            continue;
        if (!command)
            message_print("--control: unknown command '%s'; there are enable, disable, stop and "
                          "ping",
                          line);
        return command ? command : CONTROL_PING;
    }
    return CONTROL_NONE;
}

void control_acknowledge(struct control *control)
{
    /* perf sends the NUL too, and its clients read five bytes. */
    static const char ACK[] = "ack\n";
    if (!control->is_open || !is_ready(control->ack_fd, POLLOUT))
        return;
    /* SIGPIPE is blocked, so that a reader that has gone away does not kill us. */
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    if (write(control->ack_fd, ACK, sizeof ACK) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool control_parse_delay(void *delay_ms, const char *text, struct error *error)
{
    uint64_t number = 0;
    bool waits = str_equal(text, "-1");
    if (!waits && (!parse_u64(text, 10, &number) || number > INT32_MAX))
        return error_set(error, "'%s' is neither a number of milliseconds nor -1", text);
    *(int64_t *)delay_ms = waits ? -1 : (int64_t)number;
    return true;
}
