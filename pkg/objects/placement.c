#include "objects/placement.h"

#include "json/json.h"

taint_list taints_decode(struct arena *arena, const struct json *taints) {
    taint_list list = {0};
    JSON_EACH (taint, taints)
        if (!text_equal(json_text(taint, "effect"), "PreferNoSchedule"))
            *VEC_PUSH(arena, &list) = (struct taint){.key = json_copy(arena, taint, "key"),
                                                     .value = json_copy(arena, taint, "value"),
                                                     .effect = json_copy(arena, taint, "effect")};
    return list;
}

node_affinity node_affinity_decode(struct arena *arena, const struct json *terms) {
    node_affinity affinity = {0};
    JSON_EACH (term, terms)
        *VEC_PUSH(arena, &affinity) =
            (struct node_term){.labels = selector_of_expressions(arena, json_get(term, "matchExpressions")),
                               .fields = selector_of_expressions(arena, json_get(term, "matchFields"))};
    return affinity;
}

bool node_affinity_matches(const node_affinity *affinity, const char *node_name, const struct labels *labels) {
    const struct labels fields = {&(struct label){"metadata.name", node_name}, 1};
    VEC_EACH (term, affinity) {
        if (!term->labels.len && !term->fields.len) continue; /* an empty term matches nothing */
        if (selector_matches(&term->labels, labels) && selector_matches(&term->fields, &fields)) return true;
    }
    return affinity->len == 0;
}

/* The API server gives these to nearly every pod, so all share one copy. */
static struct toleration default_tolerations[] = {
    {.key = "node.kubernetes.io/not-ready", .value = "", .effect = "NoExecute", .any_value = true},
    {.key = "node.kubernetes.io/unreachable", .value = "", .effect = "NoExecute", .any_value = true},
};

static bool are_default_tolerations(const struct json *tolerations) {
    if (json_count(tolerations) != COUNT(default_tolerations)) return false;
    const struct toleration *expected = default_tolerations;
    JSON_EACH (each, tolerations) {
        if (!text_equal(json_text(each, "key"), expected->key) ||
            !text_equal(json_text(each, "effect"), expected->effect) ||
            !text_equal(json_text(each, "operator"), "Exists"))
            return false;
        expected++;
    }
    return true;
}

struct placement placement_decode(struct arena *arena, const struct json *pod_spec) {
    const struct json *required =
        json_at(pod_spec, "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    struct placement placement = {.node_selector = selector_of_map(arena, json_get(pod_spec, "nodeSelector")),
                                  .affinity = node_affinity_decode(arena, json_get(required, "nodeSelectorTerms"))};
    const struct json *tolerations = json_get(pod_spec, "tolerations");
    if (are_default_tolerations(tolerations)) {
        placement.tolerations.items = default_tolerations;
        placement.tolerations.len = COUNT(default_tolerations);
        return placement;
    }
    JSON_EACH (toleration, tolerations) {
        const char *comparison = text_or(json_text(toleration, "operator"), "Equal");
        if (!list_contains("Equal,Exists", comparison)) continue;
        *VEC_PUSH(arena, &placement.tolerations) =
            (struct toleration){.key = json_intern(arena, toleration, "key"),
                                .value = json_intern(arena, toleration, "value"),
                                .effect = json_intern(arena, toleration, "effect"),
                                .any_value = text_equal(comparison, "Exists")};
    }
    return placement;
}

bool placement_tolerates(const struct placement *placement, const struct taint *taint) {
    VEC_EACH (toleration, &placement->tolerations) {
        if (*toleration->effect && !text_equal(toleration->effect, taint->effect)) continue;
        if (*toleration->key && !text_equal(toleration->key, taint->key)) continue;
        if (toleration->any_value || text_equal(toleration->value, taint->value)) return true;
    }
    return false;
}

const struct taint *placement_untolerated(const struct placement *placement, const taint_list *taints) {
    VEC_EACH (taint, taints)
        if (!placement_tolerates(placement, taint)) return taint;
    return NULL;
}

bool placement_selects(const struct placement *placement, const char *node_name, const struct labels *labels) {
    return selector_matches(&placement->node_selector, labels) &&
           node_affinity_matches(&placement->affinity, node_name, labels);
}
