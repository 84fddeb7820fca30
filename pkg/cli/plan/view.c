#include "cli/plan/view.h"

#include <math.h>

#include "base/timestamp.h"

static struct short_text grouped(double amount, int decimals) {
    if (isnan(amount)) return short_printf("-");
    struct short_text digits = short_printf("%.*f", decimals, fabs(amount)), text = {0};
    size_t whole = strcspn(digits.text, "."), len = 0;
    if (amount < 0 && strpbrk(digits.text, "123456789")) text.text[len++] = '-';
    for (size_t i = 0; digits.text[i] && len + 2 < sizeof text.text; i++) {
        if (i && i < whole && (whole - i) % 3 == 0) text.text[len++] = ',';
        text.text[len++] = digits.text[i];
    }
    return text;
}

struct short_text plan_money_text(double amount) {
    return grouped(amount, fabs(amount) < 100 ? 2 : 0);
}
struct short_text plan_cents_text(double amount) {
    return grouped(amount, 2);
}

struct short_text plan_share_text(double share) {
    double percent = share * PERCENT;
    if (isnan(share)) return short_printf("-");
    if (percent > 0 && percent < 0.1) return short_printf("under 0.1%%");
    return short_printf("%.*f%%", percent > 0 && percent < 10, percent);
}

double plan_priced(const struct plan_view *view, double amount) { return view->estimate->has_prices ? amount : NAN; }

const char *plan_shell_word(struct arena *arena, const char *word) {
    if (*word && str_consists_of(str_of(word), LETTERS DIGITS "-_./:=,%+")) return word;
    struct buf quoted = {0};
    buf_add_char(&quoted, '\'');
    for (const char *c = word; *c; c++) *c == '\'' ? buf_add_text(&quoted, "'\\''") : buf_add_char(&quoted, *c);
    buf_add_char(&quoted, '\'');
    return arena_take(arena, &quoted);
}

#define SAY(view, list, ...) (*VEC_PUSH((view)->arena, &(view)->list) = arena_printf((view)->arena, __VA_ARGS__))

static struct short_text difference_text(double saving) {
    return short_printf("%s a month %s", plan_money_text(fabs(saving)).text, saving < 0 ? "more" : "less");
}

static void say_answer(struct plan_view *view) {
    const struct savings_estimate *estimate = view->estimate;
    size_t now = estimate->layouts[STAGE_NOW].nodes.len;
    const double *cost = estimate->costs.total.monthly;
    double saving = cost[STAGE_NOW] - cost[STAGE_AFTER];
    struct buf line = {0};
    buf_printf(&line, "Today %zu node%s", now, plural((int64_t)now));
    if (estimate->has_prices) buf_printf(&line, ", %s a month", plan_money_text(cost[STAGE_NOW]).text);
    if (estimate->has_prices && estimate->unpriced_nodes)
        buf_printf(&line, " for the %zu with a price", now - estimate->unpriced_nodes);
    if (view->savings->prices.source == PRICES_ASSUMED) buf_add_text(&line, " at assumed prices");
    buf_printf(&line, ". Packed well, today's requests need %zu. With the advice, %zu",
               estimate->layouts[STAGE_REPACKED].nodes.len, estimate->layouts[STAGE_AFTER].nodes.len);
    if (estimate->has_prices) buf_printf(&line, ": %s", saving == 0 ? "the same cost" : difference_text(saving).text);
    buf_add_char(&line, '.');
    *VEC_PUSH(view->arena, &view->headline) = arena_take(view->arena, &line);
}

static void say_requests(struct plan_view *view) {
    double today[RESOURCE_COUNT] = {0}, advised[RESOURCE_COUNT] = {0};
    VEC_EACH (workload, &view->estimate->workloads) {
        RESOURCE_EACH (r) {
            double units = (double)workload->replicas / (double)(r == RESOURCE_CPU ? MILLICORES : GIB);
            today[r] += units * (double)workload->requests_today[r];
            advised[r] += units * (double)workload->requests_advised[r];
        }
    }
    SAY(view, headline, "Today the workloads request %.1f cores and %.1f GiB. With the advice, %.1f and %.1f.",
        today[RESOURCE_CPU], today[RESOURCE_MEMORY], advised[RESOURCE_CPU], advised[RESOURCE_MEMORY]);
}

static struct short_text length_text(int64_t ms) {
    int64_t hours = (ms + TIME_HOUR / 2) / TIME_HOUR, days = (ms + TIME_DAY / 2) / TIME_DAY;
    if (hours >= 47) return short_printf("%ld days", days);
    return ms >= TIME_HOUR ? short_printf("%ld hour%s", hours, plural(hours)) : age_text(ms);
}

static void say_proof(struct plan_view *view) {
    const struct savings_estimate *estimate = view->estimate;
    const struct proof *replay = &estimate->replay, *backtest = &estimate->backtest;
    if (!replay->trials) {
        SAY(view, headline, "There is no history to replay; give --prometheus or -f.");
        return;
    }
    struct short_text reached =
        replay->limit_reached ? short_printf("%ld container%s", replay->limit_reached, plural(replay->limit_reached))
                              : short_printf("no container");
    SAY(view, headline, "Replayed over %s, %s would have reached %s new limit%s.",
        length_text(estimate->history.end - estimate->history.start).text, reached.text,
        replay->limit_reached > 1 ? "their" : "its",
        replay->cpu_samples > 0 ? arena_printf(view->arena, ", and CPU was above request %s of the time",
                                               plan_share_text(proof_cpu_share(replay)).text)
                                : "");
    if (!backtest->trials) return;
    SAY(view, headline,
        "Sizing each day from the days before it, CPU was above request %s of the time; of %ld container-day%s, memory "
        "passed its request in %ld, and a limit was reached in %ld.",
        plan_share_text(proof_cpu_share(backtest)).text, backtest->trials, plural(backtest->trials),
        backtest->memory_above_request, backtest->limit_reached);
}

static void say_basis(struct plan_view *view) {
    const struct savings_estimate *estimate = view->estimate;
    const struct settings *settings = view->call->settings;
    const double *cost = estimate->costs.total.monthly;
    if (estimate->has_prices)
        SAY(view, basis, "Repacking alone comes to %s, and the advice to a further %s.",
            difference_text(cost[STAGE_NOW] - cost[STAGE_REPACKED]).text,
            difference_text(cost[STAGE_REPACKED] - cost[STAGE_AFTER]).text);
    SAY(view, basis, "Nodes are filled to at most %g%%%s.", view->savings->max_utilization * PERCENT,
        estimate->replicas_vary ? " at the busiest moment of the history" : "");
    if (estimate->quietest_nodes < estimate->layouts[STAGE_AFTER].nodes.len)
        SAY(view, basis,
            "The quietest moment needs %zu, so the cost counts on nodes that come and go with the replicas.",
            estimate->quietest_nodes);
    if (view->savings->prices.source == PRICES_ASSUMED)
        SAY(view, basis, "Prices are assumed: %g a core, %g a GiB and %g a GPU, by the hour. Give yours with --prices.",
            settings->core_price, settings->gib_price, settings->gpu_price);
    else
        SAY(view, basis, "Prices are %s.",
            view->savings->prices.source == PRICES_FILE ? "from your list" : "OpenCost's");
}

static void note_gaps(struct plan_view *view) {
    enum { MOST_NAMED = 3 };
    const struct savings_estimate *estimate = view->estimate;
    VEC_EACH (warning, &view->savings->report->query.warnings) *VEC_PUSH(view->arena, &view->notes) = *warning;
    if (estimate->unpriced_nodes)
        SAY(view, notes, "there is no price for %s, so the money leaves out %zu node%s",
            text_list_join(view->arena, &estimate->unpriced_types, ", "), estimate->unpriced_nodes,
            plural((int64_t)estimate->unpriced_nodes));
    text_list named = {0};
    size_t count = 0;
    VEC_EACH (workload, &estimate->workloads) {
        bool has_history = !workload->replicas;
        VEC_EACH (container, &workload->containers) has_history |= container->log != NULL;
        if (!has_history && count++ < MOST_NAMED)
            *VEC_PUSH(view->arena, &named) = arena_printf(view->arena, "%s/%s", workload->namespace, workload->name);
    }
    if (count && estimate->replay.trials)
        SAY(view, notes, "the replay leaves out %zu workload%s with no history: %s%s", count, plural((int64_t)count),
            text_list_join(view->arena, &named, ", "), count > MOST_NAMED ? " and others" : "");
    size_t thin = 0;
    VEC_EACH (workload, &view->savings->report->workloads) {
        bool is_thin = false;
        VEC_EACH (container, &(*workload)->containers) is_thin |= container->advice.thin;
        thin += is_thin;
    }
    if (thin)
        SAY(view, notes, "nothing is shrunk in %zu workload%s whose history is under min-history (%s)", thin,
            plural((int64_t)thin), duration_text(view->call->settings->min_history).text);
    size_t unplaced = estimate->layouts[STAGE_AFTER].unplaced.len;
    if (unplaced)
        SAY(view, notes, "the count of nodes leaves out %zu pod%s that no node can hold", unplaced,
            plural((int64_t)unplaced));
    const char *namespace = invocation_namespace(view->call);
    if (!estimate->workloads.len)
        SAY(view, notes, "no workload was found%s%s, so no size is changed", namespace ? " in namespace " : "",
            text_or(namespace, ""));
    else if (namespace && estimate->fleet)
        SAY(view, notes, "only the chosen workloads of namespace %s get new sizes; -A takes all", namespace);
}

static void add_flag(struct arena *arena, struct buf *out, const char *name, const char *value) {
    if (!text_empty(value)) buf_printf(out, " --%s=%s", name, plan_shell_word(arena, value));
}

/* A report gets passed around, so credentials and the paths to them stay out of its commands. */
static void collect_flags(struct plan_view *view, const struct source_options *sources) {
    const struct invocation *call = view->call;
    struct buf flags = {0};
    add_flag(view->arena, &flags, "context", call->shared.kube.context);
    view->cluster_flags = arena_take(view->arena, &flags);
    add_flag(view->arena, &flags, "filename", sources->file);
    add_flag(view->arena, &flags, "prometheus", view->savings->prometheus_shown);
    if (invocation_has(call, "source")) add_flag(view->arena, &flags, "source", sources->source);
    VEC_EACH (flag, &call->setting_flags) {
        const struct setting *setting = setting_find(flag->name);
        if (setting && (setting->traits & (FOR_RECOMMEND | FLAG_ONLY)) == FOR_RECOMMEND)
            add_flag(view->arena, &flags, flag->name, flag->value);
    }
    view->recommend_flags = arena_take(view->arena, &flags);
}

struct plan_view plan_view_make(struct arena *arena, const struct selection *selection, const struct savings *savings) {
    const struct cost_key *key = &savings->cost_key;
    struct plan_view view = {.arena = arena,
                             .call = selection->call,
                             .savings = savings,
                             .estimate = savings->estimate,
                             .key_name = text_or(key->label, key->by == COST_BY_GROUP ? "group" : "namespace")};
    (view.estimate->fleet ? say_answer : say_requests)(&view);
    say_proof(&view);
    if (view.estimate->fleet) say_basis(&view);
    note_gaps(&view);
    collect_flags(&view, selection->options);
    return view;
}
