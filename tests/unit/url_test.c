#include "expect.h"
#include "net/proxy.h"
#include "net/socket.h"

static struct arena arena;
static struct error err;

TEST(urls_are_normalised_and_shown_without_passwords) {
    static const char *const cases[][2] = {
        {"HTTPS://Example.TEST:443/", "https://example.test"},
        {"https://me:p%40ss@a.test:6443/k8s/c/1//?x=1#y", "https://a.test:6443/k8s/c/1"},
        {" http://[::1]:80\n", "http://[::1]"},
        {"a.test:3128", "http://a.test:3128"}};
    struct url url;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_true(url_parse(&arena, cases[i][0], "http", &url, &err));
        assert_string_equal(url_text(&arena, &url), cases[i][1]);
    }
    assert_true(url_parse(&arena, cases[1][0], NULL, &url, &err));
    assert_string_equal(url.userinfo, "me:p@ss");
    assert_string_equal(url.query, "x=1");
}

TEST(bad_urls_are_refused_without_repeating_them) {
    static const char *const bad[] = {"a.test",
                                      "ftp://a.test",
                                      "https://",
                                      "https://me:secret@a:70000",
                                      "https://me:secret/x@a",
                                      "https://[::1",
                                      "https://a b",
                                      "https://a/\r\nX: y",
                                      "https://[zz::1]"};
    struct url url;
    for (size_t i = 0; i < COUNT(bad); i++) {
        expect_row(bad[i], !url_parse(&arena, bad[i], NULL, &url, &err));
        expect_lacks(err.message, "secret");
    }
}

TEST(encoded_text_is_one_segment) {
    assert_string_equal(url_encode(&arena, "a/b?c=d&e \xc3\xa9~"), "a%2Fb%3Fc%3Dd%26e%20%C3%A9~");
}

TEST(a_mapped_address_counts_as_ipv4) {
    struct address address;
    assert_true(address_parse(str_of("::ffff:127.0.0.9"), 80, &address));
    assert_string_equal(address_text(&address).text, "127.0.0.9");
    assert_true(address_is_loopback(&address) && address_port(&address) == 80);
    assert_false(address_parse(str_of("localhost"), 80, &address));
}

TEST(no_proxy_is_read_as_go_reads_it) {
    static const struct {
        const char *list, *url;
        bool exempt;
    } cases[] = {{"", "https://a.test", false},
                 {"", "https://localhost", true},
                 {"", "https://127.1.2.3", true},
                 {"", "https://[::1]", true},
                 {"x, *", "https://a.test", true},
                 {"A.test", "https://a.test", true},
                 {"a.test", "https://b.a.test", true},
                 {"a.test", "https://ba.test", false},
                 {".a.test", "https://a.test", false},
                 {"*.a.test", "https://b.a.test", true},
                 {"a.test:443", "https://a.test", true},
                 {"a.test:80", "https://a.test", false},
                 {"10.96.0.0/12", "https://10.111.255.1", true},
                 {"10.96.0.0/12", "https://10.112.0.1", false},
                 {"fd00::/8", "https://[fd12::1]", true},
                 {"fd00:0::1", "https://[fd00::1]", true},
                 {"0.1", "https://10.0.0.1", false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct url url;
        assert_true(url_parse(&arena, cases[i].url, NULL, &url, &err));
        expect_row(arena_printf(&arena, "%s for %s", cases[i].list, cases[i].url),
                   proxy_exempts(cases[i].list, &url) == cases[i].exempt);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_normalised_and_shown_without_passwords),
        cmocka_unit_test(bad_urls_are_refused_without_repeating_them),
        cmocka_unit_test(encoded_text_is_one_segment),
        cmocka_unit_test(a_mapped_address_counts_as_ipv4),
        cmocka_unit_test(no_proxy_is_read_as_go_reads_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
