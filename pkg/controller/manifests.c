#include "controller/manifests.h"

#include "base/base64.h"
#include "controller/engines.h"
#include "controller/query_admission.h"
#include "controller/rbac.h"
#include "prometheus/client.h"
#include "json/writer.h"

enum { HTTP_PORT = 8942, SHUTDOWN_ALLOWANCE_SECONDS = 5 };

#define RBAC_GROUP "rbac.authorization.k8s.io"
static const struct kube_resource roles = {.api_version = RBAC_GROUP "/v1", .plural = "roles", .kind = "Role"};
static const struct kube_resource role_bindings = {
    .api_version = RBAC_GROUP "/v1", .plural = "rolebindings", .kind = "RoleBinding"};
static const struct kube_resource cluster_roles = {
    .api_version = RBAC_GROUP "/v1", .plural = "clusterroles", .kind = "ClusterRole"};
static const struct kube_resource cluster_role_bindings = {
    .api_version = RBAC_GROUP "/v1", .plural = "clusterrolebindings", .kind = "ClusterRoleBinding"};
static const struct kube_resource service_accounts = {
    .api_version = "v1", .plural = "serviceaccounts", .kind = "ServiceAccount"};
static const struct kube_resource secrets = {.api_version = "v1", .plural = "secrets", .kind = "Secret"};
static const struct kube_resource disruption_budgets = {
    .api_version = "policy/v1", .plural = "poddisruptionbudgets", .kind = "PodDisruptionBudget"};

struct manifest_builder {
    struct arena *arena;
    const struct installation *installation;
    manifests list;
};

/* `members` is JSON for what follows the metadata, and `labels` for any further labels; both may be "". */
static struct manifest *manifest_add(struct manifest_builder *builder, const struct kube_resource *resource,
                                     const char *namespace, const char *name, const char *labels, const char *members) {
    struct buf out = {0};
    json_write(&out, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s", resource->api_version, resource->kind, name);
    json_write_nonempty(&out, "namespace", namespace);
    json_write(&out, "'labels':{'app.kubernetes.io/managed-by':%s", KUBE_COMPONENT);
    json_write_raw(&out, labels);
    json_write(&out, "}}");
    json_write_raw(&out, members);
    json_write(&out, "}");
    struct manifest *manifest = VEC_PUSH(builder->arena, &builder->list);
    *manifest = (struct manifest){
        .resource = resource, .namespace = namespace, .name = name, .json = arena_take(builder->arena, &out)};
    return manifest;
}

static void add_crds(struct manifest_builder *builder) {
    struct arena *arena = builder->arena;
    for (const struct engine *const *engine = engine_table; *engine; engine++) {
        struct error none;
        const struct json *list = (*engine)->crds ? json_parse(arena, str_of((*engine)->crds), &none) : NULL;
        JSON_EACH (crd, json_get(list, "items"))
            *VEC_PUSH(arena, &builder->list) = (struct manifest){.resource = &kube_crds,
                                                                 .name = json_text(crd, "metadata.name"),
                                                                 .json = json_format(arena, "%p", crd),
                                                                 .only_if_absent = (*engine)->crds_are_foreign,
                                                                 .outlives_removal = true};
    }
}

/* With no namespace it is a ClusterRole. */
static struct manifest *add_role(struct manifest_builder *builder, const char *namespace, const char *name,
                                 const char *labels, const char *rules) {
    return manifest_add(builder, namespace ? &roles : &cluster_roles, namespace, name, labels,
                        arena_printf(builder->arena, "\"rules\":%s", rules));
}

static void add_bound_role(struct manifest_builder *builder, const char *namespace, const char *name,
                           const char *rules) {
    const struct controller_home *home = &builder->installation->home;
    const char *kind = add_role(builder, namespace, name, "", rules)->resource->kind;
    manifest_add(builder, namespace ? &role_bindings : &cluster_role_bindings, namespace, name, "",
                 json_format(builder->arena,
                             "'roleRef':{'apiGroup':%s,'kind':%s,'name':%s},"
                             "'subjects':[{'kind':'ServiceAccount','namespace':%s,'name':%s}]",
                             RBAC_GROUP, kind, name, home->namespace, home->name));
}

/* These stay as long as the CRD and the role that lets editors write it. */
static void add_query_admission(struct manifest_builder *builder) {
    struct arena *arena = builder->arena;
    if (builder->installation->lacks_admission) return;
    manifest_add(builder, &kube_admission_policies, NULL, QUERY_ADMISSION_NAME, "", query_admission_policy(arena))
        ->outlives_removal = true;
    manifest_add(builder, &kube_admission_bindings, NULL, QUERY_ADMISSION_NAME, "", query_admission_binding(arena))
        ->outlives_removal = true;
    add_role(builder, NULL, QUERY_ROLE_NAME, "", query_admission_role_rules(arena))->outlives_removal = true;
}

/* The CRD named `except` is left out. */
static void add_aggregated_role(struct manifest_builder *builder, const char *into, const char *verbs,
                                const char *except) {
    struct arena *arena = builder->arena;
    text_list crds = {0};
    VEC_EACH (manifest, &builder->list)
        if (manifest->resource == &kube_crds && !text_equal(manifest->name, except))
            *VEC_PUSH(arena, &crds) = manifest->name;
    const char *label = json_format(arena, "%s:'true'", arena_printf(arena, RBAC_GROUP "/aggregate-to-%s", into));
    add_role(builder, NULL, arena_printf(arena, "kubectl-autoscale:%s", into), label,
             rbac_crd_rules(arena, &crds, verbs))
        ->outlives_removal = true;
}

static void write_arguments(struct buf *out, struct arena *arena, const struct installation *installation) {
    json_write(out, "'args':['run','--leader-elect',%s",
               arena_printf(arena, "--configmap=%s/%s", installation->home.namespace, installation->home.name));
    if (installation->scope) json_write(out, "%s", arena_printf(arena, "--namespace=%s", installation->scope));
    if (installation->read_only) json_write(out, "%s", READ_ONLY_ARGUMENT);
    credentials_write_arguments(out, arena, &installation->credentials);
    VEC_EACH (flag, installation->flags) {
        /* The kubelet would expand $(NAME). */
        struct buf argument = {0};
        buf_printf(&argument, "--%s=", flag->name);
        for (const char *c = flag->value; *c; c++)
            buf_add_str(&argument, *c == '$' ? str_of("$$") : (struct str){c, 1});
        json_write(out, "%s", arena_take(arena, &argument));
    }
    json_write(out, "]");
}

static void write_container(struct buf *out, struct arena *arena, const struct installation *installation) {
    static const char *const downward[][2] = {{"POD_NAMESPACE", "metadata.namespace"},
                                              {"POD_NAME", "metadata.name"},
                                              {"POD_IP", "status.podIP"},
                                              {"NODE_NAME", "spec.nodeName"}};
    json_write(out, "{'name':'controller','image':%s", installation->image);
    write_arguments(out, arena, installation);
    json_write(out, "'env':[");
    for (size_t i = 0; i < COUNT(downward); i++)
        json_write(out, "{'name':%s,'valueFrom':{'fieldRef':{'apiVersion':'v1','fieldPath':%s}}}", downward[i][0],
                   downward[i][1]);
    if (installation->credentials.len) {
        json_write(out, "],'volumeMounts':[");
        credentials_write_mounts(out, arena, &installation->credentials);
    }
    json_write(out, "],'ports':[{'name':'http','containerPort':%d,'protocol':'TCP'}]", HTTP_PORT);
    /* No limit: memory grows with the cluster, and no one figure suits all. */
    json_write(out, "'resources':{'requests':{'cpu':'10m','memory':'32Mi'}}");
    json_write(out,
               "'livenessProbe':{'httpGet':{'path':'/healthz','port':'http'},'timeoutSeconds':5,'failureThreshold':6}");
    json_write(out,
               "'readinessProbe':{'httpGet':{'path':'/readyz','port':'http'},'timeoutSeconds':5,'periodSeconds':5}");
    json_write(out, "'terminationMessagePolicy':'FallbackToLogsOnError'");
    json_write(out, "'securityContext':{'allowPrivilegeEscalation':false,'readOnlyRootFilesystem':true,"
                    "'capabilities':{'drop':['ALL']}}}");
}

static void add_deployment(struct manifest_builder *builder) {
    struct arena *arena = builder->arena;
    const struct installation *installation = builder->installation;
    const struct controller_home *home = &installation->home;
    struct error none;
    const struct json *labels = json_parse(
        arena,
        str_of(json_format(arena, "{'app.kubernetes.io/name':'kubectl-autoscale','app.kubernetes.io/instance':%s}",
                           home->name)),
        &none);
    manifest_add(builder, &disruption_budgets, home->namespace, home->name, "",
                 json_format(arena,
                             "'spec':{'selector':{'matchLabels':%p},'maxUnavailable':1,"
                             "'unhealthyPodEvictionPolicy':'AlwaysAllow'}",
                             labels));

    struct buf spec = {0};
    json_write(&spec, "'spec':{'replicas':%ld,'selector':{'matchLabels':%p}", installation->replicas, labels);
    json_write(
        &spec,
        "'template':{'metadata':{'labels':%p,'annotations':{'prometheus.io/scrape':'true','prometheus.io/port':'%d'}}",
        labels, HTTP_PORT);
    json_write(&spec, "'spec':{'serviceAccountName':%s,'terminationGracePeriodSeconds':%ld", home->name,
               installation->settings->shutdown_grace / TIME_SECOND + SHUTDOWN_ALLOWANCE_SECONDS);
    json_write(&spec, "'nodeSelector':{'kubernetes.io/os':'linux'}");
    /* The image names its user. OpenShift chooses one for each namespace, and refuses a pod that asks for another. */
    json_write(&spec, "'securityContext':{'runAsNonRoot':true,'seccompProfile':{'type':'RuntimeDefault'}}");
    json_write(&spec,
               "'topologySpreadConstraints':[{'topologyKey':'kubernetes.io/hostname','maxSkew':1,"
               "'whenUnsatisfiable':'ScheduleAnyway','labelSelector':{'matchLabels':%p}}],'containers':[",
               labels);
    write_container(&spec, arena, installation);
    if (installation->credentials.len) {
        json_write(&spec, "],'volumes':[");
        credentials_write_volumes(&spec, &installation->credentials);
    }
    json_write(&spec, "]}}}");
    manifest_add(builder, &kube_deployments, home->namespace, home->name, "", arena_take(arena, &spec));
}

struct manifest manifests_cloud_config(struct arena *arena, const struct installation *installation) {
    const struct controller_home *home = &installation->home;
    struct buf encoded = {0};
    base64_encode(&encoded, installation->cloud_config);
    struct manifest_builder builder = {.arena = arena, .installation = installation};
    struct manifest *secret =
        manifest_add(&builder, &secrets, home->namespace, arena_printf(arena, "%s-cloud-config", home->name), "",
                     json_format(arena, "'data':{%s:%s}", CLOUD_CONFIG_KEY, arena_take(arena, &encoded)));
    secret->is_secret = true;
    return *secret;
}

manifests manifests_shared(struct arena *arena, const struct installation *installation) {
    struct manifest_builder builder = {.arena = arena, .installation = installation};
    add_crds(&builder);
    add_query_admission(&builder);
    add_aggregated_role(&builder, "view", "get,list,watch", "");
    add_aggregated_role(&builder, "edit", "create,update,patch,delete,deletecollection",
                        installation->lacks_admission ? "scalepolicies.kubectl-autoscale.dev" : "");
    return builder.list;
}

static void add_account(struct manifest_builder *builder) {
    struct arena *arena = builder->arena;
    const struct installation *installation = builder->installation;
    const struct controller_home *home = &installation->home;
    const char *name = arena_printf(arena, "kubectl-autoscale:%s:%s", home->namespace, home->name);
    struct rbac_needs needs = {.engines = installation->settings->engines,
                               .read_only = installation->read_only,
                               .confined = installation->scope != NULL,
                               .has_management_cluster = installation->cloud_config.len > 0};
    manifest_add(builder, &service_accounts, home->namespace, home->name, "", "");
    add_bound_role(builder, installation->scope, name, rbac_engine_rules(arena, &needs));
    add_bound_role(builder, home->namespace, home->name,
                   rbac_home_rules(arena, home, installation->settings, needs.confined));
    struct str namespace, service;
    if (installation->prometheus && prometheus_find_service(installation->prometheus, &namespace, &service))
        add_bound_role(builder, arena_str(arena, namespace), arena_printf(arena, "%s:prometheus", name),
                       rbac_proxy_rules(arena, arena_str(arena, service)));
}

manifests manifests_build(struct arena *arena, const struct installation *installation) {
    struct manifest_builder builder = {.arena = arena, .installation = installation};
    if (!installation->scope) builder.list = manifests_shared(arena, installation);
    if (!installation->image) return builder.list;

    if (!installation->scope) {
        struct manifest *namespace = manifest_add(&builder, &kube_namespaces, NULL, installation->home.namespace,
                                                  "\"pod-security.kubernetes.io/enforce\":\"restricted\"", "");
        namespace->only_if_absent = namespace->outlives_removal = true;
    }
    add_account(&builder);
    if (installation->cloud_config.len) *VEC_PUSH(arena, &builder.list) = manifests_cloud_config(arena, installation);
    add_deployment(&builder);
    return builder.list;
}
