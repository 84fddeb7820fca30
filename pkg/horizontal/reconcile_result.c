#include "horizontal/reconcile_result.h"

void policy_problem_clear(struct policy_problem *problem) {
    free(problem->message);
    *problem = (struct policy_problem){0};
}

void policy_problem_set(struct policy_problem *problem, const char *reason, const char *message) {
    if (problem->reason == reason && text_equal(problem->message, message)) return;
    policy_problem_clear(problem);
    *problem = (struct policy_problem){.reason = reason, .message = heap_copy(message)};
}

void reconcile_result_release(struct reconcile_result *result) {
    policy_problem_clear(&result->problem);
    record_release(result->target);
    snapshot_release(&result->pods);
    *result = (struct reconcile_result){0};
}

void reconcile_refuse(struct reconcile_result *result, const char *reason, const char *message) {
    if (result->in_force) policy_problem_set(&result->problem, reason, message);
    result->in_force = false;
}
