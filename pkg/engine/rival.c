#include "engine/rival.h"

#include "base/clock.h"
#include "base/program.h"
#include "base/timestamp.h"
#include "engine/published_state.h"
#include "objects/lease.h"
#include "objects/pod.h"
#include "json/writer.h"

#define RECOMMENDER_LEASE "vpa-recommender-lease"
#define UPDATER "vpa-updater"
#define AUTOSCALER_LEASE "cluster-autoscaler"
#define AUTOSCALER_STATUS "cluster-autoscaler-status"
#define KARPENTER_LEASE "karpenter-leader-election"

/* The recommender rewrites most statuses every minute, and Cluster Autoscaler its ConfigMap every ten seconds. */
#define VPA_STATUS_LIFE (3 * TIME_MINUTE)
#define AUTOSCALER_STATUS_LIFE TIME_MINUTE
/* A time stamp further ahead than this tells nothing of the present. */
#define MOST_SKEW TIME_HOUR

/* An object that a rival keeps fresh while it runs. */
static const struct sign {
    enum rival_kind kind;
    const char *program;
    const struct kube_resource *resource;
    const char *name;
} signs[] = {
    {.kind = RIVAL_RECOMMENDER, .program = "the VPA recommender", .resource = &kube_leases, .name = RECOMMENDER_LEASE},
    {.kind = RIVAL_UPDATER, .program = "the VPA updater", .resource = &kube_leases, .name = UPDATER},
    {.kind = RIVAL_NODE_AUTOSCALER, .program = "Karpenter", .resource = &kube_leases, .name = KARPENTER_LEASE},
    {.kind = RIVAL_NODE_AUTOSCALER,
     .program = "Cluster Autoscaler",
     .resource = &kube_leases,
     .name = AUTOSCALER_LEASE},
    {.kind = RIVAL_NODE_AUTOSCALER,
     .program = "Cluster Autoscaler",
     .resource = &kube_config_maps,
     .name = AUTOSCALER_STATUS},
};

/* A rival's service account may do at least one of these throughout the cluster. */
static const struct power {
    enum rival_kind kind;
    const char *verb, *group, *resource, *subresource;
} powers[] = {
    {.kind = RIVAL_RECOMMENDER,
     .verb = "patch",
     .group = "autoscaling.k8s.io",
     .resource = "verticalpodautoscalers",
     .subresource = "status"},
    {.kind = RIVAL_UPDATER, .verb = "create", .resource = "pods", .subresource = "eviction"},
    {.kind = RIVAL_UPDATER, .verb = "patch", .resource = "pods", .subresource = "resize"},
    {.kind = RIVAL_NODE_AUTOSCALER, .verb = "update", .resource = "nodes"},
    {.kind = RIVAL_NODE_AUTOSCALER, .verb = "patch", .resource = "nodes"},
};

#define WATCH_LEASES(list)                                                                                             \
    { .groups = "coordination.k8s.io", .resources = "leases", .verbs = "list,watch", .names = (list) }
const struct permission *const rival_sign_permissions[] = {
    [RIVAL_RECOMMENDER] = (const struct permission[]){WATCH_LEASES(RECOMMENDER_LEASE), {0}},
    [RIVAL_UPDATER] = (const struct permission[]){WATCH_LEASES(UPDATER), {0}},
    [RIVAL_NODE_AUTOSCALER] =
        (const struct permission[]){
            WATCH_LEASES(AUTOSCALER_LEASE "," KARPENTER_LEASE),
            {.groups = "", .resources = "configmaps", .verbs = "list,watch", .names = AUTOSCALER_STATUS},
            {0}},
};

const struct permission rival_permissions[] = {
    {.groups = "rbac.authorization.k8s.io", .resources = "clusterrolebindings", .verbs = "list,watch"},
    {.groups = "authorization.k8s.io", .resources = "subjectaccessreviews", .verbs = "create"},
    {0},
};

static const struct kube_resource access_reviews = {
    .api_version = "authorization.k8s.io/v1", .plural = "subjectaccessreviews", .kind = "SubjectAccessReview"};
static const struct kube_resource cluster_role_bindings = {
    .api_version = "rbac.authorization.k8s.io/v1", .plural = "clusterrolebindings", .kind = "ClusterRoleBinding"};

struct rival_watch {
    const struct engine_env *env;
    enum rival_kind kind;
    struct cache *signs[COUNT(signs)];
    struct cache *bindings; /* NULL until a namespace needs to be vouched for */
    struct buf trusted;
};

/* Cluster Autoscaler rewrites its status even with no leader election, so the ConfigMap is read as if it were a Lease.
 * Go prints the time as 2026-01-02 03:04:05.678 +0000 UTC. */
static bool decode_status(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct lease *lease = record;
    const char *text = annotation_of(object, "cluster-autoscaler.kubernetes.io/last-updated");
    struct str date, time, offset, rest = str_of(text);
    if (str_next(&rest, ' ', &date) && str_next(&rest, ' ', &time) && str_next(&rest, ' ', &offset))
        text = arena_printf(arena, "%.*sT%.*s%.*s", STR_ARG(date), STR_ARG(time), STR_ARG(offset));
    lease->holder = AUTOSCALER_LEASE;
    lease->duration = AUTOSCALER_STATUS_LIFE;
    return timestamp_parse(str_of(text), &lease->renewed);
}

struct binding {
    struct record meta;
    text_list users; /* its service accounts, as system:serviceaccount:NAMESPACE:NAME */
};

static const char *account_user(struct arena *arena, const char *namespace, const char *name) {
    return arena_printf(arena, "system:serviceaccount:%s:%s", namespace, name);
}

static bool decode_binding(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct binding *binding = record;
    JSON_EACH (subject, json_get(object, "subjects"))
        if (text_equal(json_text(subject, "kind"), "ServiceAccount"))
            *VEC_PUSH(arena, &binding->users) =
                account_user(arena, json_text(subject, "namespace"), json_text(subject, "name"));
    return binding->users.len > 0;
}

struct rival_watch *rival_watch_open(const struct engine_env *env, enum rival_kind kind) {
    struct rival_watch *watch = HEAP_NEW(struct rival_watch);
    *watch = (struct rival_watch){.env = env, .kind = kind};
    for (size_t i = 0; i < COUNT(signs); i++) {
        struct short_text named = short_printf("metadata.name=%s", signs[i].name);
        struct cache_source source = {.query = {.resource = signs[i].resource, .field_selector = named.text},
                                      .record_size = sizeof(struct lease),
                                      .decode = signs[i].resource == &kube_leases ? lease_decode : decode_status};
        if (signs[i].kind == kind) watch->signs[i] = caches_acquire(env->caches, &source);
    }
    return watch;
}

void rival_watch_trust(struct rival_watch *watch, const char *namespaces) {
    buf_truncate(&watch->trusted, 0);
    buf_add_text(&watch->trusted, namespaces);
}

void rival_watch_close(struct rival_watch *watch) {
    if (!watch) return;
    for (size_t i = 0; i < COUNT(signs); i++) caches_release(watch->env->caches, watch->signs[i]);
    caches_release(watch->env->caches, watch->bindings);
    buf_release(&watch->trusted);
    free(watch);
}

struct rival_search {
    struct rival_watch *watch;
    const struct settings *settings;
    struct arena *arena;
    struct rival *found;
    struct error failure; /* why some evidence could not be judged */
};

static bool is_empowered(struct rival_search *search, const char *user, struct error *err) {
    for (const struct power *power = powers; power < powers + COUNT(powers); power++) {
        if (power->kind != search->watch->kind) continue;
        struct kube_request review = {
            .method = "POST",
            .path = kube_path(search->arena, &access_reviews, NULL, NULL, NULL),
            .body = json_format(
                search->arena,
                "{'spec':{'user':%s,'resourceAttributes':{'verb':%s,'group':%s,'resource':%s,'subresource':%s}}}", user,
                power->verb, text_or(power->group, ""), power->resource, text_or(power->subresource, "")),
            .read_only = true};
        struct error failure;
        const struct json *answer = kube_call(search->watch->env->kube, search->arena, &review, &failure);
        /* A read-only controller may not ask. It writes nothing either way, so it takes the evidence as it stands. */
        if (!answer && failure.kind == ERROR_FORBIDDEN && search->watch->env->dry_run) return true;
        if (!answer) *err = failure;
        if (json_bool(answer, "status.allowed")) return true;
    }
    return false;
}

static bool is_trusted(const struct rival_search *search, const char *namespace) {
    const struct rival_watch *watch = search->watch;
    const struct engine_env *env = watch->env;
    bool is_whole_scope = watch->kind != RIVAL_NODE_AUTOSCALER &&
                          text_equal(namespace, text_or(env->namespace, search->settings->vpa_namespace));
    return is_whole_scope || text_equal(namespace, "kube-system") || text_equal(namespace, env->pod_namespace) ||
           text_starts(text_or(env->configmap, DEFAULT_CONFIGMAP), arena_printf(search->arena, "%s/", namespace)) ||
           list_contains(search->settings->rival_namespaces, namespace) ||
           list_contains(buf_text(&watch->trusted), namespace);
}

/* It fills err only if it cannot tell. */
static bool is_vouched_for(struct rival_search *search, const char *namespace, struct error *err) {
    struct rival_watch *watch = search->watch;
    const struct engine_env *env = watch->env;
    if (is_trusted(search, namespace)) return true;
    struct cache_source source = {
        .query.resource = &cluster_role_bindings, .record_size = sizeof(struct binding), .decode = decode_binding};
    if (!watch->bindings) watch->bindings = caches_acquire(env->caches, &source);
    if (!cache_ready(watch->bindings, err)) return false;
    const char *prefix = account_user(search->arena, namespace, "");
    struct snapshot bindings = cache_snapshot(watch->bindings, NULL);
    bool vouched = false;
    SNAPSHOT_EACH (struct binding, binding, &bindings)
        VEC_EACH (user, &binding->users)
            vouched = vouched || (!err->kind && text_starts(*user, prefix) && is_empowered(search, *user, err));
    snapshot_release(&bindings);
    return vouched;
}

static void judge(struct rival_search *search, const char *program, const char *kind, const struct record *object) {
    if (search->found->program) return;
    struct error err = {0};
    if (is_vouched_for(search, object->namespace, &err)) {
        *search->found =
            (struct rival){.program = program, .evidence = arena_printf(search->arena, "%s %s", kind, object->key)};
    } else if (err.kind) {
        error_prefix(&err, "cannot tell whether the %s %s belongs to %s", kind, object->key, program);
        if (err.kind == ERROR_FORBIDDEN) error_suffix(&err, "`%s install` grants that", program_name());
        search->failure = err;
    }
}

static void judge_sign(struct rival_search *search, const struct sign *sign, struct cache *cache) {
    struct error err;
    /* A controller that is confined to a namespace may not look, and can still size that namespace's pods. */
    if (!cache_ready(cache, &err) && (err.kind != ERROR_FORBIDDEN || sign->kind == RIVAL_NODE_AUTOSCALER))
        search->failure = err;
    int64_t now = clock_wall();
    struct snapshot leases = cache_snapshot(cache, NULL);
    SNAPSHOT_EACH (struct lease, lease, &leases) {
        /* A restart or a change of leader leaves a gap in the renewals. */
        int64_t life = sign->resource == &kube_leases ? 2 * lease->duration : lease->duration;
        if (*lease->holder && !text_equal(lease->holder, search->watch->env->identity) &&
            lease->renewed <= now + MOST_SKEW && now < lease->renewed + life)
            judge(search, sign->program, sign->resource->kind, &lease->meta);
    }
    snapshot_release(&leases);
}

/* The updater takes a Lease only when it is asked to, so its pod is looked for too. */
static void judge_updater_pods(struct rival_search *search) {
    struct snapshot pods = cache_snapshot(search->watch->env->pods, NULL);
    const char *judged = NULL; /* A namespace is judged once, however many such pods a tenant makes. */
    SNAPSHOT_EACH (struct pod, pod, &pods) {
        const char *name = pod->meta.name;
        if (!pod->ready || text_equal(pod->meta.namespace, judged) ||
            !(strstr(name, UPDATER) || strstr(name, "vertical-pod-autoscaler-updater")))
            continue;
        judged = pod->meta.namespace;
        judge(search, "the VPA updater", "Pod", &pod->meta);
    }
    snapshot_release(&pods);
}

bool rival_find(struct rival_watch *watch, const struct settings *settings, struct arena *arena, struct rival *found,
                struct error *err) {
    struct rival_search search = {.watch = watch, .settings = settings, .arena = arena, .found = found};
    *found = (struct rival){0};
    /* The VPA project's recommender serves only the VPAs that name no other. */
    if (watch->kind == RIVAL_RECOMMENDER && !text_equal(settings->recommender_name, "default")) return true;
    for (size_t i = 0; i < COUNT(signs); i++)
        if (watch->signs[i]) judge_sign(&search, &signs[i], watch->signs[i]);
    if (watch->kind == RIVAL_UPDATER) judge_updater_pods(&search);
    if (found->program || !search.failure.kind) return true;
    *err = search.failure;
    return false;
}

bool rival_wrote_lately(int64_t written, int64_t now) { return llabs(now - written) < VPA_STATUS_LIFE; }
