#include "fixtures.h"

#include "model/sizing/in_place.h"
#include "model/sizing/resize_budget.h"
#include "model/sizing/resize_record.h"
#include "json/writer.h"

#define NOW (1000 * TIME_DAY)
#define NONE AMOUNT_UNSET
#define CPU RESOURCE_CPU
#define MEMORY RESOURCE_MEMORY

static const struct settings *defaults;

/* A pod of one container, which has run for an hour, with its workload and what is wanted for it. */
struct subject {
    struct container container;
    struct container_detail more;
    struct resize_detail detail;
    struct pod pod;
    oom_kills kills;
    struct recommendation range;
    struct size_goal goal;
    struct container_use use;
    struct resize_workload workload;
    int64_t running_since, cgroup_limit;
};

/* The bounds are 80% and 150% of the target. */
static void advise(struct subject *s, enum resource r, int64_t target) {
    s->goal.target[r] = s->range.amounts[ESTIMATE_TARGET][r] = target;
    s->range.amounts[ESTIMATE_LOWER_BOUND][r] = target * 4 / 5;
    s->range.amounts[ESTIMATE_UPPER_BOUND][r] = target * 3 / 2;
}

static struct subject *sized_pod(int64_t cpu, int64_t cpu_limit, int64_t memory, int64_t memory_limit) {
    struct subject *s = ARENA_NEW(&fixtures, struct subject);
    s->container = (struct container){
        .name = "app", .requests = {cpu, memory}, .limits = {cpu_limit, memory_limit}, .running = true};
    s->more = (struct container_detail){.in_force = sizes_of(&s->container)};
    s->running_since = NOW - TIME_HOUR;
    s->detail = (struct resize_detail){.containers = &s->more, .message = ""};
    s->pod =
        (struct pod){.phase = POD_RUNNING, .ready = true, .started = NOW - TIME_HOUR, .containers = {&s->container, 1}};
    s->pod.running_since = &s->running_since;
    s->pod.details[POD_DETAIL_RESIZE] = &s->detail;
    s->range.container = "app";
    s->use = (struct container_use){.amounts = {1, MIB}};
    s->workload = (struct resize_workload){.recommended = {&s->range, 1}, .settings = defaults, .now = NOW};
    s->cgroup_limit = memory_limit;
    advise(s, CPU, 100);
    advise(s, MEMORY, memory);
    return s;
}

static struct subject *running_pod(int64_t cpu) { return sized_pod(cpu, NONE, GIB, NONE); }

static struct resize_decision decide(struct subject *s) {
    struct size_goal goal = s->goal;
    s->workload.kills = s->kills;
    goal.oom_level = oom_kills_worst(&s->kills, "app", 0).level;
    goal.oom_bump = goal.oom_level ? goal.oom_level + MAX(100 * MIB, goal.oom_level / 5) : 0;
    struct resize_facts facts = {
        .workload = &s->workload, .pod = &s->pod, .goals = &goal, .use = &s->use, .sizing.threshold = 0.1};
    resize_restrain(&facts);
    return resize_decide(&fixtures, &facts, s->workload.returns ? (struct resize_urgency){0} : resize_urgency(&facts));
}

/* Decides and writes, as the engine does. Returns whether a resize was asked for. */
static bool step(struct subject *s) {
    struct resize_decision decision = decide(s);
    if (decision.note || decision.drops_note) {
        s->detail.note = decision.drops_note ? NULL : decision.note;
        VEC_EACH (kill, &s->kills) kill->is_noted = true;
    }
    if (decision.outcome != OUTCOME_RESIZE) return false;
    s->container = decision.sized.containers.items[0];
    s->detail.state = resize_lags(&s->pod) ? RESIZE_IN_PROGRESS : RESIZE_SETTLED;
    s->detail.since = 0;
    return true;
}

/* As a kubelet does, it moves the pod's cgroup only for a change of memory in a container that runs. */
static void grant(struct subject *s) {
    struct sizes asked = sizes_of(&s->container);
    if (s->container.running && sizes_differ(&asked, &s->more.in_force, MEMORY)) s->cgroup_limit = asked.limits[MEMORY];
    s->more.in_force = asked;
    s->detail.state = RESIZE_SETTLED;
}

static void refuse(struct subject *s, enum resize_state state) {
    s->detail.state = state;
    s->detail.since = s->workload.now += 10 * TIME_SECOND;
}

static void oom_kill(struct subject *s) {
    int64_t level = s->more.in_force.limits[MEMORY],
            doubted = s->detail.note ? s->detail.note->containers->raise.from : 0;
    s->workload.now += 2 * TIME_SECOND;
    *VEC_PUSH(&fixtures, &s->kills) =
        (struct oom_kill){.container = "app", .time = s->workload.now, .level = doubted ? doubted : level};
    s->pod.kills = &s->kills;
    s->pod.ready = s->container.running = false;
    s->container.oom_killed = true;
    s->container.run_started = s->running_since;
    s->container.run_ended = s->workload.now;
}

static void restart(struct subject *s) {
    s->container.restarts++;
    s->pod.ready = s->container.running = true;
    s->running_since = s->workload.now += TIME_SECOND;
}

static void settle(struct subject *s) {
    for (int steps = 0; step(s); grant(s)) assert_true(++steps < 5);
}

static int64_t draw(uint64_t *seed, int64_t below) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((*seed >> 33) % (uint64_t)below);
}

TEST(test_when_a_pod_is_due) {
    static const struct {
        const char *name;
        int64_t request, age;
        bool held_by_hpa, follows, restarts, due;
    } cases[] = {
        {"no request", NONE, .due = true},
        {"under the range", 79, .due = true},
        {"at its edge", 80},
        {"over the range", 151, .due = true},
        {"held by an HPA", 900, .held_by_hpa = true},
        {"within it, and young", 140, 12 * TIME_HOUR - 1},
        {"within it, and old", 140, 12 * TIME_HOUR, .due = true},
        {"old, and near the target", 110, 12 * TIME_HOUR},
        {"following, by less than the least change", 106, .follows = true, .due = true},
        {"following, within its bounds", 102, .follows = true},
        {"following would restart it", 900, .follows = true, .restarts = true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct subject *s = running_pod(cases[i].request);
        s->goal.held_by_hpa[CPU] = cases[i].held_by_hpa;
        s->pod.started = NOW - cases[i].age;
        s->more.restarts_for[CPU] = cases[i].restarts;
        s->workload.follows = cases[i].follows;
        if (cases[i].follows) s->range.amounts[ESTIMATE_UPPER_BOUND][CPU] = 103;
        expect_row(cases[i].name, (decide(s).outcome == OUTCOME_RESIZE) == cases[i].due);
    }
}

TEST(test_following_moves_no_memory) {
    struct subject *s = running_pod(300);
    s->workload.follows = s->more.restarts_for[MEMORY] = true;
    advise(s, MEMORY, 800 * MIB);
    assert_string_equal(decide(s).reason, "app cpu from 300m to 100m, since its CPU follows the day");
    assert_false(decide(s).restarts);
}

TEST(test_a_start_up_is_waited_for) {
    static const struct {
        const char *name;
        int64_t minutes, use, burst;
        bool unready, shrinks;
    } cases[] = {
        {"not Ready", 600, 50, 100, .unready = true},
        {"history shows a burst", 4, 50, 2000},
        {"and that is over", 5, 50, 2000, .shrinks = true},
        {"still busy", 29, 1900, 2000},
        {"busy for good", 30, 1900, 2000, .shrinks = true},
        {"history shows none", 0, NONE, 120, .shrinks = true},
        {"nothing is known", 4, NONE, 0},
        {"no history, and it is calm", 0, 50, 0, .shrinks = true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct subject *s = running_pod(2000);
        s->running_since = NOW - cases[i].minutes * TIME_MINUTE;
        s->use.amounts[CPU] = cases[i].use;
        s->goal.evidence.burst[CPU] = cases[i].burst;
        s->pod.ready = !cases[i].unready;
        advise(s, MEMORY, 2 * GIB);
        expect_row(cases[i].name, step(s) && s->container.requests[MEMORY] == 2 * GIB);
        expect_row(cases[i].name, s->container.requests[CPU] == (cases[i].shrinks ? 100 : 2000));
    }
}

TEST(test_a_kill_lifts_the_limit_under_a_cap) {
    struct subject *s = sized_pod(100, NONE, 256 * MIB, GIB);
    s->goal.most[MEMORY] = 256 * MIB;
    oom_kill(s);
    assert_int_equal(decide(s).purpose, PURPOSE_CURE);
    assert_true(step(s));
    assert_int_equal(s->container.requests[MEMORY], 256 * MIB);
    assert_int_equal(s->container.limits[MEMORY], 1229 * MIB);

    s = sized_pod(100, NONE, 256 * MIB, 256 * MIB);
    s->goal.requests_only = true;
    oom_kill(s);
    assert_int_equal(decide(s).outcome, OUTCOME_BLOCKED);
    expect_contains(decide(s).reason, "is OOM-killed at 256Mi");
    s->goal.target[MEMORY] = 0;
    assert_int_equal(decide(s).outcome, OUTCOME_FITS);
}

/* However many runs go unseen, each real step is taken once, and there are at most four. */
TEST(test_a_crash_loop_takes_only_the_steps_that_it_needs) {
    static const int64_t steps[] = {356, 456, 556, 668};
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        int64_t needed = 257 + draw(&seed, 600), expected = 0;
        for (size_t i = 0; i < COUNT(steps) && expected < needed; i++) expected = steps[i];
        struct subject *s = sized_pod(100, draw(&seed, 2) ? 100 : NONE, 256 * MIB, 256 * MIB);
        for (int64_t run = 0, unseen = 0; run < 40 && s->cgroup_limit < needed * MIB; run++) {
            oom_kill(s);
            settle(s);
            restart(s);
            unseen = unseen < 2 && draw(&seed, 2) ? unseen + 1 : 0;
            if (!unseen) settle(s);
        }
        assert_in_range(s->cgroup_limit / MIB, MIN(needed, 668), expected + 40);
        if (s->cgroup_limit < needed * MIB) expect_contains(decide(s).reason, "raising it 4 times did not help");
    }
}

TEST(test_a_raise_that_never_lands_is_given_up) {
    struct subject *s = sized_pod(100, NONE, 256 * MIB, 256 * MIB);
    for (int run = 0; run < 40; run++, restart(s)) {
        oom_kill(s);
        settle(s);
    }
    oom_kill(s);
    assert_int_equal(s->container.limits[MEMORY], (356 + RESIZE_MAX_REPEATS / 2) * MIB);
    assert_int_equal(decide(s).outcome, OUTCOME_BLOCKED);
}

TEST(test_a_harmful_shrink_is_undone) {
    static const struct {
        const char *name;
        int64_t minutes;
        bool killed, restored;
    } cases[] = {
        {"killed soon", 14, true, true}, {"unready soon", 14, false, true}, {"unready late", 16, false, false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct subject *s = sized_pod(1000, 1000, 2 * GIB, 2 * GIB);
        advise(s, MEMORY, 400 * MIB);
        settle(s);
        assert_int_equal(s->container.limits[MEMORY], 400 * MIB);
        s->detail.unready_since = s->workload.now += cases[i].minutes * TIME_MINUTE;
        s->pod.ready = false;
        if (cases[i].killed) oom_kill(s);
        expect_row(cases[i].name, resize_has_done_harm(&fixtures, &s->workload, &s->pod) == cases[i].restored);
        expect_row(cases[i].name, step(s) == cases[i].restored);
        if (!cases[i].restored) continue;
        expect_row(cases[i].name, s->container.limits[CPU] == 1000 && s->container.limits[MEMORY] == 2 * GIB);
        struct subject *other = running_pod(1000);
        other->workload.restored_at = s->detail.note->restored_at;
        expect_contains(decide(other).reason, "stays at 1 (a smaller size failed");
    }
}

TEST(test_a_return_keeps_the_memory_that_a_kill_called_for) {
    struct subject *s = sized_pod(500, NONE, 128 * MIB, 256 * MIB);
    settle(s);
    s->workload.now += TIME_HOUR;
    oom_kill(s);
    restart(s);
    settle(s);
    s->workload.returns = true;
    settle(s);
    assert_int_equal(s->container.requests[CPU], 500);
    assert_int_equal(s->container.requests[MEMORY], 128 * MIB);
    assert_int_equal(s->container.limits[MEMORY], 356 * MIB);
}

TEST(test_deferred_growth_gives_way_to_a_cure) {
    struct subject *s = sized_pod(10, NONE, 256 * MIB, 256 * MIB);
    assert_true(step(s));
    refuse(s, RESIZE_DEFERRED);
    s->detail.lacks[CPU] = true;
    assert_true(decide(s).is_deferred && decide(s).outcome == OUTCOME_WAIT);
    s->workload.now += RESIZE_PATIENCE;
    assert_int_equal(decide(s).outcome, OUTCOME_BLOCKED);
    oom_kill(s);
    assert_true(step(s));
    assert_int_equal(s->container.requests[CPU], 10);
    assert_int_equal(s->container.limits[MEMORY], 356 * MIB);
}

/* Against a kubelet that refuses one kind of change for good, the engine comes to rest at once, holds no budget, and
 * leaves nothing in the spec but deferred growth. It shrinks no pod that is unready or frozen. */
TEST(test_refusals_come_to_rest) {
    static const enum resize_state answers[] = {RESIZE_FAILING, RESIZE_INFEASIBLE, RESIZE_DEFERRED};
    for (uint64_t round = 0, seed = 7; round < 2000; round++) {
        int64_t cpu = 50 + draw(&seed, 1000), memory = (100 + draw(&seed, 1000)) * MIB, shape = draw(&seed, 3);
        struct subject *s = sized_pod(cpu, shape ? cpu * shape : NONE, memory, shape ? memory * shape : NONE);
        advise(s, CPU, 50 + draw(&seed, 2000));
        advise(s, MEMORY, (100 + draw(&seed, 2000)) * MIB);
        s->goal.keeps_ratio = draw(&seed, 2);
        s->pod.ready = draw(&seed, 5);
        s->workload.is_frozen = !draw(&seed, 5);
        enum resize_state answer = answers[draw(&seed, COUNT(answers))];
        enum resource refused = (enum resource)draw(&seed, RESOURCE_COUNT);
        bool refuses_falls = answer == RESIZE_FAILING && draw(&seed, 2);
        s->detail.lacks[refused] = answer != RESIZE_FAILING;
        struct sizes first = s->more.in_force;
        for (int writes = 0; step(s);) {
            assert_true(++writes <= 4);
            struct sizes asked = sizes_of(&s->container), *present = &s->more.in_force;
            if (refuses_falls ? sizes_fall(present, &asked, refused)
                              : asked.requests[refused] > present->requests[refused])
                refuse(s, answer);
            else
                grant(s);
        }
        assert_true(!resize_lags(&s->pod) || answer == RESIZE_DEFERRED);
        struct resize_budget budget = {0};
        resize_budget_count(&budget, &s->pod, s->workload.now);
        assert_int_equal(budget.resizing, 0);
        RESOURCE_EACH (r)
            assert_false((!s->pod.ready || s->workload.is_frozen) && sizes_fall(&first, &s->more.in_force, r));
    }
}

TEST(test_a_stale_error_does_not_cost_the_cpu_change) {
    struct subject *s = sized_pod(500, 500, 400 * MIB, 400 * MIB);
    advise(s, MEMORY, 100 * MIB);
    assert_true(step(s));
    s->detail.message = "cannot decrease memory limits: [attempting to set pod memory limit]";
    s->detail.state = RESIZE_FAILING;
    assert_true(step(s));
    assert_int_equal(s->container.limits[MEMORY], 400 * MIB);
    refuse(s, RESIZE_FAILING);
    assert_false(step(s));
    assert_int_equal(s->container.limits[CPU], 100);
}

TEST(test_a_raise_outlasts_the_error_of_a_dying_container) {
    struct subject *s = sized_pod(100, NONE, 256 * MIB, 256 * MIB);
    oom_kill(s);
    assert_true(step(s));
    s->detail.message = "cannot update a stopped container";
    refuse(s, RESIZE_FAILING);
    s->workload.now += TIME_MINUTE;
    assert_false(step(s));
    assert_int_equal(s->container.limits[MEMORY], 356 * MIB);
    s->workload.now += RESIZE_PATIENCE;
    assert_true(step(s));
    assert_int_equal(s->container.limits[MEMORY], 256 * MIB);
}

TEST(test_a_resize_that_never_ends_is_withdrawn) {
    struct subject *s = running_pod(10);
    assert_true(step(s));
    s->workload.now += RESIZE_PATIENCE - 1;
    assert_false(step(s));
    s->workload.now++;
    assert_true(step(s));
    assert_int_equal(s->container.requests[CPU], 10);
}

TEST(test_a_restart_is_foreseen) {
    struct subject *s = running_pod(10);
    s->more.restarts_for[MEMORY] = true;
    assert_false(decide(s).restarts);
    s->more.restarts_for[CPU] = true;
    assert_true(decide(s).restarts);
    assert_string_equal(decide(s).reason, "app cpu from 10m to 100m, since a request is outside the recommended range");
    s->pod.phase = POD_PENDING;
    assert_int_equal(decide(s).outcome, OUTCOME_WAIT);
}

TEST(test_the_budget) {
    static const struct {
        const char *pods; /* r: ready, u: running but not ready, p: pending, i: being resized, x: refused */
        int64_t replicas;
        int want; /* how many of the ready ones may go */
        bool restarts, is_preview;
        enum resize_purpose purpose;
    } cases[] = {
        {"r", 1, 0},
        {"rr", 2, 1},
        {"rrrrr", 5, 2},
        {"rrri", 4, 1},
        {"rrrp", 4, 1},
        {"rrr", 6, 0},
        {"rrru", 4, 2},
        {"rrru", 4, 1, .restarts = true},
        {"ru", 2, 0, .restarts = true},
        {"rx", 2, 1},
        {"rrrr", 0, 2, .restarts = true},
        {"rrri", 4, 3, .is_preview = true},
        {"r", 1, 0, .is_preview = true},
        {"r", 1, 1, .purpose = PURPOSE_CURE},
        {"r", 1, 0, .restarts = true, .purpose = PURPOSE_CURE},
        {"r", 1, 1, .purpose = PURPOSE_RETURN},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct resize_budget budget = {.replicas = cases[i].replicas, .min_live = 2, .is_preview = cases[i].is_preview};
        int allowed = 0;
        for (const char *kind = cases[i].pods; *kind; kind++) {
            struct subject *s = running_pod(10);
            if (strchr("ix", *kind)) step(s);
            if (*kind == 'x') refuse(s, RESIZE_FAILING);
            s->pod.phase = *kind == 'p' ? POD_PENDING : POD_RUNNING;
            s->pod.ready = !strchr("up", *kind);
            resize_budget_count(&budget, &s->pod, s->workload.now);
        }
        for (const char *kind = cases[i].pods; *kind == 'r'; kind++) {
            struct resize_decision decision = {
                .outcome = OUTCOME_RESIZE, .purpose = cases[i].purpose, .restarts = cases[i].restarts};
            resize_budget_spend(&fixtures, &budget, &running_pod(10)->pod, &decision, defaults, NOW);
            allowed += decision.outcome == OUTCOME_RESIZE;
        }
        if (allowed != cases[i].want) fail_msg("case %zu, %s: %d may go", i, cases[i].pods, allowed);
    }
}

TEST(test_wide_bounds_mean_thin_history) {
    static const int64_t cases[][3] = {
        {150, 900, false}, {1000, 900, true}, {800, 900, false}, {3000, 9000, true}, {3000, 50, false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct recommendation wide = {"app", {[ESTIMATE_TARGET] = {100}, [ESTIMATE_UPPER_BOUND] = {cases[i][0]}}};
        assert_int_equal(bounds_suggest_thin(&wide, &running_pod(cases[i][1])->container), cases[i][2]);
    }
}

TEST(test_a_note_is_read_back_and_sets_the_level_of_a_kill) {
    struct subject *s = sized_pod(100, NONE, 256 * MIB, 256 * MIB);
    oom_kill(s);
    step(s);
    const char *text = resize_note_text(&fixtures, s->detail.note, &s->pod.containers);
    struct error err;
    const char *pod =
        json_format(&fixtures,
                    "{'metadata':{'annotations':{%s:%s}},'spec':{'containers':[{'name':'app'}]},'status':{"
                    "'containerStatuses':[{'name':'app','resources':{'limits':{'memory':'356Mi'}},"
                    "'lastState':{'terminated':{'reason':'OOMKilled'}}}]}}",
                    RESIZE_ANNOTATION, text);
    const struct json *object = json_parse(&fixtures, str_of(pod), &err);
    assert_int_equal(oom_kills_decode(&fixtures, object)->items->level, 256 * MIB);
    assert_string_equal(resize_note_text(&fixtures, resize_note_decode(&fixtures, object), &s->pod.containers), text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_when_a_pod_is_due),
        cmocka_unit_test(test_following_moves_no_memory),
        cmocka_unit_test(test_a_start_up_is_waited_for),
        cmocka_unit_test(test_a_kill_lifts_the_limit_under_a_cap),
        cmocka_unit_test(test_a_crash_loop_takes_only_the_steps_that_it_needs),
        cmocka_unit_test(test_a_raise_that_never_lands_is_given_up),
        cmocka_unit_test(test_a_harmful_shrink_is_undone),
        cmocka_unit_test(test_a_return_keeps_the_memory_that_a_kill_called_for),
        cmocka_unit_test(test_deferred_growth_gives_way_to_a_cure),
        cmocka_unit_test(test_refusals_come_to_rest),
        cmocka_unit_test(test_a_resize_that_never_ends_is_withdrawn),
        cmocka_unit_test(test_a_stale_error_does_not_cost_the_cpu_change),
        cmocka_unit_test(test_a_raise_outlasts_the_error_of_a_dying_container),
        cmocka_unit_test(test_a_restart_is_foreseen),
        cmocka_unit_test(test_the_budget),
        cmocka_unit_test(test_wide_bounds_mean_thin_history),
        cmocka_unit_test(test_a_note_is_read_back_and_sets_the_level_of_a_kill),
    };
    defaults = fixture_settings("");
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
