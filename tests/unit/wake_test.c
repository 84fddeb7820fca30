#include <sys/socket.h>
#include <unistd.h>

#include "base/task.h"
#include "expect.h"
#include "net/socket.h"
#include "settings/rules.h"
#include "wake/limits.h"
#include "wake/load_balancer.h"
#include "wake/plugin_policy.h"
#include "wake/sleep_guards.h"
#include "wake/splice.h"

static struct arena arena;
static struct error err;

TEST(connections_are_admitted_within_fair_bounds) {
    static const struct {
        const char *name;
        struct connection_limits limits;
        struct occupancy now;
        enum admission want;
    } cases[] = {
        {"the last of a Service", {10, 100, 9999}, {9, 9, 1, 1}, ADMITTED},
        {"one more", {10, 100, 9999}, {10, 10, 1, 1}, SERVICE_IS_FULL},
        {"a lone Service may have all", {500, 100, 9999}, {99, 99, 1, 1}, ADMITTED},
        {"but no more", {500, 100, 9999}, {100, 100, 1, 1}, CONTROLLER_IS_FULL},
        {"a flood leaves a tenth to the others", {500, 100, 9999}, {90, 90, 2, 2}, CONTROLLER_IS_FULL},
        {"who may take it", {500, 100, 9999}, {9, 99, 2, 2}, ADMITTED},
        {"two descriptors each, of half the limit", {5000, 5000, 1024}, {254, 254, 1, 2}, ADMITTED},
        {"and then none", {5000, 5000, 1024}, {255, 255, 1, 2}, CONTROLLER_IS_FULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_row(cases[i].name, admit_connection(&cases[i].limits, &cases[i].now) == cases[i].want);
    const struct connection_limits small = {.descriptors = 1024};
    assert_true(admit_listener(&small, 255) && !admit_listener(&small, 256));
}

TEST(a_port_is_remembered_for_at_least_its_quarantine) {
    enum { QUARANTINE = 100, PORT = 65535 };
    for (int64_t last_seen = 1000; last_seen < 1000 + QUARANTINE; last_seen += 7) {
        struct port_history history = {0};
        for (int64_t now = 1; now < last_seen + (int64_t)3 * QUARANTINE; now++) {
            port_history_age(&history, now, QUARANTINE);
            if (now <= last_seen) port_set_add(&history.recent, PORT);
            if (now <= last_seen + QUARANTINE) assert_true(port_history_has(&history, PORT));
        }
        assert_false(port_history_has(&history, PORT));
    }
}

static const struct json *parse(const char *single_quoted) {
    char *text = arena_str(&arena, str_of(single_quoted));
    for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
    const struct json *value = json_parse(&arena, str_of(text), &err);
    assert_non_null(value);
    return value;
}

static const struct service *annotated_service(const char *annotations, const char *fields) {
    struct cache_source source = service_source(NULL);
    return record_make(&source, parse(arena_printf(&arena,
                                                   "{'metadata':{'name':'web','annotations':{%s}},"
                                                   "'spec':{'selector':{'app':'web'},'ports':[{'port':80}]%s}}",
                                                   annotations, fields)));
}

static const struct service *service_with(const char *fields) { return annotated_service("", fields); }

static struct snapshot snapshot_of(struct cache_source source, const char *objects) {
    const struct json *list = parse(arena_printf(&arena, "[%s]", text_or(objects, "")));
    struct snapshot snapshot = {.items = ARENA_ARRAY(&arena, const struct record *, json_count(list))};
    JSON_EACH (object, list) {
        const struct record *record = record_make(&source, object);
        if (record) snapshot.items[snapshot.len++] = record;
    }
    return snapshot;
}

static void release_all(const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->len; i++) record_release(snapshot->items[i]);
}

/* The Service web, of a workload whose template has the labels app=web and tier=front, among other objects. */
struct guard_case {
    const char *name;
    const char *reason; /* NULL if it may sleep */
    const char *annotations, *fields, *policies, *ingresses, *services, *pods;
    bool bypasses;
};

static void check_guards(const struct guard_case *cases, size_t count) {
    const struct cache_source pods = pod_source(NULL, NULL);
    for (const struct guard_case *row = cases; row < cases + count; row++) {
        struct sleep_facts facts = {.service =
                                        annotated_service(text_or(row->annotations, ""), text_or(row->fields, "")),
                                    .bypasses_network_policy = row->bypasses,
                                    .services = snapshot_of(service_source(NULL), row->services),
                                    .ingresses = snapshot_of(ingress_source(NULL), row->ingresses),
                                    .network_policies = snapshot_of(network_policy_source(NULL), row->policies),
                                    .pods = snapshot_of(pods, row->pods)};
        if (sleep_guards_need_labels(&facts))
            *VEC_PUSH(&arena, &facts.template_labels) = labels_decode(&arena, parse("{'app':'web','tier':'front'}"));
        expect_row(row->name, sleep_guards_check(&facts, &err) == !row->reason);
        if (row->reason) expect_contains(err.message, row->reason);
        record_release(facts.service);
        release_all(&facts.services);
        release_all(&facts.ingresses);
        release_all(&facts.network_policies);
        release_all(&facts.pods);
    }
}

#define POLICY(selector, rules)                                                                                        \
    "{'metadata':{'name':'wall'},'spec':{'policyTypes':['Ingress'],'podSelector':{" selector "},'ingress':[" rules "]}}"
#define DENY_ALL POLICY("", "")
#define OPENS(ports) DENY_ALL "," POLICY("", "{'ports':[" ports "]}")
#define NAMED_PORT ",'ports':[{'port':80,'targetPort':'http'}]"

TEST(the_policies_of_plugins_isolate_the_pods_that_they_may_select) {
    enum { CILIUM = 1, CALICO = 3, ADMIN = 4 };
    static const struct {
        size_t kind;
        const char *members;
        bool isolates;
    } cases[] = {
        {CILIUM, "'spec':{'endpointSelector':{},'ingress':[{}]}", true},
        {CILIUM, "'spec':{'endpointSelector':{},'egress':[{}]}", false},
        {CILIUM, "'spec':{'nodeSelector':{},'ingress':[{}]}", false},
        {CILIUM, "'specs':[{'endpointSelector':{'matchLabels':{'k8s:app':'web'}},'ingressDeny':[{}]}]", true},
        {CILIUM, "'spec':{'endpointSelector':{'matchLabels':{'any:app':'db'}},'ingress':[{}]}", false},
        {CILIUM, "'spec':{'endpointSelector':{'matchLabels':{'reserved:health':''}},'ingress':[{}]}", false},
        {CILIUM, "'spec':{'endpointSelector':{'matchLabels':{'io.kubernetes.pod.namespace':'shop'}},'ingress':[{}]}",
         true},
        {CILIUM, "'spec':{'endpointSelector':{'matchLabels':{'io.kubernetes.pod.namespace':'bank'}},'ingress':[{}]}",
         false},
        {CILIUM,
         "'spec':{'endpointSelector':{'matchLabels':{'io.cilium.k8s.policy.serviceaccount':'a'}},'ingress':[{}]}",
         true},
        {CILIUM,
         "'specs':[{'endpointSelector':{'matchLabels':{'app':'db'}},'ingress':[{}]},{'endpointSelector':{},'ingress':[{}]}]",
         true},
        {CALICO, "'spec':{}", true},
        {CALICO, "'spec':{'types':['Egress']}", false},
        {CALICO, "'spec':{'egress':[{}]}", false},
        {CALICO,
         "'spec':{'selector':'app == \\u0027web\\u0027 && projectcalico.org/orchestrator == \\u0027k8s\\u0027'}", true},
        {CALICO, "'spec':{'selector':'app == \\u0027db\\u0027'}", false},
        {CALICO, "'spec':{'selector':'app == \\u0027db\\u0027 || has(app)'}", true},
        {CALICO, "'spec':{'namespaceSelector':'projectcalico.org/name == \\u0027bank\\u0027'}", false},
        {CALICO, "'spec':{'namespaceSelector':'team == \\u0027a\\u0027'}", true},
        {ADMIN, "'spec':{'subject':{'namespaces':{'matchLabels':{'team':'a'}}},'ingress':[{}]}", true},
        {ADMIN, "'spec':{'subject':{'namespaces':{}},'egress':[{}]}", false},
        {ADMIN,
         "'spec':{'subject':{'namespaces':{'matchLabels':{'kubernetes.io/metadata.name':'bank'}}},'ingress':[{}]}",
         false},
        {ADMIN,
         "'spec':{'subject':{'pods':{'namespaceSelector':{},'podSelector':{'matchLabels':{'app':'db'}}}},'ingress':[{}]}",
         false},
    };
    const struct labels labels = labels_decode(&arena, parse("{'app':'web'}"));
    const struct cache_source own = network_policy_source(NULL);
    const struct record *open_to_all = record_decode_whole(&arena, &own, parse(POLICY("", "{}")));
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct plugin_policy_kind *kind = &plugin_policy_kinds[cases[i].kind];
        const struct cache_source source = {
            .record_size = own.record_size, .decode = kind->decode, .context = (void *)kind};
        const struct network_policy *policy =
            record_decode_whole(&arena, &source, parse(arena_printf(&arena, "{%s}", cases[i].members)));
        const struct record *both[] = {open_to_all, (const struct record *)policy};
        struct snapshot policies = {.items = both, .len = policy && plugin_policy_reaches(policy, "shop") ? 2 : 1};
        expect_row(cases[i].members, (network_policy_isolating(&policies, &labels, "80") != NULL) == cases[i].isolates);
    }
}

TEST(pods_that_a_network_policy_isolates_sleep_only_if_that_is_accepted) {
    static const char isolated[] = "NetworkPolicy wall isolates the pods";
    static const struct guard_case cases[] = {
        {"no policy"},
        {"deny all", isolated, .policies = DENY_ALL},
        {"accepted", .policies = DENY_ALL, .bypasses = true},
        {"no selector", isolated,
         .policies = "{'metadata':{'name':'wall'},'spec':{'policyTypes':['Egress','Ingress']}}"},
        {"only egress", .policies = "{'metadata':{'name':'wall'},'spec':{'policyTypes':['Egress'],'podSelector':{}}}"},
        {"other pods", .policies = POLICY("'matchLabels':{'app':'db'}", "")},
        {"a label of the template", isolated, .policies = POLICY("'matchLabels':{'tier':'front'}", "")},
        {"a label that it has must be absent",
         .policies = POLICY("'matchExpressions':[{'key':'tier','operator':'DoesNotExist'}]", "")},
        {"a label that only the pod has", isolated, .policies = POLICY("'matchLabels':{'mesh':'on'}", ""),
         .pods = "{'metadata':{'labels':{'app':'web','mesh':'on'}}}"},
        {"a stranger's pod", .policies = POLICY("'matchLabels':{'app':'db'}", ""),
         .pods = "{'metadata':{'labels':{'app':'db'}}}"},
        {"some clients", isolated, .policies = POLICY("", "{'from':[{'podSelector':{}}]}")},
        {"every client", .policies = DENY_ALL "," POLICY("", "{}")},
        {"every client of other pods", isolated, .policies = DENY_ALL "," POLICY("'matchLabels':{'app':'db'}", "{}")},
        {"this port", .policies = OPENS("{'port':80}")},
        {"another port", isolated, .policies = OPENS("{'port':81}")},
        {"one port of two", isolated, .policies = OPENS("{'port':80}"), .fields = ",'ports':[{'port':80},{'port':81}]"},
        {"the Service's port, not the pod's", isolated, .policies = OPENS("{'port':80}"),
         .fields = ",'ports':[{'port':80,'targetPort':8080}]"},
        {"a range", .policies = OPENS("{'port':70,'endPort':80}")},
        {"all of TCP", .policies = OPENS("{'protocol':'TCP'}")},
        {"all of UDP", isolated, .policies = OPENS("{'protocol':'UDP'}")},
        {"a name", .policies = OPENS("{'port':'http'}"), .fields = NAMED_PORT},
        {"another name", isolated, .policies = OPENS("{'port':'admin'}"), .fields = NAMED_PORT},
    };
    check_guards(cases, COUNT(cases));
}

#define AWS "'service.beta.kubernetes.io/aws-load-balancer-"
#define NEG_STATUS(port) "'cloud.google.com/neg-status':'{\\'network_endpoint_groups\\':{\\'" port "\\':\\'k8s1\\'}}'"
#define INGRESS(class, annotations, service)                                                                           \
    "{'metadata':{'name':'door','annotations':{" annotations                                                           \
    "}},'spec':{'ingressClassName':'" class "',"                                                                       \
                                            "'rules':[{'http':{'paths':[{'backend':{'service':{'name':'" service       \
                                            "'}}}]}}]}}"
#define NODE_PORT ",'ports':[{'port':80,'nodePort':30080}]"
#define OTHER_SERVICE(type, tier)                                                                                      \
    "{'metadata':{'name':'public'},'spec':{'type':'" type "','selector':{'tier':'" tier "'}}}"
#define GATED_POD(gate) "{'metadata':{'labels':{'app':'web'}},'spec':{'readinessGates':[{'conditionType':'" gate "'}]}}"

TEST(one_pod_stays_for_requests_that_would_never_reach_the_relay) {
    static const struct guard_case cases[] = {
        {"a load balancer of nodes", .fields = ",'type':'LoadBalancer'",
         .annotations = AWS "nlb-target-type':'instance'"},
        {"an NLB of pods", "nlb-target-type", .annotations = AWS "nlb-target-type':'ip'"},
        {"its older spelling", "aws-load-balancer-type", .annotations = AWS "type':'nlb-ip'"},
        {"accepting a bypass changes nothing", "targets the pods", .annotations = AWS "type':'nlb-ip'",
         .bypasses = true},
        {"EKS Auto Mode", "loadBalancerClass", .fields = ",'loadBalancerClass':'eks.amazonaws.com/nlb'"},
        {"GKE's default", .annotations = "'cloud.google.com/neg':'{\\'ingress\\':true}'"},
        {"a NEG of pods", "neg-status", .annotations = NEG_STATUS("80")},
        {"a NEG of nodes", .annotations = NEG_STATUS("0")},
        {"a standalone NEG", "google.com/neg)",
         .annotations = "'cloud.google.com/neg':'{\\'exposed_ports\\':{\\'80\\':{}}}'"},
        {"a broken annotation", .annotations = "'cloud.google.com/neg':'{'"},
        {"an ALB of pods", "Ingress door", .fields = NODE_PORT,
         .ingresses = INGRESS("public", "'alb.ingress.kubernetes.io/target-type':'ip'", "web")},
        {"an ALB of nodes", .fields = NODE_PORT, .ingresses = INGRESS("alb", "", "web")},
        {"an ALB with no node port to use", "Ingress door", .ingresses = INGRESS("alb", "", "web")},
        {"an ALB of another Service", .ingresses = INGRESS("alb", "", "api")},
        {"an ALB's action", "Ingress door",
         .ingresses = INGRESS("alb",
                              "'alb.ingress.kubernetes.io/actions.split':'{\\'forwardConfig\\':"
                              "{\\'targetGroups\\':[{\\'serviceName\\':\\'web\\'}]}}'",
                              "split")},
        {"Azure's gateway", "Ingress door", .ingresses = INGRESS("azure-application-gateway", "", "web")},
        {"a proxy in the cluster", .ingresses = INGRESS("nginx", "", "web")},
        {"AWS's gate", "readiness gates", .pods = GATED_POD("target-health.elbv2.k8s.aws/k8s-web")},
        {"GKE's gate", "readiness gates", .pods = GATED_POD("cloud.google.com/load-balancer-neg-ready")},
        {"another gate", .pods = GATED_POD("example.com/warm")},
        {"a second way in", "through Service public", .services = OTHER_SERVICE("LoadBalancer", "front")},
        {"a second Service inside", .services = OTHER_SERVICE("ClusterIP", "front")},
        {"a way to other pods", .services = OTHER_SERVICE("LoadBalancer", "back")},
        {"local traffic", "externalTrafficPolicy", .fields = ",'type':'LoadBalancer','externalTrafficPolicy':'Local'"},
        {"UDP beside TCP", "UDP or SCTP", .fields = ",'ports':[{'port':53},{'port':53,'protocol':'UDP'}]"},
    };
    check_guards(cases, COUNT(cases));
}

TEST(a_service_that_cannot_wake_is_refused_with_the_reason) {
    static const char *const cases[][2] = {{",'clusterIP':'None'", "Service web is headless"},
                                           {",'type':'ExternalName'", "is an ExternalName"},
                                           {",'ports':[{'port':53,'protocol':'UDP'}]", "has no TCP port"},
                                           {",'selector':null", "has no selector"},
                                           {",'internalTrafficPolicy':'Local'", "internalTrafficPolicy"},
                                           {",'publishNotReadyAddresses':true", "publishNotReadyAddresses"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct service *service = service_with(cases[i][0]);
        assert_false(service_check(service, "web", &err));
        expect_contains(err.message, cases[i][1]);
        record_release(service);
    }
    assert_false(service_check(NULL, "web", &err));
    expect_contains(err.message, "does not exist");
}

TEST(every_tcp_port_and_family_is_covered) {
    const struct service *service =
        service_with(",'ipFamilies':['IPv6'],'ports':[{'name':'dns','port':53,'protocol':'UDP'},"
                     "{'name':'a','port':1,'targetPort':'http'},{'name':'b','port':2}]");
    assert_true(service_check(service, "web", &err));
    assert_null(service_find_port(service, "dns"));
    assert_string_equal(service_find_port(service, "a")->target, "http");
    assert_string_equal(service_find_port(service, "b")->target, "2");
    assert_true(service->families[IPV6] && !service->families[IPV4]);
    record_release(service);
}

TEST(only_addresses_that_a_slice_may_hold_are_advertised) {
    static const char *const good[] = {"", "10.0.0.1", "fd00::1,10.0.0.1"};
    static const char *const bad[] = {"node-1",  "127.0.0.1",        "::", "0.0.0.0", "169.254.0.1",
                                      "fe80::1", "10.0.0.1,10.0.0.2"};
    for (size_t i = 0; i < COUNT(good); i++) expect_row(good[i], check_advertise_address(good[i], &err));
    for (size_t i = 0; i < COUNT(bad); i++) expect_row(bad[i], !check_advertise_address(bad[i], &err));
}

/* A splice between two loopback connections, whose far ends the test holds. */
static struct rig {
    struct os_poller *poller;
    int far[SPLICE_SIDES];
    struct splice splice;
    bool ended;
    size_t events;
} rig;

static void pump(struct polled *end, uint32_t events) {
    static char scratch[SPLICE_CHUNK_BYTES];
    rig.events++;
    if (splice_pump(rig.poller, &rig.splice, end == rig.splice.ends ? SPLICE_CLIENT : SPLICE_POD, events, scratch))
        return;
    rig.ended = true;
    for (int side = 0; side < SPLICE_SIDES; side++) poller_close(rig.poller, &rig.splice.ends[side], rig.splice.broken);
}

static void build_rig(void) {
    if (rig.poller) os_poller_close(rig.poller);
    rig = (struct rig){.poller = os_poller_open()};
    struct address address;
    int socket = socket_listen("127.0.0.1", 0, &err);
    assert_true(socket_local_address(socket, &address));
    for (int side = 0; side < SPLICE_SIDES; side++) {
        rig.far[side] = socket_connect("127.0.0.1", address_port(&address), TIME_NEVER, &err);
        assert_true(task_wait_fd(socket, POLLIN, TIME_NEVER, &err));
        rig.splice.ends[side].ready = pump;
        assert_true(poller_add(rig.poller, &rig.splice.ends[side], socket_accept(socket, NULL), 0));
    }
    close(socket);
    splice_start(rig.poller, &rig.splice);
}

static ptrdiff_t receive_at(enum splice_side side, char *into, size_t room) {
    ptrdiff_t got;
    while ((got = socket_try_receive(rig.far[side], into, room, &err)) == SOCKET_WOULD_BLOCK) poller_run(rig.poller, 0);
    return got;
}

TEST(a_half_close_passes_through_and_the_answer_comes_back) {
    char bytes[8] = "";
    build_rig();
    assert_int_equal(socket_try_send(rig.far[SPLICE_CLIENT], str_of("q"), &err), 1);
    shutdown(rig.far[SPLICE_CLIENT], SHUT_WR);
    assert_int_equal(receive_at(SPLICE_POD, bytes, sizeof bytes), 1);
    assert_int_equal(receive_at(SPLICE_POD, bytes, sizeof bytes), 0);
    assert_false(rig.ended);
    assert_int_equal(socket_try_send(rig.far[SPLICE_POD], str_of("a"), &err), 1);
    close(rig.far[SPLICE_POD]);
    assert_int_equal(receive_at(SPLICE_CLIENT, bytes, sizeof bytes), 1);
    assert_string_equal(bytes, "a");
    assert_int_equal(receive_at(SPLICE_CLIENT, bytes, sizeof bytes), 0);
    assert_true(rig.ended);
}

TEST(a_slow_reader_holds_back_the_writer_and_loses_nothing) {
    enum { PERIOD = 251 };
    static char pattern[PERIOD * 200], bytes[4096];
    for (size_t i = 0; i < sizeof pattern; i++) pattern[i] = (char)(i % PERIOD);
    build_rig();
    size_t sent = 0, received = 0;
    while (rig.splice.flows[SPLICE_POD] != FLOW_BLOCKED) {
        ptrdiff_t count =
            socket_try_send(rig.far[SPLICE_POD], (struct str){pattern + sent % PERIOD, sizeof pattern - PERIOD}, &err);
        sent += (size_t)MAX(count, 0);
        poller_run(rig.poller, 0);
    }
    shutdown(rig.far[SPLICE_POD], SHUT_WR);
    shutdown(rig.far[SPLICE_CLIENT], SHUT_WR);
    size_t events_before = rig.events;
    for (int i = 0; i < 1000; i++) poller_run(rig.poller, 0);
    assert_in_range(rig.events - events_before, 0, 200); /* it waits, and does not spin */
    for (ptrdiff_t got; (got = receive_at(SPLICE_CLIENT, bytes, sizeof bytes)); received += (size_t)got) {
        assert_true(got > 0);
        assert_memory_equal(bytes, pattern + received % PERIOD, (size_t)got);
    }
    assert_int_equal(received, sent);
}

TEST(a_reset_does_not_pass_for_an_orderly_end) {
    char bytes[8];
    build_rig();
    close_with_reset(rig.far[SPLICE_POD]);
    assert_int_equal(receive_at(SPLICE_CLIENT, bytes, sizeof bytes), SOCKET_FAILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(connections_are_admitted_within_fair_bounds),
        cmocka_unit_test(a_port_is_remembered_for_at_least_its_quarantine),
        cmocka_unit_test(the_policies_of_plugins_isolate_the_pods_that_they_may_select),
        cmocka_unit_test(pods_that_a_network_policy_isolates_sleep_only_if_that_is_accepted),
        cmocka_unit_test(one_pod_stays_for_requests_that_would_never_reach_the_relay),
        cmocka_unit_test(a_service_that_cannot_wake_is_refused_with_the_reason),
        cmocka_unit_test(every_tcp_port_and_family_is_covered),
        cmocka_unit_test(only_addresses_that_a_slice_may_hold_are_advertised),
        cmocka_unit_test(a_half_close_passes_through_and_the_answer_comes_back),
        cmocka_unit_test(a_slow_reader_holds_back_the_writer_and_loses_nothing),
        cmocka_unit_test(a_reset_does_not_pass_for_an_orderly_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
