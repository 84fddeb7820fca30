/* The ScalePolicies in `status`, each with its present decision explained. */
#include <math.h>

#include "base/clock.h"
#include "base/program.h"
#include "base/timestamp.h"
#include "cli/status/schedule.h"
#include "cli/status/unattended.h"
#include "cli/targets.h"
#include "horizontal/presence.h"
#include "json/writer.h"

struct policy_explanation {
    struct status_item *item;
    struct arena *arena;
    int64_t now;
    bool unattended;
};

PRINTF(3, 4) static void add_line(struct policy_explanation *explanation, const char *label, const char *format, ...) {
    struct buf line = {0};
    buf_printf(&line, "%-10s", label);
    BUF_ADD_FORMATTED(&line, format);
    *VEC_PUSH(explanation->arena, &explanation->item->details) = arena_take(explanation->arena, &line);
}

static struct short_text ago(const struct policy_explanation *explanation, int64_t then) {
    return age_text(explanation->now - then);
}

static struct short_text figure_text(const struct load_spec *load, double figure) {
    if (text_empty(load->goal)) return short_printf("%.6g", figure);
    if (strchr(load->goal, '%')) return short_printf("%.0f%%", figure);
    return amount_rounded_text(load->resource, (int64_t)fmin(fmax(figure, 0), MAX_LOAD));
}

static void explain_load(struct policy_explanation *explanation, const struct scale_policy *policy) {
    const struct decision_status *decision = &policy->status.decision;
    if (!decision->load_time) {
        add_line(explanation, "Load", "not read yet");
        return;
    }
    bool known = conditions_get(&policy->status.conditions, POLICY_LOAD_KNOWN).status == CONDITION_TRUE;
    add_line(explanation, "Load", "%.6g, read %s ago%s", decision->load, ago(explanation, decision->load_time).text,
             known ? "" : "; not known in full now");
    add_line(explanation, "Averages", "%.6g stable, %.6g panic; each pod should carry %.6g", decision->stable,
             decision->panic, decision->goal);
}

/* The status may still be of an earlier spec, with other loads. */
static bool describes_each_load(const struct scale_policy *policy) {
    return policy->loads.len > 1 && policy->status.decision.loads.len == policy->loads.len &&
           policy->status.observed_generation == policy->meta.generation;
}

static void explain_one_of_several(struct policy_explanation *explanation, const struct load_spec *spec,
                                   const struct load_status *load) {
    const char *failure = text_empty(load->failure)
                              ? ""
                              : arena_printf(explanation->arena, "; not known in full now (%s)", load->failure);
    if (!load->load_time) {
        add_line(explanation, "", "not read yet%s", failure);
        return;
    }
    double pods = ceil(load->stable / load->goal);
    add_line(explanation, "", "%s, read %s ago; its average of %s needs %.0f pod%s at %s each%s",
             figure_text(spec, load->load).text, ago(explanation, load->load_time).text,
             figure_text(spec, load->stable).text, pods, pods == 1 ? "" : "s", figure_text(spec, load->goal).text,
             failure);
}

static void explain_sources(struct policy_explanation *explanation, const struct scale_policy *policy) {
    const struct decision_status *decision = &policy->status.decision;
    bool has_figures = describes_each_load(policy);
    for (size_t i = 0; i < policy->loads.len; i++) {
        const struct load_spec *spec = &policy->loads.items[i];
        add_line(explanation, policy->loads.len > 1 ? short_printf("Load %zu", i + 1).text : "Source", "%s%s",
                 load_source_of(spec)->describe(explanation->arena, spec),
                 has_figures && i == decision->deciding ? " (decides)" : "");
        if (has_figures) explain_one_of_several(explanation, spec, &decision->loads.items[i]);
    }
}

static void explain_decision(struct policy_explanation *explanation, const struct scale_policy *policy) {
    const struct policy_status *status = &policy->status;
    const struct decision_status *decision = &status->decision;
    if (decision->time && explanation->unattended)
        add_line(explanation, "Stale", "what follows was recorded %s ago", ago(explanation, decision->time).text);
    explain_sources(explanation, policy);
    if (!decision->time) return;
    if (policy->loads.len == 1) explain_load(explanation, policy);
    if (decision->load_time) add_line(explanation, "Panic", "%s", decision->panicking ? "yes" : "no");
    add_line(explanation, "Decision", "%ld replica%s: %s (%s)", status->desired, plural(status->desired),
             limit_meaning(limit_named(decision->limit)), decision->limit);
    if (decision->zero_time && !explanation->unattended)
        add_line(explanation, "Zero", "in %s, if no load comes", age_text(decision->zero_time - explanation->now).text);
    else if (status->replicas == 0)
        add_line(explanation, "Zero", "idle for %s",
                 ago(explanation, conditions_get(&status->conditions, POLICY_ACTIVE).since).text);
}

static void explain_waking(struct policy_explanation *explanation, const struct scale_policy *policy) {
    const struct wake_status *wake = &policy->status.wake;
    if (text_empty(wake->state)) return;
    add_line(explanation, "Waking", "through Service %s: %ld connection%s held, %ld relayed, %ld refused",
             policy->wake_service, wake->held, plural(wake->held), wake->relayed, wake->refused);
    if (wake->last_cold_start)
        add_line(explanation, "", "the last cold start took %s", duration_text(wake->last_cold_start).text);
}

static void explain(struct policy_explanation *explanation, const struct scale_policy *policy) {
    add_line(explanation, "Policy", "%s", policy_text(explanation->arena, policy));
    struct condition running = conditions_get(&policy->status.conditions, POLICY_RUNNING);
    if (running.status != CONDITION_ABSENT) add_line(explanation, "Pods", "%s", running.message);
    if (policy_mode(policy) == POLICY_MODE_LOAD) explain_decision(explanation, policy);
    explain_waking(explanation, policy);
    VEC_EACH (change, &policy->status.changes)
        add_line(explanation, change == policy->status.changes.items ? "Changes" : "", "%ld to %ld, %s ago (%s)",
                 change->from, change->to, ago(explanation, change->time).text, change->reason.text);
}

static const char *state_of(const struct scale_policy *policy, bool neglected) {
    const struct policy_status *status = &policy->status;
    struct condition ready = conditions_get(&status->conditions, POLICY_READY),
                     active = conditions_get(&status->conditions, POLICY_ACTIVE);
    if (policy->paused) return "Paused";
    if (status->observed_generation != policy->meta.generation) return "Pending";
    if (ready.status == CONDITION_FALSE) return ready.reason;
    if (neglected) return policy_mode(policy) == POLICY_MODE_LOAD && status->replicas == 0 ? "Sleeping" : "Unattended";
    bool reads_load = conditions_get(&status->conditions, POLICY_LOAD_KNOWN).status != CONDITION_ABSENT;
    if (!reads_load && active.status == CONDITION_FALSE && status->replicas == 0) return "Sleeping";
    if (policy_mode(policy) != POLICY_MODE_LOAD) return policy_mode(policy) == POLICY_MODE_FIXED ? "Fixed" : "Scaling";
    if (conditions_get(&status->conditions, POLICY_LOAD_KNOWN).status == CONDITION_FALSE) return "Holding";
    if (status->replicas == 0) return "Sleeping";
    if (status->ready == 0) return "Waking";
    if (active.status == CONDITION_FALSE) return "Idle";
    return status->decision.panicking ? "Panicking" : "Scaling";
}

static const char *problem_of(const struct status_report *report, const struct scale_policy *policy) {
    static const char *const vital[] = {POLICY_READY, POLICY_WAKEABLE, POLICY_LOAD_KNOWN, POLICY_RUNNING};
    if (policy->paused) return NULL;
    for (size_t i = 0; i < COUNT(vital); i++) {
        struct condition condition = conditions_get(&policy->status.conditions, vital[i]);
        if (condition.status == CONDITION_FALSE) return arena_text(report->arena, condition.message);
    }
    if (policy_mode(policy) == POLICY_MODE_RESOURCES && policy->status.replicas == 0 &&
        !policy_status_is_asleep(&policy->status))
        return arena_printf(report->arena, "an HPA ignores a workload at zero; bring it up with: %s scale %s --wake",
                            program_name(), target_short_name(report->arena, policy->target.kind, policy->target.name));
    return NULL;
}

static const char *summary_of(struct arena *arena, const struct scale_policy *policy, bool unattended) {
    const struct policy_status *status = &policy->status;
    struct buf text = {0};
    if (status->replicas != REPLICAS_UNKNOWN) buf_printf(&text, "%ld now; ", status->replicas);
    buf_add_text(&text, policy_text(arena, policy));
    const struct decision_status *decision = &status->decision;
    if (!decision->load_time || unattended) return arena_take(arena, &text);
    if (describes_each_load(policy)) {
        const struct load_spec *spec = &policy->loads.items[decision->deciding];
        buf_printf(&text, "; %s decides, at %s",
                   text_empty(spec->goal) ? short_printf("load %zu", decision->deciding + 1).text
                                          : resource_name(spec->resource),
                   figure_text(spec, decision->load).text);
    } else if (policy->loads.len == 1) {
        buf_printf(&text, "; load %.6g", decision->load);
    }
    return arena_take(arena, &text);
}

struct policy_section {
    struct status_report *report;
    struct inspector inspector;
};

static bool add_policy(void *context, const struct json *object, UNUSED struct error *err) {
    struct policy_section *section = context;
    struct status_report *report = section->report;
    struct arena *arena = report->arena;
    if (!status_wants(report, json_text(object, "spec.targetRef.kind"), json_text(object, "spec.targetRef.name")))
        return true;
    const struct cache_source source = scale_policy_source(NULL);
    const struct scale_policy *stored = record_make(&source, object);
    struct scale_policy present = *stored, *policy = &present;
    bool unattended = horizontal_is_absent(report->controller);
    const char *neglect = unattended ? inspector_refresh(&section->inspector, report, policy) : NULL;
    struct status_item *item = VEC_PUSH(arena, &report->items);
    *item = (struct status_item){.namespace = arena_text(arena, policy->meta.namespace),
                                 .kind = kube_scale_policies.kind,
                                 .name = arena_text(arena, policy->meta.name),
                                 .target_kind = arena_text(arena, policy->target.kind),
                                 .target_name = arena_text(arena, policy->target.name),
                                 .state = arena_text(arena, state_of(policy, neglect != NULL)),
                                 .summary = summary_of(arena, policy, unattended),
                                 .problem = neglect ? neglect : problem_of(report, policy),
                                 .json = json_format(arena, "{'spec':%p,'status':%p}",
                                                     (const void *)json_get(object, "spec"),
                                                     (const void *)json_get(object, "status"))};
    /* Any growth from one pod to two is a panic to the algorithm, and nothing for a person to worry about. */
    if (text_equal(item->state, "Panicking")) item->plain_state = "Scaling";
    explain(&(struct policy_explanation){.item = item, .arena = arena, .now = clock_wall(), .unattended = unattended},
            policy);
    status_add_schedule(report, policy, item);
    record_release(stored);
    return true;
}

bool status_add_policies(struct status_report *report, struct error *err) {
    const struct kube_query query = status_query(report, &kube_scale_policies);
    struct policy_section section = {.report = report};
    bool ok = kube_list(report->kube, &query, add_policy, &section, NULL, err);
    inspector_close(&section.inspector);
    return ok;
}
