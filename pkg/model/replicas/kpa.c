#include "model/replicas/kpa.h"

#include <math.h>
#include <stdlib.h>

struct delayed_result {
    int64_t tick, desired;
};

static int64_t delay_ticks(const struct load_rules *rules) {
    return (rules->scale_down_delay / TIME_SECOND + TICK_SECONDS - 1) / TICK_SECONDS;
}

void kpa_init(struct kpa *kpa, const struct load_rules *rules, int64_t second, int64_t ready) {
    *kpa = (struct kpa){
        .panicking = ready > 1, .panic_since = second, .panic_peak = ready, .delayed_count = delay_ticks(rules)};
    window_init(&kpa->stable, rules->stable_window / TIME_SECOND);
    window_init(&kpa->panic, rules_panic_seconds(rules));
    if (kpa->delayed_count > 0) kpa->delayed = heap_alloc(sizeof(struct delayed_result) * (size_t)kpa->delayed_count);
}

void kpa_release(struct kpa *kpa) {
    window_release(&kpa->stable);
    window_release(&kpa->panic);
    free(kpa->delayed);
    *kpa = (struct kpa){0};
}

bool kpa_fits(const struct kpa *kpa, const struct load_rules *rules) {
    return kpa->stable.length == rules->stable_window / TIME_SECOND &&
           kpa->panic.length == rules_panic_seconds(rules) && kpa->delayed_count == delay_ticks(rules);
}

void kpa_record(struct kpa *kpa, int64_t second, double load) {
    window_record(&kpa->stable, second, load);
    window_record(&kpa->panic, second, load);
}

/* The rate limits follow the ready pods, not the previous answer. */
static struct limited_count propose(const struct load_rules *rules, double needed, double ready) {
    double most = ceil(rules->max_up_rate * ready), least = floor(ready / rules->max_down_rate);
    struct limited_count proposal = {.replicas = (int64_t)fmin(fmin(fmax(needed, least), most), (double)MAX_REPLICAS)};
    if (needed > most) proposal.limit = LIMIT_UP_RATE;
    if (needed < least) proposal.limit = LIMIT_DOWN_RATE;
    if (rules->activation_scale > 1 && needed > 0 && proposal.replicas < rules->activation_scale)
        return (struct limited_count){rules->activation_scale, LIMIT_ACTIVATION_SCALE};
    return proposal;
}

static void track_panic(struct kpa *kpa, bool over_threshold, int64_t second) {
    if (over_threshold) {
        kpa->panicking = true;
        kpa->panic_since = second;
    } else if (kpa->panicking && second - kpa->panic_since > kpa->stable.length) {
        kpa->panicking = false;
        kpa->panic_peak = 0;
    }
}

static struct limited_count hold_peak(struct kpa *kpa, struct limited_count stable, struct limited_count panic) {
    struct limited_count larger = panic.replicas > stable.replicas ? panic : stable;
    if (larger.replicas < kpa->panic_peak) return (struct limited_count){kpa->panic_peak, LIMIT_PANIC};
    kpa->panic_peak = larger.replicas;
    return larger;
}

static struct limited_count delay(struct kpa *kpa, struct limited_count proposal, int64_t second) {
    int64_t tick = second / TICK_SECONDS;
    struct delayed_result *slot = &kpa->delayed[tick % kpa->delayed_count];
    *slot =
        (struct delayed_result){tick, slot->tick == tick ? MAX(slot->desired, proposal.replicas) : proposal.replicas};
    for (int64_t i = 0; i < kpa->delayed_count; i++) {
        const struct delayed_result *past = &kpa->delayed[i];
        if (tick - past->tick < kpa->delayed_count && past->desired > proposal.replicas)
            proposal = (struct limited_count){past->desired, LIMIT_DELAY};
    }
    return proposal;
}

struct kpa_answer kpa_tick(struct kpa *kpa, const struct load_rules *rules, int64_t second, int64_t ready) {
    if (!kpa->stable.written || second - kpa->stable.last > kpa->stable.length)
        return (struct kpa_answer){.desired = REPLICAS_UNKNOWN, .panicking = kpa->panicking, .limit = LIMIT_NO_DATA};

    double stable = window_average(&kpa->stable, second), panic = window_average(&kpa->panic, second);
    double pods = (double)MAX(1, ready), goal = rules_goal(rules), panic_needs = ceil(panic / goal);
    track_panic(kpa, panic_needs / pods >= rules->panic_threshold_percent / 100, second);

    struct limited_count result = propose(rules, ceil(stable / goal), pods);
    if (kpa->panicking) result = hold_peak(kpa, result, propose(rules, panic_needs, pods));
    if (kpa->delayed_count > 0) result = delay(kpa, result, second);
    return (struct kpa_answer){.desired = result.replicas,
                               .stable = stable,
                               .panic = panic,
                               .panicking = kpa->panicking,
                               .limit = result.limit};
}
