#include "base/clock.h"
#include "base/task.h"
#include "expect.h"
#include "net/http.h"
#include "scripted_server.h"

static struct arena arena;
static struct error err;

static bool collect(void *body, struct str bytes, UNUSED struct error *unused) {
    buf_add_str(body, bytes);
    return true;
}

#define CHUNKED "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"

TEST(a_response_reads_alike_wherever_it_is_cut) {
    static const char *const responses[] = {
        "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhelloNEXT",
        CHUNKED "2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nT: 1\r\n\r\nNEXT",
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200\nContent-Length: 5\n\nhelloNEXT"};
    for (size_t i = 0; i < COUNT(responses); i++)
        for (size_t cut = 0, len = strlen(responses[i]); cut <= len - strlen("NEXT"); cut++) {
            struct http_parser parser = {0};
            struct buf body = {0};
            struct str first = {responses[i], cut}, second = {responses[i] + cut, len - cut};
            assert_true(http_parser_feed(&parser, &first, collect, &body, &err));
            assert_true(http_parser_feed(&parser, &second, collect, &body, &err));
            assert_true(http_parser_done(&parser) && parser.status == 200 && parser.keep_alive);
            expect_str(buf_str(&body), "hello");
            expect_str(second, "NEXT");
            http_parser_release(&parser);
            buf_release(&body);
        }
}

static enum error_kind outcome_of(const char *response) {
    struct http_parser parser = {0};
    struct str input = str_of(response);
    bool ok = http_parser_feed(&parser, &input, NULL, NULL, &err) && http_parser_eof(&parser, &err);
    http_parser_release(&parser);
    return ok ? ERROR_NONE : err.kind;
}

TEST(malformed_and_cut_responses_are_told_apart) {
    static const struct {
        const char *response;
        enum error_kind kind;
    } cases[] = {{"HTTP/1.0 200 OK\r\n\r\nuntil the end", ERROR_NONE},
                 {"HTTP/1.1 204 None\r\n\r\n", ERROR_NONE},
                 {"", ERROR_NETWORK},
                 {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhell", ERROR_NETWORK},
                 {CHUNKED "1\r\na\r\n", ERROR_NETWORK},
                 {"SSH-2.0", ERROR_INVALID},
                 {"HTTP/1.1 2000 OK\r\n\r\n", ERROR_INVALID},
                 {"HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n", ERROR_INVALID},
                 {"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", ERROR_INVALID},
                 {"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n", ERROR_INVALID},
                 {CHUNKED "ffffffffffffffff\r\n", ERROR_INVALID},
                 {CHUNKED "1\r\nab\r\n", ERROR_INVALID}};
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_row(cases[i].response, outcome_of(cases[i].response) == cases[i].kind);
    assert_int_equal(outcome_of(arena_printf(&arena, "HTTP/1.1 200 OK\r\nX:%*s", HTTP_MAX_HEAD_BYTES, "")),
                     ERROR_INVALID);
}

TEST(text_cannot_break_out_of_a_header) {
    struct buf headers = {0};
    assert_false(http_add_header(&headers, str_of("A: b"), str_of("c"), &err));
    assert_false(http_add_header(&headers, str_of("A"), str_of("secret\r\nB: c"), &err));
    expect_lacks(err.message, "secret");
    assert_false(http_add_bearer(&headers, str_of("one\ntwo"), &err));
    assert_true(http_add_bearer(&headers, str_of(" token\r\n"), &err));
    assert_string_equal(headers.ptr, "Authorization: Bearer token\r\n");
    buf_release(&headers);
}

static struct http_client *open_to(struct scripted_server *server) {
    server_start(server);
    return http_open(&(struct http_options){.url = server->url.text}, &err);
}

/* The status, or 0. */
static int exchange(struct http_client *client, struct http_request request) {
    struct http_response response;
    request.deadline = clock_now() + TIME_MINUTE;
    int status = http_send(client, &request, &response, &err) ? response.status : 0;
    http_response_release(&response);
    return status;
}

TEST(requests_share_a_connection_and_carry_the_urls_prefix_and_user) {
    struct scripted_server server = {{"=200 a", "=404 b"}};
    server_start(&server);
    const char *port = strrchr(server.url.text, ':');
    struct http_client *client =
        http_open(&(struct http_options){.url = arena_printf(&arena, "http://a:b@localhost%s/p/", port)}, &err);
    assert_int_equal(exchange(client, (struct http_request){.path = "/x"}), 200);
    assert_int_equal(exchange(client, (struct http_request){.method = "PUT", .path = "/y", .body = str_of("z")}), 404);
    http_close(client);
    server_finish(&server);
    assert_int_equal(server.connection_count, 1);
    assert_string_equal(server.requests[1],
                        arena_printf(&arena,
                                     "PUT /p/y HTTP/1.1\r\nHost: localhost%s\r\nUser-Agent: kubectl-autoscale\r\n"
                                     "Authorization: Basic YTpi\r\nContent-Length: 1\r\n\r\nz",
                                     port));
}

TEST(on_a_dead_connection_a_read_is_repeated_and_a_write_is_not) {
    struct scripted_server server = {{"=200 ", THEN_CLOSE, "=200 ", THEN_CLOSE, "=200 "}};
    struct http_client *client = open_to(&server);
    assert_int_equal(exchange(client, (struct http_request){.path = "/"}), 200);
    assert_int_equal(exchange(client, (struct http_request){.path = "/"}), 200);
    assert_int_equal(exchange(client, (struct http_request){.method = "POST", .path = "/"}), 0);
    assert_int_equal(err.kind, ERROR_NETWORK);
    http_close(client);
    server_finish(&server);
    assert_int_equal(server.request_count, 4);
}

TEST(a_silent_server_meets_the_deadline) {
    struct scripted_server server = {{""}};
    struct http_client *client = open_to(&server);
    assert_int_equal(exchange(client, (struct http_request){.path = "/", .head_deadline = clock_now() + 50}), 0);
    assert_int_equal(err.kind, ERROR_TIMEOUT);
    expect_contains(err.message, server.url.text);
    http_close(client);
    server_finish(&server);
}

TEST(a_body_that_keeps_arriving_moves_its_deadline_and_a_trickle_does_not) {
    static const struct {
        size_t bytes_a_second;
        int64_t patience, ends_at;
    } cases[] = {{.bytes_a_second = 0, .patience = 30000, .ends_at = 30000},
                 {.bytes_a_second = 10, .patience = 30000, .ends_at = 30300},
                 {.bytes_a_second = 250000, .patience = 30000, .ends_at = 630000},
                 {.bytes_a_second = 250000, .patience = 0, .ends_at = 30000}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct http_request request = {.deadline = 30000, .patience = cases[i].patience};
        int64_t deadline = request.deadline;
        for (int64_t now = 1000; now <= deadline; now += 1000) {
            deadline = http_extended_deadline(&request, deadline, cases[i].bytes_a_second, now);
            assert_true(deadline <= MAX(request.deadline, now + request.patience));
        }
        assert_int_equal(deadline, cases[i].ends_at);
    }
}

static void ask(void *client) { exchange(client, (struct http_request){.path = "/"}); }

TEST(a_stop_ends_a_request) {
    struct scripted_server server = {{""}};
    struct http_client *client = open_to(&server);
    task_finish(task_start("asker", ask, client));
    assert_int_equal(err.kind, ERROR_STOPPED);
    http_close(client);
    server_finish(&server);
}

TEST(a_proxy_gets_plain_requests_whole_and_secure_ones_as_a_tunnel) {
    struct scripted_server server = {{"=200 " THEN_CLOSE, "=407 "}};
    server_start(&server);
    const char *proxy = arena_printf(&arena, "http://a:b@%s", server.url.text + strlen("http://"));
    struct http_client *plain = http_open(&(struct http_options){.url = "http://far.test/p", .proxy = proxy}, &err);
    struct http_client *secure = http_open(&(struct http_options){.url = "https://far.test", .proxy = proxy}, &err);
    assert_int_equal(exchange(plain, (struct http_request){.path = "/x"}), 200);
    assert_int_equal(exchange(secure, (struct http_request){.path = "/x"}), 0);
    expect_contains(err.message, "the proxy wants a valid user and password");
    expect_lacks(err.message, "a:b");
    http_close(plain);
    http_close(secure);
    server_finish(&server);
    expect_contains(server.requests[0], "GET http://far.test/p/x HTTP/1.1\r\nHost: far.test\r\n");
    assert_string_equal(
        server.requests[1],
        "CONNECT far.test:443 HTTP/1.1\r\nHost: far.test:443\r\nProxy-Authorization: Basic YTpi\r\n\r\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_response_reads_alike_wherever_it_is_cut),
        cmocka_unit_test(malformed_and_cut_responses_are_told_apart),
        cmocka_unit_test(text_cannot_break_out_of_a_header),
        cmocka_unit_test(requests_share_a_connection_and_carry_the_urls_prefix_and_user),
        cmocka_unit_test(on_a_dead_connection_a_read_is_repeated_and_a_write_is_not),
        cmocka_unit_test(a_silent_server_meets_the_deadline),
        cmocka_unit_test(a_body_that_keeps_arriving_moves_its_deadline_and_a_trickle_does_not),
        cmocka_unit_test(a_stop_ends_a_request),
        cmocka_unit_test(a_proxy_gets_plain_requests_whole_and_secure_ones_as_a_tunnel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
