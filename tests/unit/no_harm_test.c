/* Over random histories and pods, for every strategy and route: a sample that the old limits allowed fits the new. */
#include "fixtures.h"

#include "model/sizing/advice.h"
#include "usage/checkpoint_format.h"
#include "json/writer.h"

enum { TRIALS = 250, CONTAINERS = 2, PODS = 2, SAMPLES = 200 };
#define NOW (20000 * TIME_DAY)

static unsigned seed = 13;
static int64_t roll(int64_t below) { return rand_r(&seed) % below; }
static int64_t unit_of(enum resource r) { return r == RESOURCE_CPU ? 1 : MIB; }

struct trial {
    struct container containers[CONTAINERS];
    struct sample samples[CONTAINERS][PODS][RESOURCE_COUNT][SAMPLES];
    struct workload_history history;
};

/* Mostly quiet, with rare spikes that a percentile passes over. */
static void draw_usage(struct trial *trial, size_t index, size_t pod, enum resource r,
                       const struct settings *settings) {
    struct sample *samples = trial->samples[index][pod][r];
    int64_t level = 1 + roll(300), rarity = 20 + roll(400);
    for (int64_t i = 0; i < SAMPLES; i++)
        samples[i] = (struct sample){NOW - (SAMPLES - i) * 55 * TIME_MINUTE,
                                     (roll(rarity) ? level + roll(level) : roll(3000)) * unit_of(r)};
    struct series series = {.kind = (enum series_kind)r, .samples = samples, .count = SAMPLES};
    history_add(history_container(&trial->history, trial->containers[index].name, settings), &(struct sample_cursor){0},
                &series, settings, advice_policy(NULL, ""));
}

static void draw(struct trial *trial, const struct settings *settings) {
    bool is_guaranteed = roll(2);
    for (size_t i = 0; i < CONTAINERS; i++) {
        struct container *container = &trial->containers[i];
        container->name = i ? "proxy" : "app";
        RESOURCE_EACH (r) {
            container->limits[r] = (100 + roll(4000)) * unit_of(r);
            container->requests[r] = is_guaranteed ? container->limits[r] : container->limits[r] / (1 + roll(5));
            for (size_t pod = 0; pod < PODS; pod++) draw_usage(trial, i, pod, r, settings);
        }
    }
}

/* As after a restart of the controller. */
static void pass_through_checkpoints(struct workload_history *history, const struct settings *settings) {
    struct workload_history loaded = {0};
    HISTORY_EACH (container, history) {
        struct buf text = {0};
        struct error err;
        json_write(&text, "{'metadata':{'annotations':");
        checkpoint_write_annotations(&text, container, NOW);
        json_write(&text, "},'status':");
        checkpoint_write_status(&text, container, NOW);
        json_write(&text, "}");
        const struct json *object = json_parse(&fixtures, str_of(arena_take(&fixtures, &text)), &err);
        assert_true(checkpoint_merge(history_container(&loaded, container->name, settings), object, &err));
    }
    history_release(history);
    *history = loaded;
}

enum route { TEMPLATE, IN_PLACE, WEBHOOK, ROUTE_COUNT };

/* The VPA project's webhook takes the status as it is, and keeps each limit's ratio. */
static struct containers apply(struct trial *trial, const struct settings *settings, enum route route) {
    const char *text = route == WEBHOOK ? "{'spec':{'updatePolicy':{'updateMode':'Initial'}}}"
                                        : "{'spec':{'updatePolicy':{'updateMode':'InPlace'}}}";
    struct containers before = {trial->containers, CONTAINERS}, admitted = pod_resources_copy(&fixtures, &before);
    struct advice_facts facts = {&trial->history, fixture_record(sizeof(struct vpa), vpa_decode, NULL, text), &before,
                                 settings, NOW};
    struct size_goal goals[CONTAINERS];
    for (size_t i = 0; i < CONTAINERS; i++) {
        struct advice advice = advice_for(&facts, history_find(&trial->history, before.items[i].name));
        goals[i] = advice_goal(&advice, settings);
        RESOURCE_EACH (r)
            admitted.items[i].limits[r] =
                fraction_up(before.items[i].limits[r], goals[i].target[r], before.items[i].requests[r]);
    }
    if (route == WEBHOOK) return admitted;
    return sizing_decide(&fixtures,
                         &(struct sizing_facts){before, goals, .threshold = 0.1, .keep_qos = route == IN_PLACE})
        .containers;
}

/* Returns how many limits fell. */
static int replay(const struct trial *trial, const struct containers *after, const char *flags, int number) {
    int fallen = 0;
    for (size_t i = 0; i < CONTAINERS; i++) {
        RESOURCE_EACH (r) {
            int64_t old = trial->containers[i].limits[r], new = after->items[i].limits[r];
            fallen += new < old;
            for (size_t n = 0; n < PODS * SAMPLES; n++) {
                int64_t used = trial->samples[i][n / SAMPLES][r][n % SAMPLES].amount;
                if (used <= old && used > new)
                    fail_msg("%s, trial %d: %s limit from %ld to %ld, under a use of %ld", flags, number,
                             resource_name(r), old, new, used);
            }
        }
    }
    return fallen;
}

static void check(const char *strategy, const char *limits) {
    const char *flags = arena_printf(&fixtures, "strategy=%s limits=%s", strategy, limits);
    const struct settings *settings = fixture_settings(flags);
    /* Exact figures cannot be held back, so what upstream's webhook makes of them is upstream's doing. */
    enum route routes = strategy_named(strategy)->is_exact ? WEBHOOK : ROUTE_COUNT;
    int fallen = 0;
    for (int number = 0; number < TRIALS; number++) {
        struct trial *trial = HEAP_NEW(struct trial);
        draw(trial, settings);
        if (number % 2) pass_through_checkpoints(&trial->history, settings);
        for (enum route route = 0; route < routes; route++) {
            struct containers after = apply(trial, settings, route);
            fallen += replay(trial, &after, flags, number);
        }
        history_release(&trial->history);
        free(trial);
    }
    /* Never lowering anything would pass too. */
    assert_true(fallen > TRIALS / 2);
}

TEST(no_new_limit_is_under_a_use_that_the_old_one_allowed) {
    struct str rest = str_of(setting_table[SETTING_ID_strategy].choices), name;
    while (str_next(&rest, ',', &name)) {
        check(arena_str(&fixtures, name), "keep");
        check(arena_str(&fixtures, name), "ratio");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_new_limit_is_under_a_use_that_the_old_one_allowed)};
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
