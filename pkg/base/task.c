#include "base/task.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/os.h"

enum { STACK_SIZE = 256 * 1024 };

struct task {
    const char *name;
    void (*run)(void *);
    void *context;
    pthread_t thread;
    int stop_fd, wake_fd; /* stop_fd stays readable once signalled */
    atomic_bool stopped;
    _Atomic int64_t granted_until; /* 0 if there is no grant */
};

static _Thread_local struct task *current;

static void require(bool ok, int cause, const char *what) {
    if (ok) return;
    fprintf(stderr, "error: cannot %s: %s\n", what, strerror(cause));
    _Exit(1);
}

int task_event_open(void) {
    int event = os_event_open();
    require(event >= 0, errno, "create an event descriptor");
    return event;
}

static void open_events(struct task *task) {
    task->stop_fd = task_event_open();
    task->wake_fd = task_event_open();
}

static void *run_task(void *argument) {
    current = argument;
    current->run(current->context);
    return NULL;
}

static void spawn(struct task *task) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&task->thread, &attributes, run_task, task);
    require(!failure, failure, "start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

struct task *task_start(const char *name, void (*run)(void *context), void *context) {
    struct task *task = HEAP_NEW(struct task);
    *task = (struct task){.name = name, .run = run, .context = context};
    open_events(task);
    spawn(task);
    return task;
}

void task_stop(struct task *task) {
    task->stopped = true;
    os_event_set(task->stop_fd);
}

void task_finish(struct task *task) {
    if (!task) return;
    task_stop(task);
    pthread_join(task->thread, NULL);
    os_event_close(task->stop_fd);
    os_event_close(task->wake_fd);
    free(task);
}

void task_wake(struct task *task) { os_event_set(task->wake_fd); }

struct task *task_current(void) {
    static _Thread_local struct task own = {.name = "main"};
    if (!current) open_events(current = &own);
    return current;
}

const char *task_name(void) { return current ? current->name : "main"; }

bool task_stopping(void) {
    if (!current) return false;
    int64_t granted_until = current->granted_until;
    return granted_until ? clock_now() >= granted_until : current->stopped;
}

void task_grant_until(int64_t deadline) { task_current()->granted_until = deadline; }

enum wait_result task_poll(struct pollfd *fds, size_t count, int64_t deadline, bool until_woken) {
    struct task *task = task_current();
    int64_t granted_until = task->granted_until;
    fds[count] = (struct pollfd){.fd = granted_until ? -1 : task->stop_fd, .events = POLLIN};
    fds[count + 1] = (struct pollfd){.fd = until_woken ? task->wake_fd : -1, .events = POLLIN};
    for (size_t i = 0; i < count; i++) fds[i].revents = 0;
    while (!task_stopping()) {
        int64_t left = (granted_until ? MIN(deadline, granted_until) : deadline) - clock_now();
        int ready = poll(fds, count + TASK_POLL_SPARE, (int)MAX(0, MIN(left, TIME_DAY)));
        if (task_stopping()) break;
        if (ready > 0 && fds[count + 1].revents && os_event_clear(task->wake_fd)) return WAIT_WOKEN;
        if (ready > (fds[count + 1].revents != 0)) return WAIT_READY;
        if (clock_now() >= deadline) return WAIT_TIMEOUT;
    }
    return WAIT_STOPPED;
}

bool task_sleep(int64_t ms) {
    struct pollfd spare[TASK_POLL_SPARE];
    return task_poll(spare, 0, clock_now() + ms, false) != WAIT_STOPPED;
}

bool task_idle(int64_t deadline) {
    struct pollfd spare[TASK_POLL_SPARE];
    return task_poll(spare, 0, deadline, true) != WAIT_STOPPED;
}

bool task_pause(int64_t ms, int64_t deadline, struct error *err) {
    if (!task_sleep(ms)) return error_set(err, ERROR_STOPPED, "stopped");
    return clock_now() < deadline || error_set(err, ERROR_TIMEOUT, "timed out");
}

bool task_wait_fd(int fd, short events, int64_t deadline, struct error *err) {
    struct pollfd fds[1 + TASK_POLL_SPARE] = {{.fd = fd, .events = events}};
    /* A peer that never stops sending must not outlast the deadline. */
    enum wait_result result = clock_now() > deadline ? WAIT_TIMEOUT : task_poll(fds, 1, deadline, false);
    if (result == WAIT_READY) return true;
    return result == WAIT_STOPPED ? error_set(err, ERROR_STOPPED, "stopped")
                                  : error_set(err, ERROR_TIMEOUT, "timed out");
}
