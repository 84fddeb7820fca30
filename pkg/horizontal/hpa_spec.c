#include "horizontal/hpa_spec.h"

#include "json/writer.h"

#define MANAGED_BY "app.kubernetes.io/managed-by"

/* What the API server fills into a behavior that leaves a direction, or a part of one, out. */
static const struct hpa_direction {
    const char *name, *window, *policies;
} directions[] = {
    {"scaleUp", "0",
     "[{\"type\":\"Pods\",\"value\":4,\"periodSeconds\":15},{\"type\":\"Percent\",\"value\":100,\"periodSeconds\":15}]"},
    {"scaleDown", "null", "[{\"type\":\"Percent\",\"value\":100,\"periodSeconds\":15}]"},
};

static void write_direction(struct buf *out, const struct hpa_direction *direction, const struct json *rules,
                            bool disabled) {
    json_write(out, "%s:{'stabilizationWindowSeconds':", direction->name);
    json_write_raw(out, text_or(json_text(rules, "stabilizationWindowSeconds"), direction->window));
    int64_t tolerance = 0;
    bool tolerant = quantity_parse_milli(str_of(json_text(rules, "tolerance")), &tolerance);
    json_write(out, "'selectPolicy':%s,'tolerance':%s,'policies':",
               disabled ? "Disabled" : text_or(json_text(rules, "selectPolicy"), "Max"),
               tolerant ? short_printf("%ldm", tolerance).text : NULL);
    const struct json *policies = json_get(rules, "policies");
    if (json_count(policies) == 0) {
        json_write_raw(out, direction->policies);
    } else {
        json_write(out, "[");
        JSON_EACH (policy, policies)
            json_write(out, "{'type':%s,'value':%ld,'periodSeconds':%ld}", json_text(policy, "type"),
                       json_int(policy, "value", 0), json_int(policy, "periodSeconds", 0));
        json_write(out, "]");
    }
    json_write(out, "}");
}

/* Absent parts are null, so that as a merge patch the spec removes them. */
static const char *finish_spec(struct arena *arena, struct buf *out, const char *behavior_text, bool frozen) {
    struct error absent;
    const struct json *behavior = json_parse(arena, str_of(behavior_text), &absent);
    bool stated = behavior || frozen;
    json_write(out, stated ? "'behavior':{" : "'behavior':null");
    for (size_t i = 0; stated && i < COUNT(directions); i++)
        write_direction(out, &directions[i], json_get(behavior, directions[i].name),
                        frozen && text_equal(directions[i].name, "scaleDown"));
    json_write(out, stated ? "}}" : "}");
    return arena_take(arena, out);
}

static void write_spec_start(struct buf *out, const struct target_ref *target, int64_t min, int64_t max) {
    json_write(
        out, "{'scaleTargetRef':{'apiVersion':%s,'kind':%s,'name':%s},'minReplicas':%ld,'maxReplicas':%ld,'metrics':[",
        target->api_version, target->kind, target->name, min, max);
}

static void write_metric(struct buf *out, enum resource resource, struct resource_goal goal) {
    json_write(out, "{'type':'Resource','resource':{'name':%s,'target':", resource_name(resource));
    if (goal.percent)
        json_write(out, "{'type':'Utilization','averageUtilization':%ld}}}", goal.percent);
    else
        json_write(out, "{'type':'AverageValue','averageValue':%s}}}", amount_text(resource, goal.amount).text);
}

/* False for a metric that is not the pods' CPU or memory. */
static bool read_goal(const struct hpa_metric *metric, struct resource_goal *goal) {
    *goal = (struct resource_goal){.percent = metric->percent};
    return text_equal(metric->type, "Resource") && metric->resource < RESOURCE_COUNT &&
           (goal->percent || amount_parse(metric->resource, str_of(metric->quantity), &goal->amount));
}

const char *hpa_present_spec(struct arena *arena, const struct hpa *hpa) {
    struct buf text = {0};
    write_spec_start(&text, &hpa->target, hpa->min, hpa->max);
    VEC_EACH (metric, &hpa->metrics) {
        struct resource_goal goal;
        if (read_goal(metric, &goal))
            write_metric(&text, metric->resource, goal);
        else
            json_write(&text, "{'type':%s}", metric->type);
    }
    json_write(&text, "]");
    return finish_spec(arena, &text, hpa->behavior, false);
}

const char *hpa_wanted_spec(struct arena *arena, const struct scale_policy *policy, const struct load_rules *rules,
                            const struct kube_resource *target, const struct hpa_overrides *overrides) {
    struct buf text = {0};
    int64_t min = rules->min, max = rules->max;
    /* An HPA takes no bound of zero. In sleep it must not move the count that a connection has brought up. */
    if (rules->sleeps) {
        min = rules->needs_route ? max : MAX(policy->min, 1);
        max = rules->needs_route ? max : policy->max;
    }
    write_spec_start(
        &text,
        &(struct target_ref){.api_version = target->api_version, .kind = target->kind, .name = policy->target.name},
        min, overrides->frozen ? MAX(max, overrides->replicas) : max);
    RESOURCE_EACH (r) {
        struct resource_goal goal = policy_resource_goal(policy, r);
        if (overrides->pinned[r]) goal = (struct resource_goal){.amount = overrides->pinned[r]};
        if (goal.percent || goal.amount) write_metric(&text, r, goal);
    }
    json_write(&text, "]");
    return finish_spec(arena, &text, policy->behavior, overrides->frozen);
}

static int64_t pinned_percent(const struct scale_policy *policy, const struct hpa_overrides *overrides,
                              enum resource resource) {
    return overrides->pinned[resource] ? policy_resource_goal(policy, resource).percent : 0;
}

bool hpa_drifts(struct arena *arena, const struct hpa *hpa, const struct scale_policy *policy, const char *wanted_spec,
                const struct hpa_overrides *overrides) {
    RESOURCE_EACH (r)
        if (hpa->pinned_percent[r] != pinned_percent(policy, overrides, r)) return true;
    return hpa->frozen != overrides->frozen || !text_equal(hpa_present_spec(arena, hpa), wanted_spec) ||
           !text_equal(labels_get(&hpa->meta.labels, MANAGED_BY), KUBE_COMPONENT);
}

void hpa_write_owner(struct buf *out, const struct record *policy) {
    json_write(out, "{'apiVersion':%s,'kind':%s,'name':%s,'uid':%s,'controller':true}", kube_scale_policies.api_version,
               kube_scale_policies.kind, policy->name, policy->uid);
}

/* A patch removes those that do not apply. In a new object, a null would be stored as an empty text. */
static void write_annotations(struct buf *out, const struct scale_policy *policy, const struct hpa_overrides *overrides,
                              bool is_patch) {
    json_write(out, "'annotations':{");
    if (overrides->frozen || is_patch)
        json_write(out, "%s:%s", HPA_FROZEN_ANNOTATION, overrides->frozen ? "true" : NULL);
    RESOURCE_EACH (r) {
        int64_t percent = pinned_percent(policy, overrides, r);
        if (percent || is_patch)
            json_write(out, "%s:%s", short_printf(HPA_PINNED_ANNOTATION "%s", resource_name(r)).text,
                       percent ? short_printf("%ld", percent).text : NULL);
    }
    json_write(out, "}");
}

const char *hpa_thaw_patch(struct arena *arena, const struct scale_policy *policy) {
    struct buf spec = {0};
    json_write(&spec, "{");
    if (policy->max > 0) json_write(&spec, "'minReplicas':%ld,'maxReplicas':%ld", MAX(policy->min, 1), policy->max);
    return arena_printf(arena, "{\"metadata\":{\"annotations\":{\"" HPA_FROZEN_ANNOTATION "\":null}},\"spec\":%s}",
                        finish_spec(arena, &spec, policy->behavior, false));
}

const char *hpa_body(struct arena *arena, const struct scale_policy *policy, const char *spec,
                     const struct hpa_overrides *overrides, const char *version) {
    struct buf body = {0};
    json_write(&body, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'labels':{%s:%s}", kube_hpas.api_version,
               kube_hpas.kind, policy->meta.name, MANAGED_BY, KUBE_COMPONENT);
    write_annotations(&body, policy, overrides, version != NULL);
    if (version) {
        json_write(&body, "'resourceVersion':%s", version);
    } else {
        json_write(&body, "'ownerReferences':[");
        hpa_write_owner(&body, &policy->meta);
        json_write(&body, "]");
    }
    json_write(&body, "},'spec':");
    json_write_raw(&body, spec);
    json_write(&body, "}");
    return arena_take(arena, &body);
}

bool hpa_write_as_policy(struct buf *out, const struct hpa *hpa, struct error *err) {
    bool seen[RESOURCE_COUNT] = {0};
    VEC_EACH (metric, &hpa->metrics) {
        struct resource_goal goal;
        if (!read_goal(metric, &goal) || seen[metric->resource])
            return error_set(err, ERROR_INVALID,
                             "HPA %s has a metric of type %s that a policy cannot express; keep the HPA, or delete it "
                             "and scale on load with --target",
                             hpa->meta.name, metric->type);
        seen[metric->resource] = true;
        json_write(out, "%s:%s", metric->name, resource_goal_text(metric->resource, &goal).text);
    }
    json_write(out, "'minReplicas':%ld,'maxReplicas':%ld,'behavior':", hpa->min, hpa->max);
    json_write_raw(out, text_or(hpa->behavior, "null"));
    return true;
}
