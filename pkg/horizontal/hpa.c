#include "horizontal/hpa.h"

#include "json/writer.h"

#define MANAGED_BY "app.kubernetes.io/managed-by"

/* What the API server fills into a behavior that leaves a direction, or a part of one, out. */
static const struct direction {
    const char *name, *window, *policies;
} directions[] = {
    {"scaleUp", "0",
     "[{\"type\":\"Pods\",\"value\":4,\"periodSeconds\":15},{\"type\":\"Percent\",\"value\":100,\"periodSeconds\":15}]"},
    {"scaleDown", "null", "[{\"type\":\"Percent\",\"value\":100,\"periodSeconds\":15}]"},
};

static void write_direction(struct buf *out, const struct direction *direction, const struct json *rules) {
    json_write(out, "%s:{'stabilizationWindowSeconds':", direction->name);
    json_write_raw(out, text_or(json_text(rules, "stabilizationWindowSeconds"), direction->window));
    int64_t tolerance = 0;
    bool tolerant = quantity_parse_milli(str_of(json_text(rules, "tolerance")), &tolerance);
    json_write(out, "'selectPolicy':%s,'tolerance':%s,'policies':", text_or(json_text(rules, "selectPolicy"), "Max"),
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
static void write_spec_end(struct buf *out, const struct json *behavior) {
    json_write(out, behavior ? "],'behavior':{" : "],'behavior':null");
    for (size_t i = 0; behavior && i < COUNT(directions); i++)
        write_direction(out, &directions[i], json_get(behavior, directions[i].name));
    json_write(out, behavior ? "}}" : "}");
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
static bool read_metric(const struct json *metric, enum resource *resource, struct resource_goal *goal) {
    const char *name = json_text(metric, "resource.name");
    *resource = text_equal(name, resource_name(RESOURCE_CPU)) ? RESOURCE_CPU : RESOURCE_MEMORY;
    *goal = (struct resource_goal){.percent = json_int(metric, "resource.target.averageUtilization", 0)};
    return text_equal(json_text(metric, "type"), "Resource") && text_equal(name, resource_name(*resource)) &&
           (goal->percent ||
            amount_parse(*resource, str_of(json_text(metric, "resource.target.averageValue")), &goal->amount));
}

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct hpa *hpa = record;
    const struct json *spec = json_get(object, "spec");
    hpa->target = target_ref_decode(arena, json_get(spec, "scaleTargetRef"));
    struct buf text = {0};
    write_spec_start(&text, &hpa->target, json_int(spec, "minReplicas", 1), json_int(spec, "maxReplicas", 0));
    JSON_EACH (metric, json_get(spec, "metrics")) {
        enum resource resource;
        struct resource_goal goal;
        if (read_metric(metric, &resource, &goal))
            write_metric(&text, resource, goal);
        else
            json_write(&text, "{'type':%s}", json_text(metric, "type"));
    }
    write_spec_end(&text, json_get(spec, "behavior"));
    hpa->spec = arena_take(arena, &text);
    return true;
}

struct cache_source owned_hpa_source(const char *namespace) {
    return (struct cache_source){{&kube_hpas, namespace}, sizeof(struct hpa), decode};
}

const char *hpa_wanted_spec(struct arena *arena, const struct policy *policy, const struct load_rules *rules,
                            const struct kube_resource *target) {
    struct buf text = {0};
    write_spec_start(&text, &(struct target_ref){target->api_version, target->kind, policy->target.name}, rules->min,
                     rules->max);
    RESOURCE_EACH (r) {
        struct resource_goal goal = policy_resource_goal(policy, r);
        if (goal.percent || goal.amount) write_metric(&text, r, goal);
    }
    struct error absent;
    write_spec_end(&text, json_parse(arena, str_of(policy->behavior), &absent));
    return arena_take(arena, &text);
}

bool hpa_drifts(const struct hpa *hpa, const char *wanted_spec) {
    return !text_equal(hpa->spec, wanted_spec) ||
           !text_equal(labels_get(&hpa->meta.labels, MANAGED_BY), KUBE_FIELD_MANAGER);
}

void hpa_write_owner(struct buf *out, const struct record *policy) {
    json_write(out, "{'apiVersion':%s,'kind':%s,'name':%s,'uid':%s,'controller':true}", kube_scale_policies.api_version,
               kube_scale_policies.kind, policy->name, policy->uid);
}

const char *hpa_body(struct arena *arena, const struct policy *policy, const char *spec, const char *version) {
    struct buf body = {0};
    json_write(&body, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'labels':{%s:%s}", kube_hpas.api_version,
               kube_hpas.kind, policy->meta.name, MANAGED_BY, KUBE_FIELD_MANAGER);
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

bool hpa_write_as_policy(struct buf *out, const struct json *hpa, struct error *err) {
    const struct json *spec = json_get(hpa, "spec");
    bool seen[RESOURCE_COUNT] = {0};
    JSON_EACH (metric, json_get(spec, "metrics")) {
        enum resource resource;
        struct resource_goal goal;
        if (!read_metric(metric, &resource, &goal) || seen[resource])
            return error_set(err, ERROR_INVALID,
                             "HPA %s has a metric of type %s that a policy cannot express; keep the HPA, or delete it "
                             "and scale on load with --target",
                             json_text(hpa, "metadata.name"), json_text(metric, "type"));
        seen[resource] = true;
        json_write(out, "%s:%s", resource_name(resource), resource_goal_text(resource, &goal).text);
    }
    json_write(out, "'minReplicas':%ld,'maxReplicas':%ld,'behavior':%p", json_int(spec, "minReplicas", 1),
               json_int(spec, "maxReplicas", 0), (const void *)json_get(spec, "behavior"));
    return true;
}
