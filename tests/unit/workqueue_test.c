#include "expect.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/task.h"
#include "engine/fair_queue.h"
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

static size_t start_all(struct fair_queue *queue, struct job_list *running) {
    size_t before = running->len;
    for (struct job *job; (job = fair_queue_start(queue));) job_list_push(running, job);
    return running->len - before;
}

TEST(tenants_that_hang_always_leave_room_for_the_next) {
    static const struct {
        const char *name, *tenant;
        bool is_suspect;
        size_t jobs, started;
    } steps[] = {
        {"suspects have a limit of their own", "a", true, 50, 4},
        {"and do not hold up their tenant's other jobs, which get half of the rest", "a", false, 50, 14},
        {"the next tenant gets half of what is left", "b", false, 50, 7},
        {"all suspects count together", "c", true, 50, 2},
        {"however many tenants have some", "d", true, 50, 0},
        {"there is still room", "e", false, 2, 2},
    };
    struct fair_queue queue = {.capacity = 32, .suspects_per_tenant = 4};
    struct job_list running = {0};
    for (size_t i = 0; i < COUNT(steps); i++) {
        for (size_t j = 0; j < steps[i].jobs; j++) {
            struct job *job = HEAP_NEW(struct job);
            *job = (struct job){.tenant = steps[i].tenant, .is_suspect = steps[i].is_suspect};
            fair_queue_add(&queue, job);
        }
        expect_row(steps[i].name, start_all(&queue, &running) == steps[i].started);
    }
    for (struct job *job; (job = job_list_pop(&running)); start_all(&queue, &running)) {
        fair_queue_end(&queue, job);
        free(job);
    }
    assert_int_equal(queue.waiting, 0);
    fair_queue_release(&queue);
}

TEST(tenants_take_turns_and_each_keeps_its_order) {
    struct job jobs[] = {{.tenant = "a"}, {.tenant = "a"}, {.tenant = "a"}, {.tenant = "b"}, {.tenant = "b"}, {0}};
    static const size_t order[] = {0, 3, 5, 1, 4, 2};
    struct fair_queue queue = {0};
    for (size_t i = 0; i < COUNT(jobs); i++) fair_queue_add(&queue, &jobs[i]);
    for (size_t i = 0; i < COUNT(order); i++) {
        assert_ptr_equal(fair_queue_start(&queue), &jobs[order[i]]);
        fair_queue_end(&queue, &jobs[order[i]]);
    }
    fair_queue_release(&queue);
}

TEST(workers_are_added_behind_jobs_that_hang) {
    enum { JOBS = 100 };
    struct workqueue *workqueue =
        workqueue_open(&(struct queue_options){.name = "mixed", .workers = 2, .most_workers = 16}, 1);
    succeeded = stopped = 0;
    for (int i = 0; i < 2 * JOBS; i++) {
        struct job *job = HEAP_NEW(struct job);
        *job = (struct job){.run = i < JOBS ? run_until_stopped : run_quickly,
                            .finish = count_outcome,
                            .tenant = i < JOBS ? "hung" : "well"};
        workqueue_add(workqueue, 0, job);
    }
    for (int64_t deadline = clock_now() + TIME_MINUTE; succeeded < JOBS; workqueue_collect(workqueue))
        assert_true(task_idle(MIN(deadline, workqueue_tend(workqueue, clock_now()))) && clock_now() < deadline);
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
        cmocka_unit_test(tenants_that_hang_always_leave_room_for_the_next),
        cmocka_unit_test(tenants_take_turns_and_each_keeps_its_order),
        cmocka_unit_test(workers_are_added_behind_jobs_that_hang),
        cmocka_unit_test(for_each_visits_every_index_once_even_when_the_caller_is_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
