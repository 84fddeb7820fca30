/* The VPAs in `status`. */
#include "cli/status/status.h"
#include "model/sizing/resize_due.h"

#include "base/clock.h"
#include "base/program.h"
#include "base/timestamp.h"
#include "cli/status/forecast.h"
#include "model/sizing/enrolment.h"
#include "json/writer.h"

/* A recommender gets this long, a few of its passes, to give a new VPA its first answer. */
#define FIRST_ANSWER_TIME (3 * TIME_MINUTE)

static void add_amounts(struct buf *out, const struct recommendation *recommendation, enum estimate estimate) {
    RESOURCE_EACH (r) {
        int64_t amount = recommendation->amounts[estimate][r];
        if (amount != AMOUNT_UNSET) buf_printf(out, " %s %s", resource_name(r), amount_rounded_text(r, amount).text);
    }
}

static const char *summarise(struct arena *arena, const recommendations *list) {
    struct buf text = {0};
    VEC_EACH (recommendation, list) {
        buf_separate(&text, "; ");
        buf_printf(&text, "%s:", recommendation->container);
        add_amounts(&text, recommendation, ESTIMATE_TARGET);
    }
    return arena_take(arena, &text);
}

/* A bare number of cores looks like a slip beside millicores. */
static struct short_text amount_in_words(enum resource resource, int64_t amount) {
    struct short_text text = amount_rounded_text(resource, amount);
    return resource == RESOURCE_CPU && strchr(text.text, '.') ? short_printf("%s cores", text.text) : text;
}

static const char *explain_amount(struct arena *arena, const struct recommendation *recommendation, enum resource r) {
    const int64_t(*amounts)[RESOURCE_COUNT] = recommendation->amounts;
    struct buf line = {0};
    buf_printf(&line, "%s %s: %s", recommendation->container, resource_name(r),
               amount_rounded_text(r, amounts[ESTIMATE_TARGET][r]).text);
    if (upper_bound_is_vague(recommendation, r))
        buf_add_text(&line, ", on too little history for an upper bound");
    else if (amounts[ESTIMATE_LOWER_BOUND][r] != AMOUNT_UNSET && amounts[ESTIMATE_UPPER_BOUND][r] != AMOUNT_UNSET)
        buf_printf(&line, ", within %s to %s", amount_in_words(r, amounts[ESTIMATE_LOWER_BOUND][r]).text,
                   amount_in_words(r, amounts[ESTIMATE_UPPER_BOUND][r]).text);
    int64_t uncapped = amounts[ESTIMATE_UNCAPPED_TARGET][r];
    if (uncapped != AMOUNT_UNSET && uncapped != amounts[ESTIMATE_TARGET][r])
        buf_printf(&line, "; %s from %s",
                   uncapped < amounts[ESTIMATE_TARGET][r] ? "minAllowed raised it" : "maxAllowed lowered it",
                   amount_rounded_text(r, uncapped).text);
    return arena_take(arena, &line);
}

static const char *why_unanswered(const struct status_report *report, const struct vpa *vpa) {
    if (*vpa->recommenders && !list_contains(vpa->recommenders, "default"))
        return arena_printf(report->arena, "the recommender that it names (%s) has not answered; check that it runs",
                            vpa->recommenders);
    if (controller_state_engine(report->controller, "vertical"))
        return "the controller has not answered; check the namespaces and the recommender-name that it serves";
    return arena_printf(report->arena, "no recommender has answered; start one with `%s run` or `%s install`",
                        program_name(), program_name());
}

/* What the recommender obeys to the letter, though nobody can have meant it. */
static const char *doubt_policy(struct arena *arena, const struct vpa *vpa, const struct container_policy *policy) {
    const char *name = policy->container;
    if (policy->off) return NULL;
    if (policy->max_allowed[RESOURCE_MEMORY] > 0 && policy->max_allowed[RESOURCE_MEMORY] < MIB)
        return arena_printf(
            arena, "maxAllowed memory of container %s is under 1Mi; 512m is half a byte, so write 512Mi", name);
    RESOURCE_EACH (r)
        if (policy->max_allowed[r] > 0 && policy->min_allowed[r] > policy->max_allowed[r])
            return arena_printf(arena, "minAllowed %s of container %s is above its maxAllowed, which wins",
                                resource_name(r), name);
    if (text_equal(name, "*") || recommendations_find(&vpa->status.containers, name)) return NULL;
    struct suggestion nearest = {.typed = str_of(name)};
    VEC_EACH (recommendation, &vpa->status.containers)
        if (!text_equal(container_policy_for(&vpa->policies, recommendation->container)->container,
                        recommendation->container))
            suggestion_offer(&nearest, recommendation->container);
    if (!nearest.best) return NULL;
    return arena_printf(arena, "its policy for container %s applies to nothing; did you mean %s?", name, nearest.best);
}

static void diagnose(const struct status_report *report, const struct vpa *vpa, struct status_item *item) {
    const conditions *list = &vpa->status.conditions;
    struct condition unsupported = conditions_get(list, "ConfigUnsupported");
    struct condition provided = conditions_get(list, "RecommendationProvided");
    bool is_unsupported = unsupported.status == CONDITION_TRUE, is_answered = provided.status != CONDITION_ABSENT;
    int64_t waited = clock_wall() - (is_answered ? provided.since : vpa->meta.created);
    if (*vpa->problem || is_unsupported) {
        struct str reason = str_of(is_unsupported ? unsupported.message : vpa->problem);
        str_strip_prefix(&reason, "Cannot read targetRef. Reason: ");
        item->state = "Invalid";
        item->problem = arena_printf(report->arena, "%.*s; correct the VPA's spec", STR_ARG(reason));
    } else if (vpa->status.containers.len) {
        item->state = "Recommending";
        VEC_EACH (policy, &vpa->policies)
            if (!item->problem) item->problem = doubt_policy(report->arena, vpa, policy);
    } else if (conditions_get(list, "NoPodsMatched").status == CONDITION_TRUE) {
        item->state = "NoPods";
        item->problem = "its target has no running pods, and there is no history to go by";
    } else if (!is_answered && report->controller->read_only &&
               controller_state_engine(report->controller, "vertical")) {
        item->state = "ReadOnly";
        item->summary =
            arena_printf(report->arena, "a read-only controller writes no status; see `%s recommend`", program_name());
    } else if (!is_answered) {
        item->state = "Unanswered";
        if (waited > FIRST_ANSWER_TIME || !controller_state_engine(report->controller, "vertical"))
            item->problem = why_unanswered(report, vpa);
    } else {
        item->state = "NoSamples";
        if (waited > FIRST_ANSWER_TIME)
            item->problem =
                arena_printf(report->arena,
                             "no usage has been sampled in %s; check that `kubectl top pods` works, and that "
                             "not every container's mode is Off",
                             age_text(waited).text);
    }
}

struct vpa_listing {
    struct status_report *report;
    struct map by_target; /* The name of the first VPA of each. */
    workload_usage_list followers;
};

static void note_twin(struct vpa_listing *listing, const struct vpa *vpa, struct status_item *item) {
    struct arena *arena = listing->report->arena;
    const char *key = target_ref_key(arena, vpa->meta.namespace, &vpa->target),
               *twin = map_get(&listing->by_target, key);
    if (!twin)
        map_put(&listing->by_target, key, (void *)vpa->meta.name);
    else if (!item->problem)
        item->problem = arena_printf(arena, "VPA %s has the same target; delete one of the two", twin);
}

static void note_follower(struct vpa_listing *listing, const struct vpa *vpa) {
    struct status_report *report = listing->report;
    bool shows_details = report->target_kind || report->call->output == OUTPUT_WIDE;
    if (!shows_details || !strategy_for(vpa, report->settings)->follows) return;
    struct workload_usage *usage = *VEC_PUSH(report->arena, &listing->followers) =
        ARENA_NEW(report->arena, struct workload_usage);
    *usage = (struct workload_usage){.namespace = vpa->meta.namespace,
                                     .vpa = memcpy(ARENA_NEW(report->arena, struct vpa), vpa, sizeof *vpa),
                                     .history = ARENA_NEW(report->arena, struct workload_history)};
}

static bool add_vpa(void *context, const struct json *object, UNUSED struct error *err) {
    struct vpa_listing *listing = context;
    struct status_report *report = listing->report;
    if (!status_wants(report, json_text(object, "spec.targetRef.kind"), json_text(object, "spec.targetRef.name")))
        return true;
    struct arena *arena = report->arena;
    struct vpa vpa = {0};
    record_decode(arena, object, &vpa.meta);
    vpa_decode(arena, object, &vpa, NULL);
    struct status_item *item = VEC_PUSH(arena, &report->items);
    *item = (struct status_item){
        .namespace = vpa.meta.namespace,
        .kind = kube_vpas.kind,
        .name = vpa.meta.name,
        .target_kind = vpa.target.kind,
        .target_name = vpa.target.name,
        .summary = summarise(arena, &vpa.status.containers),
        .json = json_format(arena, "{'updateMode':%s,'containerRecommendations':%p}", vpa.update_mode,
                            json_at(object, "status.recommendation.containerRecommendations"))};
    diagnose(report, &vpa, item);
    note_twin(listing, &vpa, item);
    note_follower(listing, &vpa);
    VEC_EACH (recommendation, &vpa.status.containers)
        RESOURCE_EACH (r)
            if (recommendation->amounts[ESTIMATE_TARGET][r] != AMOUNT_UNSET)
                *VEC_PUSH(arena, &item->details) = explain_amount(arena, recommendation, r);
    *VEC_PUSH(arena, &item->details) = arena_printf(arena, "update mode: %s", vpa.update_mode);
    if (*vpa.strategy) *VEC_PUSH(arena, &item->details) = arena_printf(arena, "strategy: %s", vpa.strategy);
    if (labels_get(&vpa.meta.labels, ENROLLED_LABEL))
        *VEC_PUSH(arena, &item->details) =
            "its namespace enrols it; to opt out, label the workload " ENROLMENT_LABEL "=none";
    status_note_update_mode(report, item, vpa.update_mode);
    return true;
}

bool status_add_vpas(struct status_report *report, struct error *err) {
    struct kube_query query = status_query(report, &kube_vpas);
    struct vpa_listing listing = {.report = report};
    bool ok = kube_list(report->kube, &query, add_vpa, &listing, NULL, err);
    map_release(&listing.by_target);
    if (ok) status_draw_forecasts(report, &listing.followers);
    return ok && status_add_resizes(report, err);
}
