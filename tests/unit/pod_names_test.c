#include "expect.h"

#include "usage/pod_names.h"

#define FIFTY "aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeee"

static const struct {
    const char *kind, *name;
} workloads[] = {
    {"Deployment", "web"},
    {"Deployment", "web-api"},
    {"CronJob", "web"},
    {"StatefulSet", "db"},
    {"DaemonSet", "agent"},
    {"Job", "migrate"},
    {"Rollout", "shop"},
    {"Deployment", FIFTY},
    {"Deployment", FIFTY "-long-name"},
    {"Job", "x" FIFTY "-twins-one"},
    {"Job", "x" FIFTY "-twins-two"},
};

TEST(test_pods_lead_to_their_workloads) {
    static const struct {
        const char *pod;
        int owner; /* an index of workloads, or -1 */
    } cases[] = {
        {"web-7d9f8b6c54-x2k4p", 0},
        {"web-api-66b6c48dd5-x2k4p", 1},
        {"web-29453760-x2k4p", 2},
        {"web-29453760-3-x2k4p", 2},
        {"web-canary-x2k4p", -1},
        {"web-admin-7d9f8b6c54-x2k4p", -1},
        {"web-x2k4p", -1},
        {"web-0", -1},
        {"db-12", 3},
        {"db-backup-0", -1},
        {"agent-x2k4p", 4},
        {"agent-7d9f8b6c54-x2k4p", -1},
        {"migrate-x2k4p", 5},
        {"migrate-4-x2k4p", 5},
        {"shop-7d9f8b6c54-x2k4p", 6},
        {"shop-1", 6},
        {FIFTY "-7d9f8b6x2k4p", 7},
        {FIFTY "-long-nax2k4p", 8},
        {"x" FIFTY "-twins-x2k4p", -1},
        {"", -1},
    };
    struct pod_names owners = {0};
    int numbers[COUNT(workloads)];
    for (size_t i = 0; i < COUNT(workloads); i++) {
        numbers[i] = (int)i;
        pod_names_add(&owners, "shop", workloads[i].kind, workloads[i].name, &numbers[i]);
    }
    for (size_t i = 0; i < COUNT(cases); i++) {
        const int *found = pod_names_find(&owners, "shop", cases[i].pod);
        if ((found ? *found : -1) != cases[i].owner) fail_msg("%s leads to %d", cases[i].pod, found ? *found : -1);
        assert_null(pod_names_find(&owners, "other", cases[i].pod));
    }
    pod_names_release(&owners);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_pods_lead_to_their_workloads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
