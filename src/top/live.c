#include "top/live.h"

#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20, STANDARD_FDS = 3, READ_MS = 10, CROWDED_READ_MS = 50 };

struct live_recording {
    const struct profile_options *profile_options;
    struct recorder *recorder;
    pthread_t thread;
    int data[2]; /* a pipe; the stream reads a copy of its descriptor */
    int output;  /* from the command, or -1 */

    /* The thread sets these, and `is_over` last. */
    bool recorded;
    struct record_summary summary;
    struct error record_error;
    int status;
    atomic_bool is_over;

    struct profile_stream *stream;
    bool at_end, unreadable;
    struct error read_error;
};

/* The command inherits our standard descriptors, so they are redirected while it is forked. */
static struct recorder *create_with_captured_output(struct live_recording *live,
                                                    struct record_options *options, int *status,
                                                    struct error *error)
{
    int output[2];
    if (pipe2(output, O_CLOEXEC) != 0) {
        error_set_errno(error, errno, "cannot make a pipe");
        return NULL;
    }
    live->output = output[0];
    fcntl(live->output, F_SETFL, O_NONBLOCK);
    fcntl(live->output, F_SETPIPE_SZ, PIPE_BYTES);
    AUTO_CLOSE int sink = output[1];
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int saved[STANDARD_FDS];
    for (int fd = 0; fd < STANDARD_FDS; fd++) {
        saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FDS) : -1;
        if (saved[fd] >= 0)
            dup2(fd == STDIN_FILENO ? nothing : sink, fd);
    }
    struct recorder *recorder = recorder_create(options, status, error);
    for (int fd = 0; fd < STANDARD_FDS; fd++) {
        if (saved[fd] >= 0)
            dup2(saved[fd], fd);
        close_indirect(&saved[fd]);
    }
    return recorder;
}

struct live_recording *live_recording_create(struct record_options *options,
                                             const struct profile_options *profile_options,
                                             bool hide_command, int *status, struct error *error)
{
    struct live_recording *live = xmalloc(sizeof *live);
    *live =
        (struct live_recording){.profile_options = profile_options, .data = {-1, -1}, .output = -1};
    *status = EXIT_FAILURE;
    if (pipe2(live->data, O_CLOEXEC) == 0) {
        fcntl(live->data[0], F_SETPIPE_SZ, PIPE_BYTES);
        options->live = true;
        options->output.path = NULL;
        options->output.fd = live->data[1];
        live->recorder = hide_command && options->command
                             ? create_with_captured_output(live, options, status, error)
                             : recorder_create(options, status, error);
    } else {
        error_set_errno(error, errno, "cannot make a pipe");
    }
    if (live->recorder)
        return live;
    live_recording_destroy(live);
    return NULL;
}

void live_recording_destroy(struct live_recording *live)
{
    if (!live)
        return;
    profile_stream_close(live->stream);
    recorder_destroy(live->recorder);
    close_indirect(&live->data[0]);
    close_indirect(&live->data[1]);
    close_indirect(&live->output);
    free(live);
}

static void *record(void *argument)
{
    struct live_recording *live = argument;
    live->recorded = recorder_run(live->recorder, &live->summary, &live->record_error);
    close(live->data[1]);
    live->data[1] = -1;
    live->status = recorder_wait(live->recorder);
    live->is_over = true;
    return NULL;
}

bool live_recording_start(struct live_recording *live, struct error *error)
{
    int code = pthread_create(&live->thread, NULL, record, live);
    return !code || error_set_errno(error, code, "cannot start a thread");
}

void live_recording_stop(struct live_recording *live, int signal_number, bool already_got_it)
{
    recorder_stop(live->recorder, signal_number, already_got_it);
}

static int bytes_waiting(int fd)
{
    int size = 0;
    ioctl(fd, FIONREAD, &size);
    return size;
}

bool live_recording_is_crowded(const struct live_recording *live)
{
    /* Small writes leave the pipe's pages partly empty. */
    return bytes_waiting(live->data[0]) >= fcntl(live->data[0], F_GETPIPE_SZ) / 4;
}

bool live_recording_is_over(const struct live_recording *live)
{
    return live->is_over;
}

bool live_recording_has_worked(const struct live_recording *live)
{
    return live->is_over && live->recorded;
}

static void read_waiting(int fd, struct out *out)
{
    size_t size = (size_t)bytes_waiting(fd);
    ssize_t got = size ? read(fd, out_reserve(out, size), size) : 0;
    out->size += (size_t)MAX(got, 0);
}

struct profile_piece *live_recording_read(struct live_recording *live)
{
    if (live->unreadable) {
        CLEANUP(out_deinit) struct out dropped = {0}; /* so that the recorder can finish */
        read_waiting(live->data[0], &dropped);
        return NULL;
    }
    if (live->at_end || (!live->stream && !bytes_waiting(live->data[0])))
        return NULL;
    if (!live->stream)
        live->stream =
            profile_stream_open_fd(fcntl(live->data[0], F_DUPFD_CLOEXEC, 0), "the live recording",
                                   live->profile_options, &live->read_error);
    int wait_ms = live_recording_is_crowded(live) ? CROWDED_READ_MS : READ_MS;
    if (live_recording_has_worked(live))
        wait_ms = PERF_READ_ALL;
    struct profile_piece *piece =
        live->stream
            ? profile_stream_next_piece(live->stream, wait_ms, &live->at_end, &live->read_error)
            : NULL;
    live->unreadable = !piece;
    if (live->unreadable)
        live_recording_stop(live, SIGTERM, false);
    return piece;
}

struct profile *live_recording_sum(struct live_recording *live, const struct profile_window *window)
{
    return profile_stream_sum(live->stream, window->pieces.items, window->pieces.count);
}

void live_recording_take_output(struct live_recording *live, struct out *output, size_t limit)
{
    if (live->output >= 0)
        read_waiting(live->output, output);
    if (output->size <= limit)
        return;
    const char *end = output->data + output->size;
    const char *line_break = memchr(end - limit, '\n', limit - 1);
    const char *start = line_break ? line_break + 1 : end - limit;
    output->size = (size_t)(end - start);
    memmove(output->data, start, output->size);
}

bool live_recording_finish(struct live_recording *live, int *status, struct error *error)
{
    pthread_join(live->thread, NULL);
    bool ok = live->recorded && !live->unreadable;
    *status = ok || live->summary.command_failed ? live->status : EXIT_FAILURE;
    if (!ok)
        *error = live->recorded ? live->read_error : live->record_error;
    return ok;
}
