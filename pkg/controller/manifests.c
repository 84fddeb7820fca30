#include "controller/manifests.h"

#include "controller/engines.h"
#include "json/writer.h"

enum { HTTP_PORT = 8942, NON_ROOT_USER = 65532, SHUTDOWN_ALLOWANCE_SECONDS = 5 };

static const struct kube_resource service_accounts = {"v1", "serviceaccounts", "ServiceAccount"};
static const struct kube_resource disruption_budgets = {"policy/v1", "poddisruptionbudgets", "PodDisruptionBudget"};

struct manifest *manifest_add(struct manifest_builder *builder, const struct kube_resource *resource,
                              const char *namespace, const char *name, const char *labels, const char *members) {
    struct buf out = {0};
    json_write(&out, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s", resource->api_version, resource->kind, name);
    json_write_nonempty(&out, "namespace", namespace);
    json_write(&out, "'labels':{'app.kubernetes.io/managed-by':%s", KUBE_FIELD_MANAGER);
    json_write_raw(&out, labels);
    json_write(&out, "}}");
    json_write_raw(&out, members);
    json_write(&out, "}");
    struct manifest *manifest = VEC_PUSH(builder->arena, &builder->list);
    *manifest = (struct manifest){resource, namespace, name, arena_take(builder->arena, &out)};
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

static void write_arguments(struct buf *out, struct arena *arena, const struct installation *installation) {
    json_write(out, "'args':['run','--leader-elect',%s",
               arena_printf(arena, "--configmap=%s/%s", installation->home.namespace, installation->home.name));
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
    json_write(
        &spec,
        "'securityContext':{'runAsNonRoot':true,'runAsUser':%d,'runAsGroup':%d,'seccompProfile':{'type':'RuntimeDefault'}}",
        NON_ROOT_USER, NON_ROOT_USER);
    json_write(&spec,
               "'topologySpreadConstraints':[{'topologyKey':'kubernetes.io/hostname','maxSkew':1,"
               "'whenUnsatisfiable':'ScheduleAnyway','labelSelector':{'matchLabels':%p}}],'containers':[",
               labels);
    write_container(&spec, arena, installation);
    json_write(&spec, "]}}}");
    manifest_add(builder, &kube_deployments, home->namespace, home->name, "", arena_take(arena, &spec));
}

manifests manifests_build(struct arena *arena, const struct installation *installation) {
    struct manifest_builder builder = {arena, installation};
    add_crds(&builder);
    manifests_add_user_roles(&builder);
    if (!installation->image) return builder.list;

    const struct controller_home *home = &installation->home;
    struct manifest *namespace = manifest_add(&builder, &kube_namespaces, NULL, home->namespace,
                                              "\"pod-security.kubernetes.io/enforce\":\"restricted\"", "");
    namespace->only_if_absent = namespace->outlives_removal = true;
    manifest_add(&builder, &service_accounts, home->namespace, home->name, "", "");
    manifests_add_controller_roles(&builder);
    add_deployment(&builder);
    return builder.list;
}
