#include "model/replicas/kpa.h"

#include <math.h>

static int64_t delay_ticks(const struct load_rules *rules) {
    return (rules->scale_down_delay / TIME_SECOND + TICK_SECONDS - 1) / TICK_SECONDS;
}

void kpa_init(struct kpa *kpa, const struct load_rules *rules, int64_t second, int64_t ready) {
    *kpa = (struct kpa){.panicking = ready > 1, .panic_since = second, .panic_peak = ready};
    window_init(&kpa->stable, rules->stable_window / TIME_SECOND);
    window_init(&kpa->panic, rules_panic_seconds(rules));
    recent_max_init(&kpa->delayed, delay_ticks(rules));
}

void kpa_release(struct kpa *kpa) {
    window_release(&kpa->stable);
    window_release(&kpa->panic);
    recent_max_release(&kpa->delayed);
    *kpa = (struct kpa){0};
}

bool kpa_fits(const struct kpa *kpa, const struct load_rules *rules) {
    return kpa->stable.length == rules->stable_window / TIME_SECOND &&
           kpa->panic.length == rules_panic_seconds(rules) && kpa->delayed.span == delay_ticks(rules);
}

void kpa_record(struct kpa *kpa, int64_t second, double load) {
    window_record(&kpa->stable, second, load);
    window_record(&kpa->panic, second, load);
}

/* The rate limits follow the ready pods, not the previous answer. */
static struct limited_count propose(const struct load_rules *rules, double needed, double ready, int64_t current) {
    double most = fmax(ceil(rules->max_up_rate * ready), (double)current), least = floor(ready / rules->max_down_rate);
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

/* An earlier, higher count keeps the pods that there are. If a maximum withheld some, it does not ask for them now. */
static struct limited_count hold(struct limited_count proposal, struct limited_count earlier, int64_t current) {
    if (current != REPLICAS_UNKNOWN) earlier.replicas = MIN(earlier.replicas, current);
    return earlier.replicas > proposal.replicas ? earlier : proposal;
}

static struct limited_count hold_peak(struct kpa *kpa, struct limited_count stable, struct limited_count panic,
                                      int64_t current) {
    struct limited_count larger = panic.replicas > stable.replicas ? panic : stable;
    kpa->panic_peak = MAX(kpa->panic_peak, larger.replicas);
    return hold(larger, (struct limited_count){kpa->panic_peak, LIMIT_PANIC}, current);
}

static struct limited_count delay(struct kpa *kpa, struct limited_count proposal, const struct kpa_facts *facts) {
    int64_t highest = recent_max_add(&kpa->delayed, facts->second / TICK_SECONDS, proposal.replicas);
    return hold(proposal, (struct limited_count){highest, LIMIT_DELAY}, facts->current);
}

struct kpa_answer kpa_tick(struct kpa *kpa, const struct load_rules *rules, const struct kpa_facts *facts) {
    int64_t second = facts->second, current = facts->current;
    if (!kpa->stable.written || second - kpa->stable.last > kpa->stable.length)
        return (struct kpa_answer){.desired = REPLICAS_UNKNOWN, .panicking = kpa->panicking, .limit = LIMIT_NO_DATA};

    double stable = window_average(&kpa->stable, second), panic = window_average(&kpa->panic, second);
    double pods = (double)MAX(1, facts->ready), goal = rules_goal(rules), panic_needs = ceil(panic / goal);
    track_panic(kpa, !facts->is_stale && panic_needs / pods >= rules->panic_threshold_percent / 100, second);

    struct limited_count result = propose(rules, ceil(stable / goal), pods, current);
    if (kpa->panicking) result = hold_peak(kpa, result, propose(rules, panic_needs, pods, current), current);
    if (kpa->delayed.span > 0) result = delay(kpa, result, facts);
    return (struct kpa_answer){.desired = result.replicas,
                               .stable = stable,
                               .panic = panic,
                               .panicking = kpa->panicking,
                               .limit = result.limit};
}
