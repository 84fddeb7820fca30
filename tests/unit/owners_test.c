/* Which pods are a workload's, and which HPAs measure them. The server answers each list in the order it is asked. */
#include "fixtures.h"

#include "base/log.h"
#include "engine/constraint_reader.h"
#include "engine/owners.h"
#include "scripted_server.h"

#define APPS "apps/v1"
#define CUSTOM "test.example/v1"
#define FORBIDDEN "=403 {}"
#define LIST(items) "=200 {'metadata':{'resourceVersion':'1'},'items':[" items "]}"
/* An object's uid is its kind and name. */
#define OWNED_BY(api, kind, name)                                                                                      \
    ",'ownerReferences':[{'controller':true,'apiVersion':'" api "','kind':'" kind "','name':'" name                    \
    "','uid':'" kind name "'}]"
#define META(kind, name, more) "'metadata':{'namespace':'shop','name':'" name "','uid':'" kind name "'" more "}"
#define OBJECT(kind, name, more, spec) "{" META(kind, name, more) ",'spec':{" spec "}}"
#define POD(name, labels, owner) OBJECT("Pod", name, ",'labels':{'app':'web'" labels "}" owner, "")
#define HASH(hash) ",'pod-template-hash':'" hash "'"
#define REPLICA_SET(name, owner) OBJECT("ReplicaSet", name, owner, "'replicas':1")
#define BORROWS(name) "'workloadRef':{'apiVersion':'apps/v1','kind':'Deployment','name':'" name "'}"
#define API(plural, kind, more)                                                                                        \
    "{'resource':'" plural "','scope':'Namespaced','responseKind':{'kind':'" kind "'}" more "}"
#define SCALABLE ",'subresources':[{'subresource':'scale'}]"
#define CUSTOM_APIS API("rollouts", "Rollout", SCALABLE) "," API("shards", "Shard", "")
#define DISCOVERY                                                                                                      \
    LIST(""), LIST("{'metadata':{'name':'test.example'},'versions':[{'version':'v1','resources':[" CUSTOM_APIS "]}]}")

static const struct kube_resource rollouts = {.api_version = CUSTOM, .plural = "rollouts", .kind = "Rollout"};
static struct scripted_server server;
static struct kube *kube;
static struct workloads *workloads;
static struct snapshot pods;
static struct owners *owners;

#define SCRIPT(...) begin((struct scripted_server){.replies = {__VA_ARGS__}})
static void begin(struct scripted_server script) {
    struct error err;
    server = script;
    server_start(&server);
    log_configure(LOG_PLAIN, LOG_ERROR);
    kube = kube_open(&(struct kube_options){.kubeconfig = "/dev/null",
                                            .server = server.url.text,
                                            .request_timeout = 5 * TIME_SECOND},
                     &err);
    workloads = workloads_open(kube, "shop", WORKLOADS_LIST);
}

/* In the order of their names. */
#define PODS(...) index_pods((const char *[]){__VA_ARGS__, NULL})
static void index_pods(const char *const *texts) {
    VEC(const struct record *) all = {0};
    for (; *texts; texts++) {
        const struct cache_source source = pod_source(NULL, NULL);
        const struct record *pod = record_decode_whole(&fixtures, &source, fixture_json(*texts));
        *VEC_PUSH(&fixtures, &all) = pod;
    }
    pods = (struct snapshot){.items = all.items, .len = all.len};
    owners = owners_open(workloads, &pods);
}

static void end(size_t requests) {
    owners_close(owners);
    owners = NULL;
    workloads_close(workloads);
    kube_close(kube);
    server_finish(&server);
    assert_int_equal(server.request_count, requests);
}

/* Every workload here selects every pod. */
static struct workload *workload_of(const struct kube_resource *resource, const char *name, int64_t replicas) {
    struct workload *workload = ARENA_NEW(&fixtures, struct workload);
    *workload = (struct workload){.meta = {.namespace = "shop",
                                           .name = name,
                                           .uid = arena_printf(&fixtures, "%s%s", resource->kind, name),
                                           .owner.kind = ""},
                                  .resource = resource,
                                  .selector = selector_of_map(&fixtures, fixture_json("{'app':'web'}")),
                                  .replicas = replicas};
    return workload;
}

static const char *pods_of(const struct kube_resource *resource, const char *name, int64_t replicas) {
    struct snapshot found = owners_pods(owners, workload_of(resource, name, replicas));
    text_list names = {0};
    SNAPSHOT_EACH (struct record, pod, &found) *VEC_PUSH(&fixtures, &names) = pod->name;
    return text_list_join(&fixtures, &names, " ");
}

TEST(a_pod_belongs_to_its_owner_and_an_orphan_to_the_selector) {
    SCRIPT(LIST(REPLICA_SET("adopted", OWNED_BY(APPS, "Deployment", "web")) "," REPLICA_SET(
        "web-1", OWNED_BY(APPS, "Deployment", "batch")) "," REPLICA_SET("web-2", "")));
    PODS(POD("a", "", OWNED_BY(APPS, "ReplicaSet", "adopted")),
         POD("b", HASH("1"), OWNED_BY(APPS, "ReplicaSet", "web-1")),
         POD("c", HASH("2"), OWNED_BY(APPS, "ReplicaSet", "web-2")), POD("d", "", OWNED_BY(APPS, "StatefulSet", "web")),
         POD("e", "", ""), POD("f", "", OWNED_BY("v1", "Node", "web")));
    assert_string_equal(pods_of(&kube_deployments, "web", 1), "a e");
    assert_string_equal(pods_of(&kube_deployments, "batch", 1), "b e");
    assert_string_equal(pods_of(&kube_stateful_sets, "web", 1), "d e");
    struct workload *recreated = workload_of(&kube_deployments, "web", 1);
    recreated->meta.uid = "another";
    assert_int_equal(owners_pods(owners, recreated).len, 1);
    end(1);
}

TEST(an_unknown_replica_set_or_job_is_placed_by_its_name) {
    const char *const replies[] = {FORBIDDEN, LIST("")};
    for (size_t i = 0; i < COUNT(replies); i++) {
        SCRIPT(replies[i], replies[i]);
        PODS(POD("a", HASH("x1"), OWNED_BY(APPS, "ReplicaSet", "web-x1")),
             POD("b", HASH("x2"), OWNED_BY(APPS, "ReplicaSet", "web-batch-x2")),
             POD("c", "", OWNED_BY("batch/v1", "Job", "web-29000000")),
             POD("d", "", OWNED_BY("batch/v1", "Job", "web-2")));
        assert_string_equal(pods_of(&kube_deployments, "web", 1), "a");
        assert_string_equal(pods_of(&kube_deployments, "web-batch", 1), "b");
        assert_string_equal(pods_of(&kube_cron_jobs, "web", -1), "c");
        end(2);
    }
}

#define SHARDED_PODS                                                                                                   \
    PODS(POD("a", "", OWNED_BY(CUSTOM, "Shard", "web-0")), POD("b", "", OWNED_BY(CUSTOM, "Shard", "web-batch-0")),     \
         POD("c", "", OWNED_BY(CUSTOM, "Rollout", "other")))

TEST(a_custom_kind_has_the_pods_beneath_it_even_through_what_we_cannot_read) {
    SCRIPT(DISCOVERY,
           LIST(OBJECT("Shard", "web-0", OWNED_BY(CUSTOM, "Rollout", "web-batch"),
                       "") "," OBJECT("Shard", "web-batch-0", OWNED_BY(CUSTOM, "Rollout", "web"), "")),
           FORBIDDEN);
    SHARDED_PODS;
    assert_string_equal(pods_of(&rollouts, "web", 5), "b");
    end(4);

    SCRIPT(DISCOVERY, FORBIDDEN, FORBIDDEN);
    SHARDED_PODS;
    assert_string_equal(pods_of(&rollouts, "web", 1), "a");
    assert_string_equal(pods_of(&rollouts, "web-batch", 1), "b");
    assert_string_equal(pods_of(&rollouts, "asleep", 0), "");
    end(4);
}

TEST(owners_that_form_a_circle_end_the_search) {
    SCRIPT(DISCOVERY, LIST(OBJECT("Rollout", "other", OWNED_BY(CUSTOM, "Rollout", "web"),
                                  "") "," OBJECT("Rollout", "web", OWNED_BY(CUSTOM, "Rollout", "other"), "")));
    PODS(POD("a", "", OWNED_BY(CUSTOM, "Rollout", "other")));
    assert_string_equal(pods_of(&rollouts, "web", 1), "a");
    end(3);
}

TEST(a_deployment_has_the_pods_of_a_rollout_only_if_that_runs_its_template) {
    SCRIPT(LIST(REPLICA_SET("canary-1", OWNED_BY(CUSTOM, "Rollout", "canary")) "," REPLICA_SET(
               "web-1", OWNED_BY(CUSTOM, "Rollout", "web"))),
           DISCOVERY, LIST(OBJECT("Rollout", "canary", "", BORROWS("web")) "," OBJECT("Rollout", "web", "", "")));
    PODS(POD("a", "", OWNED_BY(APPS, "ReplicaSet", "canary-1")), POD("b", "", OWNED_BY(APPS, "ReplicaSet", "web-1")));
    assert_string_equal(pods_of(&kube_deployments, "web", 0), "a");
    assert_string_equal(pods_of(&kube_deployments, "canary", 0), "");
    end(4);
}

#define HPA(name, api, kind, target)                                                                                   \
    OBJECT("HorizontalPodAutoscaler", name, "",                                                                        \
           "'scaleTargetRef':{'apiVersion':'" api "','kind':'" kind "','name':'" target                                \
           "'},'metrics':[{'type':'Resource','resource':{'name':'cpu','target':{'averageUtilization':70}}}]")

static struct constraint_reader reader;

static void read_hpas(void) {
    struct error err;
    reader = (struct constraint_reader){.caches = caches_open(kube, CACHES_LIST), .workloads = workloads};
    constraint_reader_start(&reader, CONSTRAINT_HPAS);
    assert_true(constraint_reader_refresh(&reader, &err));
}

static const char *hpas_of(const struct workload *workload) {
    hpa_list hpas = constraint_reader_hpas(&reader, workload, &fixtures);
    text_list names = {0};
    VEC_EACH (hpa, &hpas) *VEC_PUSH(&fixtures, &names) = (*hpa)->meta.name;
    return text_list_join(&fixtures, &names, " ");
}

static void end_hpas(size_t requests) {
    struct caches *caches = reader.caches;
    constraint_reader_close(&reader);
    caches_close(caches);
    end(requests);
}

TEST(an_hpa_holds_whatever_template_its_pods_come_from) {
    SCRIPT(LIST(HPA("borrower", CUSTOM, "Rollout", "canary") "," HPA("child", APPS, "Deployment", "part") "," HPA(
               "direct", "extensions/v1beta1", "Deployment",
               "api") "," HPA("namesake", CUSTOM, "Rollout", "api") "," HPA("other-group", CUSTOM, "Deployment",
                                                                            "api") "," HPA("parent", CUSTOM, "Rollout",
                                                                                           "whole")),
           DISCOVERY, LIST(OBJECT("Rollout", "api", "", "") "," OBJECT("Rollout", "canary", "", BORROWS("web"))),
           LIST(OBJECT("Deployment", "part", OWNED_BY(CUSTOM, "Rollout", "whole"), "")));
    read_hpas();
    assert_string_equal(hpas_of(workload_of(&kube_deployments, "api", 0)), "direct");
    assert_string_equal(hpas_of(workload_of(&kube_stateful_sets, "api", 1)), "");
    assert_string_equal(hpas_of(workload_of(&kube_deployments, "web", 3)), "borrower");
    assert_string_equal(hpas_of(workload_of(&rollouts, "whole", 1)), "child parent");
    struct workload *sibling = workload_of(&kube_deployments, "sibling", 1);
    sibling->meta.owner =
        (struct owner){.api_version = CUSTOM, .kind = "Rollout", .name = "whole", .uid = "Rolloutwhole"};
    assert_string_equal(hpas_of(sibling), "parent");
    end_hpas(5);
}

TEST(an_hpa_on_a_rollout_that_we_cannot_read_holds_the_deployments_that_it_may_run) {
    SCRIPT(LIST(HPA("hidden", CUSTOM, "Rollout", "web")), DISCOVERY, FORBIDDEN);
    read_hpas();
    assert_string_equal(hpas_of(workload_of(&kube_deployments, "web", 3)), "hidden");
    assert_string_equal(hpas_of(workload_of(&kube_deployments, "idle", 0)), "hidden");
    assert_string_equal(hpas_of(workload_of(&kube_deployments, "api", 3)), "");
    end_hpas(4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_belongs_to_its_owner_and_an_orphan_to_the_selector),
        cmocka_unit_test(an_unknown_replica_set_or_job_is_placed_by_its_name),
        cmocka_unit_test(a_custom_kind_has_the_pods_beneath_it_even_through_what_we_cannot_read),
        cmocka_unit_test(owners_that_form_a_circle_end_the_search),
        cmocka_unit_test(a_deployment_has_the_pods_of_a_rollout_only_if_that_runs_its_template),
        cmocka_unit_test(an_hpa_holds_whatever_template_its_pods_come_from),
        cmocka_unit_test(an_hpa_on_a_rollout_that_we_cannot_read_holds_the_deployments_that_it_may_run),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
