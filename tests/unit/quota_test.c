#include "expect.h"

#include "kube/cache.h"
#include "model/sizing/quota_room.h"
#include "objects/quota.h"
#include "json/yaml.h"

/* Pods whose CPU request and limit go from one size to another. */
struct change {
    int64_t pods, surge, from, to;
};

static const struct {
    const char *quota;
    struct change api, web;
    const char *warning; /* NULL for none */
} cases[] = {
    {"spec: {hard: {cpu: 3}}, status: {used: {cpu: 2}}", {1, 1, 1000, 500}, {1, 1, 1000, 500}, NULL},
    {"spec: {hard: {cpu: 3}}, status: {used: {cpu: 2}}",
     {1, 1, 1000, 500},
     {1, 1, 1000, 501},
     "shop/room has room for 1 of requests.cpu, but rolling out api, web at once takes up to 1001m of requests.cpu: some new"},
    {"spec: {hard: {limits.cpu: 2}}, status: {used: {limits.cpu: 1}}",
     {4, 1, 100, 300},
     {2, 1, 300, 200},
     "at once takes up to 1100m of limits.cpu: some new pods will be refused"},
    {"spec: {hard: {cpu: 2}}, status: {used: {cpu: 1}}", {4, 1, 100, 325}, {2, 1, 300, 200}, ": web may not finish"},
    {"spec: {hard: {cpu: 9}}, status: {used: {cpu: 9}}",
     {1, 1, 8000, 10},
     {1, 0, 1000, 10},
     "rolling out api takes up to 10m of requests.cpu: api may not finish"},
    {"spec: {hard: {pods: 1k}}, status: {used: {pods: 999}}", {1, 1, 9, 1}, {1, 1, 9, 1}, "room for 1 pod, but"},
    {"spec: {hard: {cpu: 3, count/pods: 2}}, status: {used: {cpu: 2, count/pods: 2}}",
     {1, 1, 1000, 600},
     {1, 1, 1000, 600},
     "2 pods: api, web may not finish"},
    {"spec: {hard: {cpu: 0}, scopes: [Terminating]}", {1, 1, 1000, 500}, {1, 1, 1000, 500}, NULL},
};

static struct rollout rollout_of(const char *name, const char *namespace, struct change change) {
    static const struct pod_extras extras = {0};
    int64_t held = change.pods * change.from;
    return (struct rollout){
        name, {namespace, &extras, change.pods, change.surge, {{held}, {held}}}, {{change.to}, {change.to}}};
}

TEST(rollouts_that_begin_together) {
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct error err;
        const char *text = arena_printf(&arena, "{metadata: {namespace: shop, name: room}, %s}", cases[i].quota);
        const struct cache_source source = quota_source(NULL);
        const struct record *quota = record_decode_whole(&arena, &source, yaml_parse(&arena, str_of(text), &err));
        const struct constraints constraints = {.records[CONSTRAINT_QUOTAS] = {&quota, 1}};
        struct rollout rollouts[] = {rollout_of("api", "shop", cases[i].api), rollout_of("web", "shop", cases[i].web),
                                     rollout_of("other", "elsewhere", (struct change){9, 9, 1000, 9000})};
        text_list warnings =
            quota_room_check_rollouts(&constraints, &(rollout_list){rollouts, COUNT(rollouts)}, false, &arena);
        assert_int_equal(warnings.len, cases[i].warning != NULL);
        if (cases[i].warning) expect_contains(warnings.items[0], cases[i].warning);
    }
    arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rollouts_that_begin_together)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
