/* Selectors, compact records and the sets that hold them. */
#include "fixtures.h"

#include "kube/label_index.h"
#include "kube/record_set.h"
#include "objects/hpa.h"
#include "objects/pod_resize.h"
#include "objects/pod_scheduling.h"
#include "objects/policy_thresholds.h"
#include "objects/workload.h"

TEST(selectors_as_text) {
    static const struct {
        const char *text;
        bool matches;
    } cases[] = {
        {"", true},
        {"app=web", true},
        {" app == web , tier ", true},
        {"app=api", false},
        {"app!=api", true},
        {"zone!=a", true},
        {"app in (api, web)", true},
        {"app notin (web,api)", false},
        {"zone notin (a)", true},
        {"!zone", true},
        {"!app", false},
        {"zone", false},
        {"size>2", true},
        {"size<3", false},
        {"app>1", false},
        {"tier=", true},
        {"example.com/a_b.c=x", false},
    };
    struct labels labels = labels_decode(&fixtures, fixture_json("{'app':'web','tier':'','size':'3'}"));
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct selector selector, again;
        struct error err;
        expect_row(cases[i].text, selector_parse(&fixtures, str_of(cases[i].text), &selector, &err));
        expect_row(cases[i].text, selector_matches(&selector, &labels) == cases[i].matches);
        expect_row(cases[i].text, selector_parse(&fixtures, str_of(selector_text(&fixtures, &selector)), &again, &err));
        expect_row(cases[i].text, selector_matches(&again, &labels) == cases[i].matches);
    }
    static const char *const malformed[] = {"=a", "a=b,", "a in b", "a in (b", "a b", "!a=b", "a>x", "a=b;c", ","};
    for (size_t i = 0; i < COUNT(malformed); i++) {
        struct selector selector;
        struct error err;
        expect_row(malformed[i], !selector_parse(&fixtures, str_of(malformed[i]), &selector, &err));
    }
}

TEST(each_kind_has_its_selector) {
    static const struct {
        const char *kind, *spec, *selector;
    } cases[] = {
        {"Deployment",
         "{'selector':{'matchLabels':{'a':'b'},'matchExpressions':[{'key':'c','operator':'NotIn','values':['d','e']}]}}",
         "a=b,c notin (d,e)"},
        {"ReplicationController", "{'selector':{'a':'b'}}", "a=b"},
        {"CronJob", "{'jobTemplate':{'spec':{'template':{'metadata':{'labels':{'a':'b'}}}}}}", "a=b"},
        {"CronJob", "{'jobTemplate':{'spec':{'template':{}}}}", "none,!none"},
        {"Job", "{'selector':{'matchExpressions':[{'key':'c','operator':'Near'}]}}", "none,!none"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct workload *workload =
            fixture_record(sizeof *workload, workload_decode, (void *)workload_builtin("", cases[i].kind),
                           arena_printf(&fixtures, "{'spec':%s}", cases[i].spec));
        assert_string_equal(selector_text(&fixtures, &workload->selector), cases[i].selector);
    }
    assert_ptr_equal(workload_builtin("extensions/v1beta1", "Deployment"), &kube_deployments);
    assert_null(workload_builtin("apps.kruise.io/v1beta1", "StatefulSet"));
}

TEST(a_pod_record_outlives_its_json) {
    const struct json *object = fixture_json(
        "{'metadata':{'namespace':'shop','name':'web-1','ownerReferences':[{'kind':'X'},{'kind':'Job','controller':true}]},"
        "'spec':{'initContainers':[{'name':'setup'},{'name':'mesh','restartPolicy':'Always'}],'containers':[{'name':'app',"
        "'ports':[{'name':'dns','containerPort':53,'protocol':'UDP'},{'name':'http','containerPort':8080}],"
        "'resources':{'requests':{'cpu':'1','memory':'2Gi'}}}]},"
        "'status':{'phase':'Running','podIP':'10.0.0.1','podIPs':[{'ip':'10.0.0.1'},{'ip':'fd00::1'}],"
        "'conditions':[{'type':'Ready','status':'True'}],'containerStatuses':[{'name':'app','restartCount':2,'state':{'running':{}},"
        "'lastState':{'terminated':{'reason':'OOMKilled'}},'resources':{'requests':{'memory':'1Gi'}}}]}}");
    const struct cache_source pods = pod_source(NULL, NULL);
    const struct pod *pod = record_make(&pods, object);
    fixtures_release(NULL);
    const struct container *app = containers_find(&pod->containers, "app");
    assert_string_equal(pod->meta.key, "shop/web-1");
    assert_string_equal(pod->meta.owner.kind, "Job");
    assert_string_equal(pod->ips[1], "fd00::1");
    assert_true(pod->ready && app->running && app->oom_killed && app->restarts == 2);
    assert_true(app->requests[RESOURCE_MEMORY] == 2 * GIB && app->granted[RESOURCE_MEMORY] == GIB &&
                app->limits[RESOURCE_CPU] == AMOUNT_UNSET);
    assert_true(pod->containers.items[0].role == CONTAINER_INIT && pod->containers.items[1].role == CONTAINER_SIDECAR);
    assert_true(pod_port(pod, "http") == 8080 && pod_port(pod, "dns") == 0 && pod_port(pod, "9") == 9 &&
                pod_port(pod, "70000") == 0);
    record_release(pod);
}

static const char *const namespaces[] = {"a", "a-b", "a0", "", "b"};

/* In a scrambled order, with some written twice. */
static struct record_set scrambled_set(void) {
    struct record_set set = {0};
    for (size_t i = 0; i < 700; i++) {
        size_t n = i * 37 % 500;
        const struct json *object = fixture_json(arena_printf(
            &fixtures, "{'metadata':{'namespace':'%s','name':'p%zu','labels':{'app':'x%zu','tier':'t%zu','all':'y'}}}",
            namespaces[n % COUNT(namespaces)], n, n % 7, n % 3));
        record_release(
            record_set_put(&set, record_make(&(struct cache_source){.record_size = sizeof(struct record)}, object)));
    }
    return set;
}

static const struct pod *replica(int number, const char *label, const char *cpu) {
    static struct pod_decoders all = {
        .details = {[POD_DETAIL_RESIZE] = resize_detail_decode, [POD_DETAIL_NODES] = pod_scheduling_decode}};
    const struct cache_source source = pod_source(NULL, &all);
    const char *text = arena_printf(
        &fixtures,
        "{'metadata':{'namespace':'shop','name':'web-%d','labels':{'app':'%s'}},'spec':{'nodeName':'node-%d',"
        "'tolerations':[{'key':'team'}],'containers':[{'name':'app','resources':{'requests':{'cpu':'%s'}}}]},'status':{"
        "'containerStatuses':[{'name':'app','state':{'running':{'startedAt':'1970-01-01T00:00:0%dZ'}}}]}}",
        number, label, number, cpu, number);
    return record_make(&source, fixture_json(text));
}

TEST(pods_share_what_is_equal_and_nothing_else) {
    const struct pod *first = replica(1, "web", "1"), *sibling = replica(2, "web", "1");
    assert_ptr_equal(first->containers.items, sibling->containers.items);
    assert_ptr_equal(first->details[POD_DETAIL_NODES], sibling->details[POD_DETAIL_NODES]);
    record_release(first);
    const struct pod *resized = replica(3, "web", "2"), *relabelled = replica(4, "api", "1");
    assert_int_equal(resized->containers.items->requests[RESOURCE_CPU], 2000);
    assert_string_equal(labels_get(&relabelled->meta.labels, "app"), "api");
    assert_int_equal(sibling->containers.items->requests[RESOURCE_CPU], 1000);
    assert_string_equal(labels_get(&sibling->meta.labels, "app"), "web");
    assert_string_equal(sibling->node, "node-2");
    assert_int_equal(*sibling->running_since, 2 * TIME_SECOND);

    const char *long_label = arena_printf(&fixtures, "%020000d", 7);
    const struct pod *large = replica(5, long_label, "1");
    assert_string_equal(labels_get(&large->meta.labels, "app"), long_label);
    const struct pod *held[] = {sibling, resized, relabelled, large};
    for (size_t i = 0; i < COUNT(held); i++) record_release(held[i]);
    fixtures_release(NULL);
}

TEST(a_policy_guards_the_percentages_that_it_scales_on) {
    static const struct {
        const char *spec;
        int64_t cpu, memory;
    } cases[] = {{"'maxReplicas':5", 50, 0},
                 {"'maxReplicas':5,'memory':'70%'", 0, 70},
                 {"'maxReplicas':5,'cpu':'500m'", 0, 0},
                 {"'maxReplicas':5,'load':{'target':1}", 0, 0},
                 {"'maxReplicas':5,'load':{'target':1},'cpu':'60%'", 60, 0},
                 {"'minReplicas':5,'maxReplicas':5,'cpu':'60%'", 0, 0}};
    const struct cache_source source = policy_thresholds_source(NULL);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct hpa *hpa = record_decode_whole(
            &fixtures, &source, fixture_json(arena_printf(&fixtures, "{'spec':{%s}}", cases[i].spec)));
        assert_int_equal(hpa ? hpa->pinned_percent[RESOURCE_CPU] : 0, cases[i].cpu);
        assert_int_equal(hpa ? hpa->pinned_percent[RESOURCE_MEMORY] : 0, cases[i].memory);
    }
    fixtures_release(NULL);
}

TEST(a_set_stays_sorted_and_splits_by_namespace) {
    struct record_set set = scrambled_set();
    assert_true(set.run_count > 1);
    struct snapshot all = record_set_snapshot(&set, NULL);
    assert_int_equal(all.len, 500);
    for (size_t i = 1; i < all.len; i++) assert_true(strcmp(all.items[i - 1]->key, all.items[i]->key) < 0);
    for (size_t i = 0; i < COUNT(namespaces); i++) {
        struct snapshot part = record_set_snapshot(&set, namespaces[i]);
        assert_int_equal(part.len, 100);
        assert_memory_equal(part.items, snapshot_namespace(&all, namespaces[i]).items, part.len * sizeof(void *));
        SNAPSHOT_EACH (struct record, record, &part) assert_string_equal(record->namespace, namespaces[i]);
        snapshot_release(&part);
    }
    assert_int_equal(snapshot_namespace(&all, "a-").len, 0);
    assert_int_equal(record_set_snapshot(&set, "a-").len, 0);
    for (size_t i = 0; i < all.len; i++) {
        const struct record *record = all.items[i * 37 % all.len];
        assert_ptr_equal(record_set_find(&set, record->namespace, record->name), record);
        record_release(record_set_remove(&set, record->namespace, record->name));
        assert_null(record_set_find(&set, record->namespace, record->name));
        assert_null(record_set_remove(&set, record->namespace, record->name));
    }
    assert_int_equal(record_set_finish(&set).len, 0);
    snapshot_release(&all);
}

TEST(the_index_finds_what_trying_every_record_finds) {
    static const char *const selectors[] = {
        "app=x3", "all=y,app=x1,tier=t2", "app in (x1,x2)", "tier!=t0,app=x0", "app=none", ""};
    struct record_set set = scrambled_set();
    struct snapshot all = record_set_finish(&set);
    struct label_index index = label_index_build(&fixtures, &all);
    for (size_t i = 0; i < COUNT(selectors) * COUNT(namespaces); i++) {
        const char *namespace = namespaces[i % COUNT(namespaces)];
        struct selector selector;
        struct error err;
        assert_true(selector_parse(&fixtures, str_of(selectors[i / COUNT(namespaces)]), &selector, &err));
        struct snapshot found = label_index_select(&index, &fixtures, namespace, &selector);
        size_t at = 0;
        SNAPSHOT_EACH (struct record, record, &all)
            if (text_equal(record->namespace, namespace) && selector_matches(&selector, &record->labels))
                assert_true(at < found.len && found.items[at++] == record);
        assert_int_equal(at, found.len);
    }
    snapshot_release(&all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selectors_as_text),
        cmocka_unit_test(each_kind_has_its_selector),
        cmocka_unit_test(a_pod_record_outlives_its_json),
        cmocka_unit_test(pods_share_what_is_equal_and_nothing_else),
        cmocka_unit_test(a_policy_guards_the_percentages_that_it_scales_on),
        cmocka_unit_test(a_set_stays_sorted_and_splits_by_namespace),
        cmocka_unit_test(the_index_finds_what_trying_every_record_finds),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
