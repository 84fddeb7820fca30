#include "base/clock.h"
#include "base/task.h"
#include "expect.h"
#include "kube/cache.h"
#include "kube/client_state.h"
#include "scripted_server.h"

#define LIST(version) "=200 {'metadata':{'resourceVersion':'" version "'},'items':[]}"
#define ADDED(version)                                                                                                 \
    "{'type':'ADDED','object':{'metadata':{'name':'p" version "','resourceVersion':'" version "'}}}\n"
#define CUT "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" THEN_CLOSE
#define TOO_NEW "{'code':504,'details':{'causes':[{'reason':'ResourceVersionTooLarge'}]}}"
#define SCRIPT(...) begin((struct scripted_server){.replies = {__VA_ARGS__}})

static struct scripted_server server;
static struct kube *kube;
static struct error err;
/* What a listener saw: - for a failure, + for an object while the cache was trusted, and o for one while it was not. */
static char story[16];
static size_t story_length;

static void begin(struct scripted_server script) {
    server = script;
    memset(story, 0, sizeof story);
    story_length = 0;
    server_start(&server);
    kube = kube_open(&(struct kube_options){.kubeconfig = "/dev/null", .server = server.url.text}, &err);
    assert_non_null(kube);
}

static struct cache *open_cache(const char *field_selector) {
    struct cache_source source = {.query = {.resource = &kube_pods, .field_selector = field_selector},
                                  .record_size = sizeof(struct record)};
    return cache_open(kube, &source, true);
}

static void await_object(struct cache *cache, const char *name) {
    cache_subscribe(cache, cache_wake_task, task_current());
    const void *record = NULL;
    for (int64_t deadline = clock_now() + TIME_MINUTE; !(record = cache_get(cache, "", name)); task_idle(deadline))
        assert_true(clock_now() < deadline);
    record_release(record);
    cache_unsubscribe(cache, task_current());
}

/* Returns how many of the requests were lists. */
static size_t end(struct cache *cache) {
    cache_close(cache);
    kube_close(kube);
    server_finish(&server);
    size_t lists = 0;
    for (size_t i = 0; i < server.request_count; i++) lists += !strstr(server.requests[i], "watch=true");
    return lists;
}

TEST(a_watch_resumes_from_its_last_version_unless_the_server_cannot_serve_that) {
    static const struct {
        const char *failure;
        bool lists;
    } cases[] = {
        {CUT, false},
        {"=200 {'type':'MODIF", false},
        {"=429 {}", false},
        {"=503 {}", false},
        {"=200 {'type':'ERROR','object':{'code':500}}\n", false},
        {"=410 {}", true},
        {"=200 {'type':'ERROR','object':{'code':410}}\n", true},
        {"=504 " TOO_NEW, true},
        {"=200 {'type':'ERROR','object':" TOO_NEW "}\n", true},
        {"=200 not an event\n", true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        SCRIPT(LIST("5"), "=200 " ADDED("6"), cases[i].failure, cases[i].lists ? LIST("7") : "=200 " ADDED("8"),
               cases[i].lists ? "=200 " ADDED("8") : "", "");
        struct cache *cache = open_cache(NULL);
        await_object(cache, "p8");
        assert_int_equal(end(cache), 1 + cases[i].lists);
        if (!cases[i].lists) expect_contains(server.requests[3], "&resourceVersion=6 ");
    }
}

static void note_trust(void *cache, UNUSED const void *before, const void *after) {
    struct error why;
    bool trusted = cache_ready(cache, &why);
    if (after || !trusted) story[story_length++] = (char)(!after ? '-' : trusted ? '+' : 'o');
}

TEST(a_cache_is_not_trusted_until_it_has_caught_up) {
    SCRIPT(LIST("5"), "=503 {}", "=200 " ADDED("6"), "=200 " ADDED("7"), "");
    /* The lock holds back the first request until the listener is in place. */
    pthread_mutex_lock(&kube->lock);
    struct cache *cache = open_cache(NULL);
    cache_subscribe(cache, note_trust, cache);
    pthread_mutex_unlock(&kube->lock);
    await_object(cache, "p7");
    assert_int_equal(end(cache), 1);
    assert_string_equal(story, "-o+");
}

TEST(a_list_of_one_object_notices_a_restored_server) {
    SCRIPT(LIST("50"), CUT, LIST("50"), CUT, LIST("20"), "=200 " ADDED("21"), "");
    struct cache *cache = open_cache("metadata.name=p21");
    await_object(cache, "p21");
    assert_int_equal(kube->restores, 1);
    assert_int_equal(end(cache), 3);
}

static bool restore_at_first_object(UNUSED struct arena *arena, UNUSED const struct json *object, UNUSED void *record,
                                    UNUSED void *context) {
    kube->restores = 1;
    return true;
}

TEST(other_caches_list_again_after_a_restore) {
    SCRIPT(LIST("50"), "=200 " ADDED("51"), LIST("20"), "=200 " ADDED("21"), "");
    struct cache_source source = {
        .query.resource = &kube_pods, .record_size = sizeof(struct record), .decode = restore_at_first_object};
    struct cache *cache = cache_open(kube, &source, true);
    await_object(cache, "p21");
    assert_null(cache_get(cache, "", "p51"));
    assert_int_equal(end(cache), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watch_resumes_from_its_last_version_unless_the_server_cannot_serve_that),
        cmocka_unit_test(a_cache_is_not_trusted_until_it_has_caught_up),
        cmocka_unit_test(a_list_of_one_object_notices_a_restored_server),
        cmocka_unit_test(other_caches_list_again_after_a_restore),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
