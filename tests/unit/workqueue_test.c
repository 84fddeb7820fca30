#include "expect.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/task.h"
#include "engine/workqueue.h"

static int succeeded, stopped;

static bool run_quickly(UNUSED struct job *job, UNUSED struct error *err) { return true; }
static bool run_until_stopped(UNUSED struct job *job, struct error *err) {
    return task_sleep(TIME_HOUR) || error_set(err, ERROR_STOPPED, "stopped");
}

static void count_outcome(struct job *job) {
    succeeded += job->ok;
    stopped += job->err.kind == ERROR_STOPPED;
}

static void add(struct workqueue *workqueue, size_t queue, bool (*run)(struct job *, struct error *)) {
    struct job *job = HEAP_NEW(struct job);
    *job = (struct job){.run = run, .finish = count_outcome};
    workqueue_add(workqueue, queue, job);
}

TEST(a_stuck_queue_delays_no_other_and_closing_finishes_every_job) {
    enum { JOBS = 100 };
    static const struct queue_options queues[] = {{.name = "slow", .workers = 2}, {.name = "quick", .workers = 2}};
    struct workqueue *workqueue = workqueue_open(queues, COUNT(queues));
    for (int i = 0; i < JOBS; i++) {
        add(workqueue, 0, run_until_stopped);
        add(workqueue, 1, run_quickly);
    }
    for (int64_t deadline = clock_now() + TIME_MINUTE; succeeded < JOBS; workqueue_collect(workqueue))
        assert_true(task_idle(deadline) && clock_now() < deadline);
    assert_true(workqueue_is_busy(workqueue));
    workqueue_close(workqueue);
    assert_int_equal(stopped, JOBS);
}

static void count_index(void *context, size_t index) { ((atomic_int *)context)[index]++; }
static void count_when_stopped(void *context, size_t index) {
    if (!task_sleep(TIME_HOUR)) count_index(context, index);
}

TEST(for_each_visits_every_index_once_even_when_the_caller_is_stopped) {
    atomic_int counts[50] = {0};
    workqueue_for_each(COUNT(counts), 4, count_index, counts);
    task_grant_until(clock_now() + TIME_SECOND / 20);
    workqueue_for_each(COUNT(counts), 4, count_when_stopped, counts);
    task_grant_until(0);
    for (size_t i = 0; i < COUNT(counts); i++) assert_int_equal(counts[i], 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stuck_queue_delays_no_other_and_closing_finishes_every_job),
        cmocka_unit_test(for_each_visits_every_index_once_even_when_the_caller_is_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
