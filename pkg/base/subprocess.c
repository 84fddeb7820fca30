#include "base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/task.h"
#include "os/os.h"

enum { EXIT_POLL_MS = 2, STREAM_COUNT = 2 };

/* Returns 0 or an errno value. The child must not inherit our threads' blocked signals or an ignored SIGPIPE. */
static int spawn(const struct subprocess *process, int output, int errors, pid_t *child) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (errors >= 0) posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
    if (!process->shares_input) posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawnp(child, process->arguments[0], &files, &attributes, (char *const *)process->arguments,
                               process->environment ? (char *const *)process->environment : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

static bool read_streams(const struct subprocess *process, int output, int errors, struct error *err) {
    struct pollfd streams[STREAM_COUNT + TASK_POLL_SPARE] = {{.fd = output, .events = POLLIN},
                                                             {.fd = errors, .events = POLLIN}};
    struct buf *texts[STREAM_COUNT] = {process->output, process->errors};
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        if (task_poll(streams, STREAM_COUNT, process->deadline, false) != WAIT_READY) {
            if (!task_pause(0, process->deadline, err)) return false;
            continue;
        }
        for (size_t i = 0; i < STREAM_COUNT; i++) {
            if (!streams[i].revents) continue;
            char bytes[16 * KIB];
            ssize_t got = read(streams[i].fd, bytes, sizeof bytes);
            if (got > 0) buf_add(texts[i], bytes, (size_t)got);
            if (got <= 0) streams[i].fd = -1;
            if (texts[i]->len > process->max_bytes)
                return error_set(err, ERROR_FAILED, "it printed more than %zu MiB", process->max_bytes / MIB);
        }
    }
    return true;
}

static bool collect(struct subprocess *process, pid_t child, int output, int errors, struct error *err) {
    int status = 0;
    bool ok = read_streams(process, output, errors, err);
    while (ok && waitpid(child, &status, WNOHANG) == 0) ok = task_pause(EXIT_POLL_MS, process->deadline, err);
    if (!ok) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        return false;
    }
    if (WIFSIGNALED(status)) return error_set(err, ERROR_FAILED, "it was ended by signal %d", WTERMSIG(status));
    process->exit_status = WEXITSTATUS(status);
    return !process->exit_status || error_set(err, ERROR_FAILED, "it failed with exit status %d", process->exit_status);
}

static void close_if_open(int fd) {
    if (fd >= 0) close(fd);
}

bool subprocess_run(struct subprocess *process, struct error *err) {
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    pid_t child = 0;
    process->exit_status = 0;
    int failure =
        os_pipe(output) && (!process->errors || os_pipe(errors)) ? spawn(process, output[1], errors[1], &child) : errno;
    close_if_open(output[1]);
    close_if_open(errors[1]);
    bool ok = !failure && collect(process, child, output[0], errors[0], err);
    close_if_open(output[0]);
    close_if_open(errors[0]);
    if (failure == ENOENT) return error_set(err, ERROR_NOT_FOUND, "the program was not found");
    return failure ? error_set(err, ERROR_FAILED, "cannot run it: %s", strerror(failure)) : ok;
}
