/* Threads that can be woken and stopped. Every wait goes through here, so a stop interrupts any blocking call.
 * Deadlines are clock_now() values, or TIME_NEVER. The main thread is a task that nobody stops. */
#pragma once
#include <poll.h>

#include "base/error.h"

struct task;

/* The name must outlive the task. Stacks are 256 KiB, and signals are blocked. */
struct task *task_start(const char *name, void (*run)(void *context), void *context);
void task_stop(struct task *task);
/* Stops the task, waits for it to return and frees it. NULL is ignored. */
void task_finish(struct task *task);
/* Ends the task's present or next task_idle. Safe from any thread and from a signal handler. */
void task_wake(struct task *task);

/* The rest concerns the calling thread. */
struct task *task_current(void);
const char *task_name(void);
bool task_stopping(void);
/* Replaces a stop with a last period of work: waits block again, and count as stopped from the deadline on. */
void task_grant_until(int64_t deadline);

/* These return false when the task is stopping. */
bool task_sleep(int64_t ms);
bool task_idle(int64_t deadline); /* until woken, too */
/* Sleeps between two attempts. Fails with ERROR_STOPPED, or with ERROR_TIMEOUT once the deadline has passed.
 */
bool task_pause(int64_t ms, int64_t deadline, struct error *err);

enum wait_result { WAIT_READY, WAIT_TIMEOUT, WAIT_WOKEN, WAIT_STOPPED };
/* poll(2) on `count` descriptors. The array needs TASK_POLL_SPARE more entries after them. */
enum { TASK_POLL_SPARE = 2 };
enum wait_result task_poll(struct pollfd *fds, size_t count, int64_t deadline, bool until_woken);
/* Waits for one descriptor; fails with ERROR_TIMEOUT or ERROR_STOPPED. */
bool task_wait_fd(int fd, short events, int64_t deadline, struct error *err);
/* An event (see os/os.h) to wait for as a condition. Like a task, it ends the process if there is no room for it. */
int task_event_open(void);
