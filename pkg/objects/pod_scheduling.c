#include "objects/pod_scheduling.h"

#include "base/id_map.h"
#include "base/timestamp.h"
#include "kube/condition.h"
#include "objects/pod_resources.h"
#include "json/json.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define LONGEST_WAIT (365 * TIME_DAY)
enum { DEFAULT_GRACE_SECONDS = 30, MAX_REFUSAL_BYTES = 300 };

uint64_t id_mix_json(uint64_t id, const struct json *value) {
    if (!value) return id_mix(id, 0);
    id = id_mix(id_mix_text(id_mix_text(id, value->key), value->text), value->count);
    JSON_EACH (part, value) id = id_mix_json(id, part);
    return id;
}

static enum annotated annotated_as(const struct json *pod, const char *key) {
    const char *value = annotation_of(pod, key);
    if (text_equal(value, "true")) return ANNOTATED_TRUE;
    return text_equal(value, "false") ? ANNOTATED_FALSE : ANNOTATED_UNSET;
}

/* Newer API servers merge these keys into the selector themselves, and doing it twice changes nothing. */
static void add_label_keys(struct arena *arena, struct pod_term *term, const struct json *pod, const struct json *keys,
                           enum selector_operator op) {
    JSON_EACH (key, keys) {
        const struct json *own = json_get(json_at(pod, "metadata.labels"), key->text);
        if (!own) continue;
        const char **value = ARENA_NEW(arena, const char *);
        *value = arena_text(arena, own->text);
        VEC(struct requirement) all = {term->pods.items, term->pods.len, term->pods.len};
        *VEC_PUSH(arena, &all) =
            (struct requirement){.key = arena_text(arena, key->text), .op = op, .values = value, .value_count = 1};
        term->pods.items = all.items;
        term->pods.len = all.len;
        term->id = id_mix_json(term->id, own);
    }
}

static struct pod_term term_decode(struct arena *arena, const struct json *json, const struct json *pod,
                                   const char *namespace) {
    struct pod_term term = {.pods = selector_decode(arena, json_get(json, "labelSelector")),
                            .topology_key = json_copy(arena, json, "topologyKey"),
                            .id = id_mix_json(id_mix_text(0, namespace), json)};
    add_label_keys(arena, &term, pod, json_get(json, "matchLabelKeys"), SELECT_IN);
    add_label_keys(arena, &term, pod, json_get(json, "mismatchLabelKeys"), SELECT_NOT_IN);
    JSON_EACH (name, json_get(json, "namespaces")) *VEC_PUSH(arena, &term.namespaces) = arena_text(arena, name->text);
    if (json_get(json, "namespaceSelector")) {
        term.namespace_selector = ARENA_NEW(arena, struct selector);
        *term.namespace_selector = selector_decode(arena, json_get(json, "namespaceSelector"));
    } else if (!term.namespaces.len) {
        *VEC_PUSH(arena, &term.namespaces) = arena_text(arena, namespace);
    }
    return term;
}

static void decode_peer_rules(struct arena *arena, const struct json *pod, const char *namespace,
                              struct pod_rules *rules) {
    JSON_EACH (term, json_at(pod, "spec.affinity.podAffinity." REQUIRED))
        *VEC_PUSH(arena, &rules->affinity) = term_decode(arena, term, pod, namespace);
    JSON_EACH (term, json_at(pod, "spec.affinity.podAntiAffinity." REQUIRED))
        *VEC_PUSH(arena, &rules->anti_affinity) = term_decode(arena, term, pod, namespace);
    JSON_EACH (constraint, json_at(pod, "spec.topologySpreadConstraints")) {
        if (!text_equal(json_text(constraint, "whenUnsatisfiable"), "DoNotSchedule")) continue;
        struct spread_constraint *spread = VEC_PUSH(arena, &rules->spreads);
        *spread = (struct spread_constraint){
            .term = term_decode(arena, constraint, pod, namespace),
            .max_skew = json_int(constraint, "maxSkew", 1),
            .min_domains = json_int(constraint, "minDomains", 1),
            .honours_affinity = !text_equal(json_text(constraint, "nodeAffinityPolicy"), "Ignore"),
            .honours_taints = text_equal(json_text(constraint, "nodeTaintsPolicy"), "Honor")};
        spread->term.pods.matches_nothing |= !spread->term.pods.len; /* the scheduler counts no pod for an empty one */
    }
}

static void decode_ports(struct arena *arena, const struct json *spec, const struct json *container,
                         struct pod_rules *rules) {
    JSON_EACH (port, json_get(container, "ports")) {
        int64_t number =
            json_int(port, "hostPort", json_bool(spec, "hostNetwork") ? json_int(port, "containerPort", 0) : 0);
        if (number <= 0) continue;
        const char *address = json_text(port, "hostIP");
        *VEC_PUSH(arena, &rules->ports) =
            (struct host_port){.address = text_equal(address, "0.0.0.0") ? "" : arena_text(arena, address),
                               .protocol = text_or(json_copy(arena, port, "protocol"), "TCP"),
                               .port = number};
    }
}

static bool is_local(const struct json *volume) {
    const struct json *empty_dir = json_get(volume, "emptyDir");
    return json_get(volume, "hostPath") || (empty_dir && !text_equal(json_text(empty_dir, "medium"), "Memory"));
}

static void decode_volumes(struct arena *arena, const struct json *pod, struct pod_scheduling *facts,
                           struct pod_rules *rules) {
    const char *expendable = annotation_of(pod, CLUSTER_AUTOSCALER_PREFIX "safe-to-evict-local-volumes");
    const char *pod_name = json_text(pod, "metadata.name");
    JSON_EACH (volume, json_at(pod, "spec.volumes")) {
        const char *name = json_text(volume, "name");
        if (is_local(volume) && !list_contains(expendable, name)) facts->local_volume = arena_text(arena, name);
        if (json_get(volume, "persistentVolumeClaim"))
            *VEC_PUSH(arena, &rules->claims) = json_copy(arena, volume, "persistentVolumeClaim.claimName");
        if (json_get(volume, "ephemeral") && *pod_name)
            *VEC_PUSH(arena, &rules->claims) = arena_printf(arena, "%s-%s", pod_name, name);
        JSON_EACH (source, volume)
            if (list_contains(
                    "awsElasticBlockStore,gcePersistentDisk,azureDisk,cinder,vsphereVolume,portworxVolume,rbd,iscsi",
                    source->key))
                facts->unknown = arena_printf(arena, "its inline %s volume", source->key);
    }
}

static const struct pod_rules *rules_decode(struct arena *arena, const struct json *pod, const char *namespace,
                                            struct pod_scheduling *facts) {
    static const struct pod_rules none = {0};
    const struct json *spec = json_get(pod, "spec");
    struct pod_rules rules = {0};
    decode_peer_rules(arena, pod, namespace, &rules);
    decode_volumes(arena, pod, facts, &rules);
    JSON_EACH (container, json_get(spec, "containers")) decode_ports(arena, spec, container, &rules);
    JSON_EACH (container, json_get(spec, "initContainers"))
        if (init_container_is_sidecar(container)) decode_ports(arena, spec, container, &rules);
    if (!(rules.ports.len || rules.affinity.len || rules.anti_affinity.len || rules.spreads.len || rules.claims.len))
        return &none;
    return memcpy(ARENA_NEW(arena, struct pod_rules), &rules, sizeof rules);
}

static void identify(struct pod_scheduling *facts, const struct json *pod, const char *namespace) {
    static const char *const targets[] = {"spec.tolerations", "spec.nodeSelector",
                                          ("spec.affinity.nodeAffinity." REQUIRED)};
    static const char *const peers[] = {"metadata.labels", "metadata.deletionTimestamp",
                                        "spec.topologySpreadConstraints", ("spec.affinity.podAffinity." REQUIRED),
                                        ("spec.affinity.podAntiAffinity." REQUIRED)};
    for (size_t i = 0; i < COUNT(targets); i++)
        facts->placement_id = id_mix_json(facts->placement_id, json_at(pod, targets[i]));
    facts->peers_id = id_mix_text(0, namespace);
    for (size_t i = 0; i < COUNT(peers); i++) facts->peers_id = id_mix_json(facts->peers_id, json_at(pod, peers[i]));
    uint64_t id = 0;
    VEC_EACH (port, &facts->rules->ports)
        id = id_mix(id_mix_text(id_mix_text(id, port->address), port->protocol), (uint64_t)port->port);
    facts->ports_id = id;
    RESOURCE_EACH (r) id = id_mix(id, (uint64_t)facts->requests.of[r]);
    VEC_EACH (other, &facts->requests.others) id = id_mix(id_mix_text(id, other->name), (uint64_t)other->amount);
    facts->size_id = id;
}

static struct pod_scheduling *pod_template_decode(struct arena *arena, const struct json *template,
                                                  const char *namespace) {
    const struct json *spec = json_get(template, "spec");
    struct pod_scheduling *facts = ARENA_NEW(arena, struct pod_scheduling);
    *facts = (struct pod_scheduling){.nominated_node = json_copy(arena, template, "status.nominatedNodeName"),
                                     .priority = json_int(spec, "priority", 0),
                                     .requests = pod_resources_requests(arena, template),
                                     .placement = placement_decode(arena, spec)};
    facts->rules = rules_decode(arena, template, namespace, facts);
    const char *scheduler = text_or(json_text(spec, "schedulerName"), "default-scheduler");
    if (!text_equal(scheduler, "default-scheduler"))
        facts->unknown = arena_printf(arena, "the rules of scheduler %s", scheduler);
    if (json_count(json_get(spec, "resourceClaims"))) facts->unknown = "its resource claims";
    identify(facts, template, namespace);
    return facts;
}

static enum pod_stage stage_of(const struct json *pod) {
    if (list_contains("Succeeded,Failed", json_text(pod, "status.phase"))) return POD_STAGE_INERT;
    if (*json_text(pod, "spec.nodeName")) return POD_STAGE_BOUND;
    if (json_at(pod, "metadata.deletionTimestamp") || json_count(json_at(pod, "spec.schedulingGates")))
        return POD_STAGE_INERT;
    bool refused = condition_is(condition_of(pod, "PodScheduled"), CONDITION_FALSE, "Unschedulable");
    return refused ? POD_STAGE_UNSCHEDULABLE : POD_STAGE_NEW;
}

/* The first half of the message says why no node fits. The second is about preemption. */
static const char *refusal_of(struct arena *arena, const struct json *pod) {
    const char *message = text_or(condition_of(pod, "PodScheduled").message, "it gives no reason");
    const char *preemption = strstr(message, " preemption:");
    size_t len = preemption ? (size_t)(preemption - message) : strlen(message);
    return arena_printf(arena, "%.*s", (int)MIN(len, (size_t)MAX_REFUSAL_BYTES), message);
}

const void *pod_scheduling_decode(struct arena *arena, const struct json *pod) {
    struct pod_scheduling *facts = pod_template_decode(arena, pod, json_text(pod, "metadata.namespace"));
    facts->stage = stage_of(pod);
    if (facts->stage == POD_STAGE_UNSCHEDULABLE) facts->refusal = refusal_of(arena, pod);
    const char *phase = json_text(pod, "status.phase");
    facts->starting = text_equal(phase, "Pending");
    facts->unready = text_equal(phase, "Running") && condition_of(pod, "Ready").status != CONDITION_TRUE;
    facts->mirror = *annotation_of(pod, "kubernetes.io/config.mirror");
    facts->daemon = json_find(json_at(pod, "metadata.ownerReferences"), "kind", "DaemonSet") ||
                    annotated_as(pod, CLUSTER_AUTOSCALER_PREFIX "daemonset-pod") == ANNOTATED_TRUE;
    facts->safe_to_evict = annotated_as(pod, CLUSTER_AUTOSCALER_PREFIX "safe-to-evict");
    facts->evict_daemon = annotated_as(pod, CLUSTER_AUTOSCALER_PREFIX "enable-ds-eviction");
    int64_t grace = json_int(pod, "spec.terminationGracePeriodSeconds", DEFAULT_GRACE_SECONDS);
    grace = json_int(pod, "metadata.deletionGracePeriodSeconds", grace);
    facts->grace = MIN(MAX(grace, 0), LONGEST_WAIT / TIME_SECOND) * TIME_SECOND;
    int64_t delay;
    if (duration_parse(str_of(annotation_of(pod, CLUSTER_AUTOSCALER_PREFIX "pod-scale-up-delay")), &delay))
        facts->scale_up_delay = MIN(delay, LONGEST_WAIT);
    return facts;
}

const void *daemon_pod_decode(struct arena *arena, const struct json *daemon_set) {
    const struct json *template = json_at(daemon_set, "spec.template");
    struct record *meta = ARENA_NEW(arena, struct record);
    record_decode(arena, daemon_set, meta);
    if (meta->deleted || *json_text(template, "spec.nodeName")) return NULL;
    meta->labels = labels_decode(arena, json_at(template, "metadata.labels"));
    struct pod_scheduling *facts = pod_template_decode(arena, template, meta->namespace);
    facts->daemon = true;
    struct known_pod *pod = ARENA_NEW(arena, struct known_pod);
    *pod = (struct known_pod){.meta = meta, .facts = facts};
    return pod;
}
