#include "model/replicas/kpa.h"

#include <math.h>
#include <stdlib.h>

struct delayed_result {
    int64_t tick, desired;
};

struct proposal {
    int64_t desired;
    enum limit limit;
};

static int64_t delay_ticks(const struct load_rules *rules) {
    return (rules->scale_down_delay / TIME_SECOND + TICK_SECONDS - 1) / TICK_SECONDS;
}

void decider_init(struct decider *decider, const struct load_rules *rules, int64_t second, int64_t ready) {
    *decider = (struct decider){
        .panicking = ready > 1, .panic_since = second, .panic_peak = ready, .delayed_count = delay_ticks(rules)};
    window_init(&decider->stable, rules->stable_window / TIME_SECOND);
    window_init(&decider->panic, rules_panic_seconds(rules));
    if (decider->delayed_count > 0)
        decider->delayed = heap_alloc(sizeof(struct delayed_result) * (size_t)decider->delayed_count);
}

void decider_release(struct decider *decider) {
    window_release(&decider->stable);
    window_release(&decider->panic);
    free(decider->delayed);
    *decider = (struct decider){0};
}

bool decider_fits(const struct decider *decider, const struct load_rules *rules) {
    return decider->stable.length == rules->stable_window / TIME_SECOND &&
           decider->panic.length == rules_panic_seconds(rules) && decider->delayed_count == delay_ticks(rules);
}

void decider_record(struct decider *decider, int64_t second, double load) {
    window_record(&decider->stable, second, load);
    window_record(&decider->panic, second, load);
}

/* The rate limits follow the ready pods, not the previous answer. */
static struct proposal propose(const struct load_rules *rules, double needed, double ready) {
    double most = ceil(rules->max_up_rate * ready), least = floor(ready / rules->max_down_rate);
    struct proposal proposal = {.desired = (int64_t)fmin(fmin(fmax(needed, least), most), (double)MAX_REPLICAS)};
    if (needed > most) proposal.limit = LIMIT_UP_RATE;
    if (needed < least) proposal.limit = LIMIT_DOWN_RATE;
    if (rules->activation_scale > 1 && needed > 0 && proposal.desired < rules->activation_scale)
        return (struct proposal){rules->activation_scale, LIMIT_ACTIVATION_SCALE};
    return proposal;
}

static void track_panic(struct decider *decider, bool over_threshold, int64_t second) {
    if (over_threshold) {
        decider->panicking = true;
        decider->panic_since = second;
    } else if (decider->panicking && second - decider->panic_since > decider->stable.length) {
        decider->panicking = false;
        decider->panic_peak = 0;
    }
}

static struct proposal hold_peak(struct decider *decider, struct proposal stable, struct proposal panic) {
    struct proposal larger = panic.desired > stable.desired ? panic : stable;
    if (larger.desired < decider->panic_peak) return (struct proposal){decider->panic_peak, LIMIT_PANIC};
    decider->panic_peak = larger.desired;
    return larger;
}

static struct proposal delay(struct decider *decider, struct proposal proposal, int64_t second) {
    int64_t tick = second / TICK_SECONDS;
    struct delayed_result *slot = &decider->delayed[tick % decider->delayed_count];
    *slot = (struct delayed_result){tick, slot->tick == tick ? MAX(slot->desired, proposal.desired) : proposal.desired};
    for (int64_t i = 0; i < decider->delayed_count; i++) {
        const struct delayed_result *past = &decider->delayed[i];
        if (tick - past->tick < decider->delayed_count && past->desired > proposal.desired)
            proposal = (struct proposal){past->desired, LIMIT_DELAY};
    }
    return proposal;
}

struct answer decider_tick(struct decider *decider, const struct load_rules *rules, int64_t second, int64_t ready) {
    if (!decider->stable.written || second - decider->stable.last > decider->stable.length)
        return (struct answer){.desired = REPLICAS_UNKNOWN, .panicking = decider->panicking, .limit = LIMIT_NO_DATA};

    double stable = window_average(&decider->stable, second), panic = window_average(&decider->panic, second);
    double pods = (double)MAX(1, ready), goal = rules_goal(rules), panic_needs = ceil(panic / goal);
    track_panic(decider, panic_needs / pods >= rules->panic_threshold_percent / 100, second);

    struct proposal result = propose(rules, ceil(stable / goal), pods);
    if (decider->panicking) result = hold_peak(decider, result, propose(rules, panic_needs, pods));
    if (decider->delayed_count > 0) result = delay(decider, result, second);
    return (struct answer){result.desired, stable, panic, decider->panicking, result.limit};
}
