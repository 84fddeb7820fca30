#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "expect.h"
#include "kube/discovery.h"
#include "kube/scale.h"
#include "scripted_server.h"

static struct arena arena;
static struct error err;
static struct scripted_server server;
static struct kube *kube;
static struct buf seen, version;
static const struct kube_query pods = {&kube_pods, "shop", "app in (a)"};

#define SCRIPT(...) begin((struct scripted_server){{__VA_ARGS__}})

static void begin(struct scripted_server script) {
    server = script;
    server_start(&server);
    log_configure(LOG_PLAIN, LOG_ERROR);
    kube = kube_open(&(struct kube_options){.kubeconfig = "/dev/null", .server = server.url.text, .token = "secret"},
                     &err);
    assert_non_null(kube);
    buf_release(&seen);
    buf_release(&version);
}

static void end(size_t requests) {
    kube_close(kube);
    server_finish(&server);
    assert_int_equal(server.request_count, requests);
}

static bool note_item(UNUSED void *context, const struct json *item, UNUSED struct error *unused) {
    buf_add_text(&seen, json_text(item, "id"));
    return true;
}

static void note_event(UNUSED void *context, bool deleted, const struct json *object) {
    buf_printf(&seen, "%c%s", deleted ? '-' : '+', json_text(object, "id"));
}

TEST(a_token_never_travels_over_plain_http) {
    SCRIPT("=200 {}");
    assert_non_null(kube_get(kube, &arena, kube_path(&arena, &kube_deployments, "a b", "../x", "scale"), &err));
    end(1);
    expect_contains(server.requests[0], "GET /apis/apps/v1/namespaces/a%20b/deployments/..%2Fx/scale ");
    expect_lacks(server.requests[0], "secret");
    metrics_render(&seen);
    expect_contains(seen.ptr, "api_requests_total{method=\"GET\",code=\"200\"} 1\n");
}

TEST(refusals_get_a_kind_and_name_the_verb_and_resource) {
    static const struct {
        const char *reply;
        enum error_kind kind;
        const char *message;
    } cases[] = {
        {"=403 <html>no", ERROR_FORBIDDEN, "cannot patch deployments.apps/scale in the namespace shop"},
        {"=403 {'message':'quota exceeded'}", ERROR_FORBIDDEN, "in the namespace shop: quota exceeded"},
        {"=404 404 page not found", ERROR_NOT_FOUND, "the server does not have that resource"},
        {"=404 {'message':'not here','details':{}}", ERROR_NOT_FOUND, "the server does not have that resource"},
        {"=404 {'message':'no web','details':{'name':'web'}}", ERROR_NOT_FOUND, "no web"},
        {"=409 {'reason':'AlreadyExists','message':'taken'}", ERROR_EXISTS, "taken"},
        {"=409 {'reason':'Conflict','message':'stale'}", ERROR_CONFLICT, "stale"},
        {"=401 ", ERROR_UNAUTHORIZED, "wants credentials"},
        {"=429 no Retry-After", ERROR_BUSY, "HTTP 429"},
        {"=503 Retry-After: 0|a write may have happened", ERROR_UNAVAILABLE, "HTTP 503"},
        {"=302 Location: /elsewhere|", ERROR_FAILED, "HTTP 302"},
        {"=200 <html>", ERROR_INVALID, "not a Kubernetes API's"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        SCRIPT(cases[i].reply);
        assert_null(kube_patch(kube, &arena, kube_path(&arena, &kube_deployments, "shop", "web", "scale"),
                               KUBE_MERGE_PATCH, "{}", &err));
        end(1);
        expect_contains(err.message, cases[i].message);
        assert_int_equal(err.kind, cases[i].kind);
        assert_int_equal(err.api_missing, text_starts(cases[i].message, "the server does not have"));
    }
}

#define SCALE(replicas, version) "=200 {'metadata':{'resourceVersion':'" version "'},'spec':{'replicas':" replicas "}}"
#define LOST_RACE SCALE("2", "6"), "=409 {}"

TEST(an_update_reads_again_after_a_conflict_until_it_succeeds_or_makes_no_sense) {
    const struct scale_target web = {.resource = &kube_deployments, .namespace = "shop", .name = "web"};
    const struct scale_change change = {.from = 2, .to = 3, .version = "5"};
    SCRIPT("=409 {}", SCALE("2", "6"), "=200 {}");
    assert_true(scale_write(kube, &web, &change, &err));
    end(3);
    expect_contains(server.requests[2], "\"resourceVersion\":\"6\"");
    SCRIPT("=409 {}", SCALE("4", "6"));
    assert_false(scale_write(kube, &web, &change, &err));
    assert_int_equal(err.kind, ERROR_CONFLICT);
    end(2);
    SCRIPT("=409 {}", LOST_RACE, LOST_RACE, LOST_RACE, LOST_RACE, LOST_RACE, LOST_RACE, LOST_RACE);
    assert_false(scale_write(kube, &web, &change, &err));
    assert_int_equal(err.kind, ERROR_BUSY);
    end(15);
}

TEST(retry_after_is_honoured_within_the_deadline) {
    SCRIPT("=429 Retry-After: 0|", "=503 Retry-After: 0|", "=200 {}", "=429 Retry-After: 3600|",
           "=429 Retry-After: 0|");
    assert_non_null(kube_get(kube, &arena, "/a", &err));
    assert_null(kube_get(kube, &arena, "/a", &err));
    assert_null(kube_call(kube, &arena, &(struct kube_request){.path = "/a", .no_retry = true}, &err));
    end(5);
}

TEST(the_rate_limit_spares_urgent_requests) {
    SCRIPT("=200 {}", "=200 {}");
    kube_set_rate_limit(kube, 0.001, 1);
    assert_non_null(kube_get(kube, &arena, "/a", &err));
    assert_null(kube_get(kube, &arena, "/a", &err));
    assert_int_equal(err.kind, ERROR_BUSY);
    assert_non_null(kube_call(kube, &arena, &(struct kube_request){.path = "/a", .urgent = true}, &err));
    end(2);
}

TEST(the_fence_stops_writes_alone) {
    SCRIPT("=200 {}", "=200 {}");
    kube_fence_writes(kube, clock_now());
    assert_null(kube_create(kube, &arena, "/a", "{}", &err));
    assert_int_equal(err.kind, ERROR_STOPPED);
    assert_non_null(kube_get(kube, &arena, "/a", &err));
    assert_non_null(
        kube_call(kube, &arena, &(struct kube_request){.method = "PUT", .path = "/a", .unfenced = true}, &err));
    end(2);
}

TEST(dry_runs_change_nothing) {
    SCRIPT("=201 {}", "=200 {}");
    kube_set_dry_run(kube, DRY_RUN_CLIENT);
    assert_int_equal(json_int(kube_create(kube, &arena, "/a", "{\"n\":1}", &err), "n", 0), 1);
    assert_true(kube_delete(kube, "/a", NULL, &err));
    kube_set_dry_run(kube, DRY_RUN_SERVER);
    assert_non_null(kube_create(kube, &arena, "/a?x=1", "{}", &err));
    assert_true(kube_delete(kube, "/a", "u1", &err));
    end(2);
    expect_contains(server.requests[0], "POST /a?x=1&fieldManager=autoscale&dryRun=All ");
    expect_contains(server.requests[1], "{\"preconditions\":{\"uid\":\"u1\"},\"dryRun\":[\"All\"]}");
}

TEST(a_list_goes_through_its_pages_and_past_an_expired_token) {
    SCRIPT("=200 {'items':[{'id':'a'}],'metadata':{'resourceVersion':'7','continue':'t/1'}}",
           "=410 {'metadata':{'continue':'t2'},'message':'too old'}",
           "=200 {'metadata':{'resourceVersion':'9','continue':'t3'},'items':[{'id':'b'}]}",
           "=200 {'metadata':{'continue':''},'items':null}");
    assert_true(kube_list(kube, &pods, note_item, NULL, &version, &err));
    end(4);
    assert_string_equal(seen.ptr, "ab");
    assert_string_equal(version.ptr, "7");
    expect_contains(server.requests[1],
                    "/namespaces/shop/pods?labelSelector=app%20in%20%28a%29&limit=500&continue=t%2F1 ");
}

TEST(a_list_that_is_cut_or_is_no_list_fails) {
    SCRIPT("=200 {'metadata':{},'items':[{'id':'a'}", "=200 {'hello':1}", "=200 {'metadata':{'continue':'t'}}",
           "=410 {}");
    assert_false(kube_list(kube, &pods, note_item, NULL, NULL, &err));
    assert_false(kube_list(kube, &pods, note_item, NULL, NULL, &err));
    assert_false(kube_list(kube, &pods, note_item, NULL, NULL, &err));
    assert_int_equal(err.kind, ERROR_GONE);
    end(4);
}

TEST(a_watch_splits_on_lines_and_moves_its_version) {
    SCRIPT(
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        "8\r\n{\"type\":\r\n1d\r\n\"ADDED\",\"object\":{\"id\":\"a\"}}\n\r\n0\r\n\r\n",
        "=200 {'type':'DELETED','object':{'id':'b'}}\n{'type':'BOOKMARK','object':{'metadata':{'resourceVersion':'9'}}}\n",
        "=200 {'type':'ERROR','object':{'code':410,'message':'too old'}}\n");
    buf_add_text(&version, "7");
    assert_true(kube_watch(kube, &pods, false, note_event, NULL, &version, &err));
    assert_true(kube_watch(kube, &pods, false, note_event, NULL, &version, &err));
    assert_false(kube_watch(kube, &pods, false, note_event, NULL, &version, &err));
    assert_int_equal(err.kind, ERROR_GONE);
    end(3);
    assert_string_equal(seen.ptr, "+a-b");
    expect_contains(server.requests[2], "&resourceVersion=9 ");
}

#define ROLLOUTS                                                                                                       \
    "'resources':[{'resource':'rollouts','responseKind':{'kind':'Rollout'},'scope':'Namespaced',"                      \
    "'shortNames':['ro'],'subresources':[{'subresource':'scale'}]}]"

TEST(discovery_finds_types_as_people_write_them) {
    SCRIPT("=200 {'items':[]}", "=200 {'items':[{'metadata':{'name':'argo.io'},'versions':[{'version':'v2'," ROLLOUTS
                                "},{'version':'v1'," ROLLOUTS "}]}]}");
    static const char *const types[][2] = {{"Deploy", "apps/v1"},
                                           {"deployments.apps", "apps/v1"},
                                           {"ro", "argo.io/v2"},
                                           {"ROLLOUT.argo.io", "argo.io/v2"},
                                           {"rollouts.v1.argo.io", "argo.io/v1"}};
    for (size_t i = 0; i < COUNT(types); i++)
        assert_string_equal(kube_find_type(kube, types[i][0], &err)->resource.api_version, types[i][1]);
    static const char *const references[][2] = {
        {"argo.io/v1", "argo.io/v1"}, {"argo.io/v0", "argo.io/v2"}, {"argo.io/", "argo.io/v2"}, {"", "argo.io/v2"}};
    for (size_t i = 0; i < COUNT(references); i++)
        assert_string_equal(kube_find_kind(kube, references[i][0], "Rollout", &err)->resource.api_version,
                            references[i][1]);
    end(2);
}

TEST(discovery_falls_back_for_old_servers_and_suggests_a_name) {
    SCRIPT(
        "=200 {'versions':[]}",
        "=200 {'groups':[{'versions':[{'groupVersion':'down.io/v1'},{'groupVersion':'argo.io/v1'}]}]}", "=503 ",
        "=200 {'resources':[{'name':'rollouts/scale','kind':'Scale'},{'name':'rollouts','kind':'Rollout','namespaced':true}]}");
    assert_null(kube_find_type(kube, "rolouts", &err));
    expect_contains(err.message, "did you mean \"rollouts\"?");
    const struct kube_api *api = kube_find_kind(kube, "argo.io/v1", "Rollout", &err);
    assert_true(api && api->has_scale && api->namespaced);
    end(4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_never_travels_over_plain_http),
        cmocka_unit_test(refusals_get_a_kind_and_name_the_verb_and_resource),
        cmocka_unit_test(an_update_reads_again_after_a_conflict_until_it_succeeds_or_makes_no_sense),
        cmocka_unit_test(retry_after_is_honoured_within_the_deadline),
        cmocka_unit_test(the_rate_limit_spares_urgent_requests),
        cmocka_unit_test(the_fence_stops_writes_alone),
        cmocka_unit_test(dry_runs_change_nothing),
        cmocka_unit_test(a_list_goes_through_its_pages_and_past_an_expired_token),
        cmocka_unit_test(a_list_that_is_cut_or_is_no_list_fails),
        cmocka_unit_test(a_watch_splits_on_lines_and_moves_its_version),
        cmocka_unit_test(discovery_finds_types_as_people_write_them),
        cmocka_unit_test(discovery_falls_back_for_old_servers_and_suggests_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
