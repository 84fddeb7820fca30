#include "fixtures.h"

#include "model/sizing/staging.h"
#include "objects/quota.h"

static const struct kube_resource rollouts = {
    .api_version = "argoproj.io/v1alpha1", .plural = "rollouts", .kind = "Rollout"};
#define DEPLOYMENT &kube_deployments
#define STATEFUL_SET &kube_stateful_sets
#define DAEMON_SET &kube_daemon_sets

static const struct rollout_state *state_of(const struct kube_resource *kind, const char *spec, const char *status) {
    return fixture_record(sizeof(struct rollout_state), rollout_state_decode, (void *)kind,
                          arena_printf(&fixtures, "{'spec':{%s},'status':{'observedGeneration':2%s%s}}", spec,
                                       *status ? "," : "", status));
}

TEST(outages_and_deferrals) {
    static const struct {
        const struct kube_resource *kind;
        const char *spec, *status;
        int64_t pods;
        const char *want; /* A part of the deferral or else of the outage; NULL for neither. */
    } cases[] = {
        {DEPLOYMENT, "'replicas':1", "", 1, NULL},
        {DEPLOYMENT, "'replicas':3,'strategy':{'type':'Recreate'}", "", 3, "Recreate"},
        {DEPLOYMENT, "'replicas':3,'strategy':{'type':'Recreate'}", "", 0, NULL},
        {DEPLOYMENT, "'replicas':3,'paused':true,'strategy':{'type':'Recreate'}", "", 3, "resumed"},
        {DEPLOYMENT, "'replicas':0", "", 0, "when it has pods"},
        {DEPLOYMENT, "'replicas':1,'strategy':{'rollingUpdate':{'maxUnavailable':1}}", "", 1, "only pod"},
        {DEPLOYMENT, "'replicas':1,'strategy':{'rollingUpdate':{'maxUnavailable':'99%'}}", "", 1, NULL},
        {DEPLOYMENT, "'replicas':1,'strategy':{'rollingUpdate':{'maxUnavailable':'25%','maxSurge':0}}", "", 1,
         "only pod"},
        {DEPLOYMENT, "'replicas':4,'strategy':{'rollingUpdate':{'maxUnavailable':'100%'}}", "", 4, "every pod"},
        {STATEFUL_SET, "'replicas':1", "", 1, "only pod"},
        {STATEFUL_SET, "'replicas':2", "", 2, NULL},
        {STATEFUL_SET, "'replicas':1,'updateStrategy':{'type':'OnDelete'}", "", 1, "deleted"},
        {STATEFUL_SET, "'replicas':2,'updateStrategy':{'rollingUpdate':{'partition':2}}", "", 2, "partition"},
        {DAEMON_SET, "", "'desiredNumberScheduled':1", 1, NULL},
        {DAEMON_SET, "'updateStrategy':{'rollingUpdate':{'maxUnavailable':'100%'}}", "'desiredNumberScheduled':9", 9,
         "every pod"},
        {&kube_cron_jobs, "", "", 1, "next run"},
        {&rollouts, "'replicas':1,'strategy':{'canary':{}}", "", 1, NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct rollout_state *rollout = state_of(cases[i].kind, cases[i].spec, cases[i].status);
        const char *got = text_or(staging_deferral(rollout, cases[i].pods), staging_outage(rollout, cases[i].pods));
        expect_row(cases[i].spec, !got == !cases[i].want);
        if (got) expect_contains(got, cases[i].want);
    }
}

/* A letter for each pod, a capital for a new one: Ready, Starting, Killed for memory, Crash-looping, Exited once,
 * Unschedulable, Just refused, or Terminating. */
static struct rollout_pod pod_of(char letter) {
    bool is_new = letter < 'a';
    char kind = is_new ? letter : (char)(letter - 'a' + 'A');
    struct container *container = ARENA_NEW(&fixtures, struct container);
    *container = (struct container){
        .name = "app", .running = kind != 'C', .oom_killed = kind == 'K', .restarts = strchr("KCE", kind) != NULL};
    struct pod *pod = ARENA_NEW(&fixtures, struct pod);
    *pod = (struct pod){.meta = {.name = "pod", .deleted = kind == 'T'},
                        .phase = POD_RUNNING,
                        .ready = kind == 'R',
                        .node = strchr("UJ", kind) ? "" : "node",
                        .containers = {.items = container, .len = 1}};
    return (struct rollout_pod){.pod = pod,
                                .is_new = is_new,
                                .unschedulable_for = kind == 'U'   ? TIME_MINUTE
                                                     : kind == 'J' ? TIME_SECOND
                                                                   : 0};
}

#define TWO "'replicas':2"
#define COUNTS(present, updated, available)                                                                            \
    "'replicas':" #present ",'updatedReplicas':" #updated ",'availableReplicas':" #available

TEST(how_a_rollout_fares) {
    static const struct {
        const char *name;
        const struct kube_resource *kind;
        const char *spec, *status, *pods_before, *pods;
        int64_t quiet_seconds;
        enum rollout_health want;
        int64_t growth, generations_behind;
    } cases[] = {
        {"done", DEPLOYMENT, TWO, COUNTS(2, 2, 2), "rr", "RRt", 5, HEALTH_GOOD},
        {"not settled", DEPLOYMENT, TWO, COUNTS(2, 2, 2), "rr", "RR", 4, HEALTH_UNDER_WAY},
        {"stale status", DEPLOYMENT, TWO, COUNTS(2, 2, 2), "rr", "rr", 9, HEALTH_UNDER_WAY, .generations_behind = 1},
        {"an old pod serves", DEPLOYMENT, TWO, COUNTS(3, 2, 2), "rr", "rRS", 99, HEALTH_UNDER_WAY},
        {"stalled", DEPLOYMENT, TWO, COUNTS(3, 1, 2), "rr", "rrS", 600, HEALTH_STALLED},
        {"killed", DEPLOYMENT, TWO, COUNTS(3, 1, 2), "rr", "rrK", 0, HEALTH_OOM_KILLED},
        {"an old pod is killed", DEPLOYMENT, TWO, COUNTS(3, 1, 1), "rr", "rkS", 0, HEALTH_UNDER_WAY},
        {"crash loop", DEPLOYMENT, TWO, COUNTS(3, 1, 2), "rr", "rrC", 0, HEALTH_CRASH_LOOP},
        {"one exit", DEPLOYMENT, TWO, COUNTS(3, 1, 2), "rr", "rrE", 0, HEALTH_UNDER_WAY},
        {"unschedulable", DEPLOYMENT, TWO, COUNTS(3, 1, 2), "rr", "rrU", 0, HEALTH_UNSCHEDULABLE},
        {"just refused", DEPLOYMENT, TWO, COUNTS(3, 1, 2), "rr", "rrJ", 0, HEALTH_UNDER_WAY},
        {"room is being freed", DEPLOYMENT, TWO, COUNTS(2, 1, 1), "rr", "rtU", 0, HEALTH_UNDER_WAY},
        {"crashed before", DEPLOYMENT, TWO, COUNTS(3, 1, 0), "cc", "ccC", 0, HEALTH_AS_BEFORE},
        {"more crash than before", DEPLOYMENT, TWO, COUNTS(3, 2, 1), "rc", "rCC", 0, HEALTH_CRASH_LOOP},
        {"unschedulable before", DEPLOYMENT, TWO, COUNTS(3, 1, 0), "uu", "uuU", 0, HEALTH_AS_BEFORE},
        {"raised too little", DEPLOYMENT, TWO, COUNTS(2, 2, 0), "kc", "KK", 0, HEALTH_AS_BEFORE, .growth = MIB},
        {"killed with less", DEPLOYMENT, TWO, COUNTS(3, 1, 0), "cc", "ccK", 0, HEALTH_OOM_KILLED, .growth = -MIB},
        {"may yet recover", DEPLOYMENT, TWO, COUNTS(3, 1, 0), "ss", "ssS", 59, HEALTH_UNDER_WAY},
        {"never ready", DEPLOYMENT, TWO, COUNTS(3, 1, 0), "ss", "ssS", 60, HEALTH_AS_BEFORE},
        {"cured", DEPLOYMENT, TWO, COUNTS(2, 2, 2), "kk", "RR", 5, HEALTH_GOOD},
        {"paused meanwhile", DEPLOYMENT, TWO ",'paused':true", COUNTS(3, 1, 3), "rr", "rrR", 5, HEALTH_HELD},
        {"half of a set", STATEFUL_SET, TWO, COUNTS(2, 1, 2), "rr", "rR", 9, HEALTH_UNDER_WAY},
        {"at its partition", STATEFUL_SET, TWO ",'updateStrategy':{'rollingUpdate':{'partition':1}}", COUNTS(2, 1, 2),
         "rr", "rR", 5, HEALTH_GOOD},
        {"on every node", DAEMON_SET, "", "'desiredNumberScheduled':2,'updatedNumberScheduled':2,'numberAvailable':2",
         "rr", "RR", 5, HEALTH_GOOD},
        {"a node is down", DAEMON_SET, "", "'desiredNumberScheduled':2,'updatedNumberScheduled':1,'numberAvailable':1",
         "rs", "Rs", 60, HEALTH_AS_BEFORE},
        {"custom, done", &rollouts, TWO, "", "rr", "RR", 5, HEALTH_GOOD},
        {"custom, under way", &rollouts, TWO, "", "rr", "rR", 5, HEALTH_UNDER_WAY},
        {"canary", &rollouts, TWO, "'pauseConditions':[{}]", "rr", "rR", 5, HEALTH_HELD},
        {"a borrowed template", DEPLOYMENT, "'replicas':0", "", "rr", "rrS", 5, HEALTH_UNDER_WAY},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct container before = {.name = "app", .limits[RESOURCE_MEMORY] = GIB}, after = before;
        after.limits[RESOURCE_MEMORY] += cases[i].growth;
        struct rollout_facts facts = {.state = state_of(cases[i].kind, cases[i].spec, cases[i].status),
                                      .generation = 2 + cases[i].generations_behind,
                                      .before = {.items = &before, .len = 1},
                                      .after = {.items = &after, .len = 1},
                                      .quiet_for = cases[i].quiet_seconds * TIME_SECOND,
                                      .timeout = 10 * TIME_MINUTE};
        for (const char *letter = cases[i].pods_before; *letter; letter++)
            staging_count_old_pod(&facts.baseline, pod_of(*letter).pod);
        for (const char *letter = cases[i].pods; *letter; letter++) *VEC_PUSH(&fixtures, &facts.pods) = pod_of(*letter);
        expect_row(cases[i].name, staging_judge(&facts).health == cases[i].want);
    }
}

TEST(when_the_next_may_begin) {
    /* A letter for each stage: Rolling, Ended, a rolling DaemonSet, or rolling in another Namespace. The last is the
     * next: Waiting, Awaiting DaemonSets, or replacing Zero pods. Each surges by 400m. */
    static const struct {
        const char *stages;
        int64_t parallel, quota_room;
        bool want;
    } cases[] = {
        {"RW", 2, 9000, true}, {"RRW", 2, 9000, false}, {"EERW", 2, 9000, true}, {"RRZ", 2, 0, true},
        {"RW", 5, 800, true},  {"RW", 5, 799, false},   {"ERW", 5, 800, true},   {"EW", 5, 0, true},
        {"NW", 5, 400, true},  {"DW", 5, 9000, true},   {"DA", 5, 9000, false},  {"RA", 5, 9000, true},
    };
    static const struct pod_extras extras = {0};
    const struct rollout here = {
        .claim = {.namespace = "shop", .extras = &extras, .pods = 1, .surge = 1, .held.requests = {1000}},
        .each.requests = {400}};
    struct rollout elsewhere = here;
    elsewhere.claim.namespace = "other";
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct record *quota =
            fixture_record(sizeof(struct quota), quota_source(NULL).decode, NULL,
                           arena_printf(&fixtures, "{'metadata':{'namespace':'shop'},'spec':{'hard':{'cpu':'%ldm'}}}",
                                        cases[i].quota_room));
        const struct constraints constraints = {.records[CONSTRAINT_QUOTAS] = {.items = &quota, .len = 1}};
        VEC(struct stage) stages = {0};
        for (const char *letter = cases[i].stages; *letter; letter++)
            *VEC_PUSH(&fixtures, &stages) = (struct stage){.phase = *letter == 'E' ? STAGE_ENDED
                                                                    : letter[1]    ? STAGE_ROLLING
                                                                                   : STAGE_WAITING,
                                                           .rollout = *letter == 'Z'   ? NULL
                                                                      : *letter == 'N' ? &elsewhere
                                                                                       : &here,
                                                           .is_daemon_set = *letter == 'D',
                                                           .awaits_daemon_sets = *letter == 'A'};
        expect_row(cases[i].stages,
                   staging_may_begin(&constraints, stages.items, stages.len - 1, cases[i].parallel) == cases[i].want);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outages_and_deferrals),
        cmocka_unit_test(how_a_rollout_fares),
        cmocka_unit_test(when_the_next_may_begin),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
