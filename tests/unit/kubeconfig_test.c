#include "expect.h"
#include "kube/config/connection.h"

static struct arena arena;
static struct error err;
static struct kube_connection connection;

static bool resolve(const char *text, struct kube_options options) {
    struct kubeconfig config = {.searched = "home/config"};
    return kubeconfig_add(&arena, &config, "home/config", str_of(text), &err) &&
           kube_connection_resolve(&arena, &config, &options, &connection, &err);
}

/* The cluster's fields are on line 3, and the user's on line 4. */
static const char *config_with(const char *cluster, const char *user) {
    return arena_printf(
        &arena,
        "current-context: main\ncontexts: [{name: main, context: {cluster: c, user: u, namespace: shop}}]\n"
        "clusters: [{name: c, cluster: {server: 'https://a.test', %s}}]\nusers: [{name: u, user: {%s}}]\n",
        cluster, user);
}

#define PLUGIN "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: bin/login}"

TEST(relative_paths_start_from_the_file) {
    assert_true(
        resolve(config_with("", "tokenFile: t, client-certificate: ../c, client-key: /k"), (struct kube_options){0}));
    assert_string_equal(connection.sources.token_file, "home/t");
    assert_string_equal(connection.sources.certificate.file, "home/../c");
    assert_string_equal(connection.sources.key.file, "/k");
    assert_string_equal(connection.namespace, "shop");
    assert_true(resolve(config_with("", PLUGIN), (struct kube_options){0}));
    assert_string_equal(connection.sources.plugin->command, "home/bin/login");
}

TEST(flags_beat_the_file) {
    const char *text = config_with("tls-server-name: b.test, certificate-authority: missing",
                                   "tokenFile: t, as: x, as-groups: [g], " PLUGIN);
    const char *groups[] = {"h"};
    assert_true(resolve(text, (struct kube_options){.server = "c.test:1",
                                                    .token = "flag",
                                                    .namespace = "other",
                                                    .as = "y",
                                                    .as_groups = {groups, 1},
                                                    .insecure_skip_tls_verify = true}));
    assert_string_equal(connection.server, "https://c.test:1");
    assert_string_equal(connection.tls_server_name, "");
    assert_string_equal(connection.sources.token, "flag");
    assert_true(!connection.sources.token_file && !connection.sources.plugin && connection.insecure);
    assert_string_equal(connection.namespace, "other");
    assert_string_equal(connection.impersonation, "Impersonate-User: y\r\nImpersonate-Group: h\r\n");
}

TEST(impersonation_becomes_headers) {
    assert_true(resolve(config_with("", "as: x, as-uid: 1, as-groups: [g, h], as-user-extra: {a.io/b: [c]}"),
                        (struct kube_options){0}));
    assert_string_equal(connection.impersonation,
                        "Impersonate-User: x\r\nImpersonate-Uid: 1\r\nImpersonate-Group: g\r\n"
                        "Impersonate-Group: h\r\nImpersonate-Extra-a.io%2Fb: c\r\n");
}

TEST(the_first_file_wins_whole) {
    struct kubeconfig config = {0};
    assert_true(kubeconfig_add(&arena, &config, "1", str_of("users: [{name: u, user: {token: first}}]"), &err));
    assert_true(kubeconfig_add(&arena, &config, "2", str_of(config_with("", "token: second, as: x")), &err));
    assert_true(kubeconfig_add(&arena, &config, "3", str_of("current-context: other"), &err));
    assert_true(kube_connection_resolve(&arena, &config, &(struct kube_options){0}, &connection, &err));
    assert_string_equal(connection.sources.token, "first");
    assert_string_equal(connection.impersonation, "");
}

TEST(a_wrong_field_is_named_with_its_line) {
    static const char *const cases[][3] = {
        {"certificate-authority: a, certificate-authority-data: YQ==", "",
         "line 3: certificate-authority: it is given both"},
        {"certificate-authority-data: DATA+OMITTED!", "", "line 3: certificate-authority-data: it is not base64"},
        {"certificate-authority-data: YQ==", "", "line 3: certificate-authority-data: it holds no certificate"},
        {"certificate-authority: a, insecure-skip-tls-verify: true", "",
         "line 3: insecure-skip-tls-verify: it contradicts"},
        {"insecure-skip-tls-verify: 'false'", "", "line 3: insecure-skip-tls-verify must be true or false"},
        {"server: 'https://a:b'", "", "line 3: server: the URL's port"},
        {"proxy-url: 'ftp://a'", "", "line 3: proxy-url: the URL must start"},
        {"", "token: [secret]", "line 4: token must be text"},
        {"", "auth-provider: {name: oidc}", "line 4: auth-provider: it is not supported"},
        {"", "client-certificate: c", "\"u\": the client certificate has no key"},
        {"", "as-groups: [g]", "needs a user too"},
        {"", "as: \"x\\ny\"", "line break"},
        {"", "exec: {apiVersion: client.authentication.k8s.io/v1alpha1, command: x}", "line 4: exec: its apiVersion"},
        {"", "exec: {apiVersion: client.authentication.k8s.io/v1, command: x}", "line 4: exec: its interactiveMode"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        expect_row(cases[i][2], !resolve(config_with(cases[i][0], cases[i][1]), (struct kube_options){0}));
        expect_contains(err.message, cases[i][2]);
        expect_lacks(err.message, "secret");
    }
}

TEST(a_wrong_file_is_explained) {
    static const char *const cases[][2] = {
        {"just text", "line 1: a kubeconfig must be a mapping"},
        {"apiVersion: v1\nkind: Pod", "line 2: its kind is Pod"},
        {"users:\n  name: a", "line 2: users must be a list"},
        {"users:\n- name: a\n- name: a", "line 3: the user \"a\" is defined twice"},
        {"current-context: mian\ncontexts: [{name: main}]", "did you mean \"main\"?"},
        {"current-context: a\ncontexts: [{name: a}]", "the context names no cluster"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_false(resolve(cases[i][0], (struct kube_options){0}));
        expect_contains(err.message, cases[i][1]);
        expect_contains(err.message, "kubeconfig home/config");
    }
}

TEST(names_are_listed_for_completion) {
    text_list names = kubeconfig_names(&arena, "tests/cases/kubeconfigs/anchors.yaml", KUBECONFIG_CONTEXTS);
    assert_int_equal(names.len, 2);
    assert_string_equal(names.items[1], "day to day");
    assert_int_equal(kubeconfig_names(&arena, "tests/no-such-file", KUBECONFIG_USERS).len, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(relative_paths_start_from_the_file),   cmocka_unit_test(flags_beat_the_file),
        cmocka_unit_test(impersonation_becomes_headers),        cmocka_unit_test(the_first_file_wins_whole),
        cmocka_unit_test(a_wrong_field_is_named_with_its_line), cmocka_unit_test(a_wrong_file_is_explained),
        cmocka_unit_test(names_are_listed_for_completion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
