#include "expect.h"
#include "json/splitter.h"
#include "json/writer.h"
#include "json/yaml.h"

static struct arena arena;
static struct error err;

static const struct json *parse(const char *text) { return json_parse(&arena, str_of(text), &err); }
static const char *compact(const struct json *value) { return json_format(&arena, "%p", (const void *)value); }

TEST(what_jsmn_would_accept_is_refused) {
    static const char *const bad[] = {"",        "{\"a\":tru}", "[1 2]",     "[1,,2]",      "[1,]",
                                      "{\"a\"}", "{\"a\":}",    "[\"a\":1]", "[01]",        "[1x2]",
                                      "{}{}",    "\"a\nb\"",    "\"\xff\"",  "\"\\ud800\"", "[1.]",
                                      "-",       "{\"a\":1",    "\"\\x\"",   "{1:2}",       "\"\xc0\x80\""};
    for (size_t i = 0; i < COUNT(bad); i++) expect_row(bad[i], !parse(bad[i]) && err.kind == ERROR_INVALID);
    assert_null(json_parse(&arena, (struct str){"1\0 ", 3}, &err));
}

TEST(nesting_is_limited) {
    struct buf text = {0};
    for (int i = 0; i < 100000; i++) buf_add_char(&text, '[');
    assert_null(parse(text.ptr));
    expect_contains(err.message, "nested");
    assert_null(yaml_parse(&arena, buf_str(&text), &err));
    expect_contains(err.message, "nested");
    buf_release(&text);
}

TEST(values_are_decoded_and_found) {
    const struct json *tree = parse("{\"a\":{\"b\":\"\\u003c\\ud83d\\ude42\\n\\u0000\"},\"n\":1,\"n\":-2,\"z\":null,"
                                    "\"list\":[{\"type\":\"x\"},[],{\"type\":\"y\",\"ok\":true}],\"cpu\":\"0.5\"}");
    assert_string_equal(json_text(tree, "a.b"), "<\xf0\x9f\x99\x82\n\xef\xbf\xbd");
    assert_int_equal(json_int(tree, "n", 0), -2);
    assert_int_equal(json_int(tree, "a.b", 7), 7);
    assert_null(json_get(tree, "z"));
    assert_true(json_bool(json_find(json_get(tree, "list"), "type", "y"), "ok"));
    assert_int_equal(json_amount(tree, RESOURCE_CPU), 500);
    assert_int_equal(json_amount(tree, RESOURCE_MEMORY), AMOUNT_UNSET);
    assert_int_equal(json_int(parse("12"), "", 0), 12);
}

TEST(equality_ignores_order_and_nothing_else) {
    assert_true(json_equal(parse("{\"a\":1,\"b\":[1,2.0]}"), parse("{\"b\":[1,2],\"a\":1}")));
    static const char *const different[][2] = {{"[1,2]", "[2,1]"},
                                               {"{\"a\":1}", "{\"a\":\"1\"}"},
                                               {"{\"a\":1}", "{\"a\":1,\"b\":1}"},
                                               {"{\"a\":null}", "{\"b\":1}"},
                                               {"9007199254740993", "9007199254740992"}};
    for (size_t i = 0; i < COUNT(different); i++) {
        const struct json *a = parse(different[i][0]), *b = parse(different[i][1]);
        expect_row(different[i][0], !json_equal(a, b) && !json_equal(b, a));
    }
}

TEST(arguments_cannot_break_out_of_their_value) {
    struct buf out = {0};
    json_write(&out, "{'name':%s,'items':[", "\",\"x\":'");
    json_write(&out, "%d", 1);
    json_write(&out, "%g", 0.1);
    json_write(&out, "%c", true);
    json_write(&out, "]}");
    assert_string_equal(out.ptr, "{\"name\":\"\\\",\\\"x\\\":'\",\"items\":[1,0.1,true]}");
    buf_release(&out);
}

static bool collect(void *items, const struct json *item, UNUSED struct error *unused) {
    json_write(items, "%p", (const void *)item);
    return true;
}

TEST(a_list_splits_alike_wherever_its_bytes_are_cut) {
    struct str text =
        str_of("{\"x\":{\"items\":[0]},\"s\":\"\\\"items\\\":[\",\"items\" : [ {\"a\":\"],\\\\\"} , [1,2],3 ],"
               "\"metadata\":{}}");
    for (size_t cut = 0; cut <= text.len; cut++) {
        struct buf items = {0};
        struct json_splitter splitter = {"items", 1, collect, &items};
        assert_true(json_splitter_feed(&splitter, (struct str){text.ptr, cut}, &err));
        assert_true(json_splitter_feed(&splitter, (struct str){text.ptr + cut, text.len - cut}, &err));
        expect_contains(compact(json_splitter_finish(&splitter, &arena, &err)), "\"items\":[],\"metadata\":{}}");
        assert_string_equal(items.ptr, "{\"a\":\"],\\\\\"},[1,2],3");
        json_splitter_release(&splitter);
        buf_release(&items);
    }
}

TEST(a_malformed_list_is_refused) {
    static const char *const bad[] = {"{\"items\":[1,]}", "{\"items\":[,1]}",  "{\"items\":[1}}",
                                      "{\"items\":[1]",   "{\"items\":[{]}]}", "]"};
    for (size_t i = 0; i < COUNT(bad); i++) {
        struct buf items = {0};
        struct json_splitter splitter = {"items", 1, collect, &items};
        expect_row(bad[i], !json_splitter_feed(&splitter, str_of(bad[i]), &err) ||
                               !json_splitter_finish(&splitter, &arena, &err));
        json_splitter_release(&splitter);
        buf_release(&items);
    }
}

TEST(yaml_is_read_as_kubectl_reads_it) {
    static const char *const cases[][2] = {
        {"", "null"},
        {"# nothing\n", "null"},
        {"'<<': 1", "{\"<<\":1}"},
        {"[~, null, '', no, 'no', On, 12, 010, 1.5, !!str 3, a b]",
         "[null,null,\"\",false,\"no\",true,12,\"010\",1.5,\"3\",\"a b\"]"},
        {"a: 1\nb:\na: 2\n---\nc: 3", "{\"b\":null,\"a\":2}"},
        {"\xef\xbb\xbf"
         "a: b\r\nc: [d]\r\n",
         "{\"a\":\"b\",\"c\":[\"d\"]}"},
        {"- &x {a: [1], b: 1}\n- &y {b: 2, c: 2}\n- {c: 3, <<: [*x, *y]}",
         "[{\"a\":[1],\"b\":1},{\"b\":2,\"c\":2},{\"c\":3,\"a\":[1],\"b\":1}]"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct json *tree = yaml_parse(&arena, str_of(cases[i][0]), &err);
        assert_non_null(tree);
        assert_string_equal(compact(tree), cases[i][1]);
    }
    assert_string_equal(compact(yaml_parse(&arena,
                                           (struct str){"\xff\xfe"
                                                        "a\0:\0 \0b\0",
                                                        10},
                                           &err)),
                        "{\"a\":\"b\"}");
}

TEST(broken_yaml_is_named_by_line) {
    static const char *const cases[][2] = {
        {"a: 1\nb: [\n\tc: }", "line 3: "},   {"a: 1\nb: \xff\n", "line 2: "}, {"a:\n- &x [*x]", "line 2: an alias"},
        {"a:\n\tb: c", "indent with spaces"}, {"```yaml", "backticks"},        {"<<: 1", "<< must be given"},
        {"? [a]\n: b", "line 1: a key"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_null(yaml_parse(&arena, str_of(cases[i][0]), &err));
        expect_contains(err.message, cases[i][1]);
    }
}

TEST(aliases_cannot_multiply_without_end) {
    struct buf text = {0};
    buf_add_text(&text, "- &a0 x\n");
    for (int i = 1; i < 40; i++) buf_printf(&text, "- &a%d [*a%d, *a%d]\n", i, i - 1, i - 1);
    assert_null(yaml_parse(&arena, buf_str(&text), &err));
    expect_contains(err.message, "500,000 values");
    buf_release(&text);
}

TEST(a_very_long_key_survives_as_yaml) {
    const struct json *tree = parse(arena_printf(&arena, "[{\"%02000d\":{\"%02000d\":[1],\"b\":2}}]", 1, 2));
    struct buf yaml = {0};
    json_render_yaml(&yaml, tree);
    assert_true(json_equal(yaml_parse(&arena, buf_str(&yaml), &err), tree));
    buf_release(&yaml);
}

TEST(rendered_yaml_and_json_read_back_the_same) {
    const struct json *tree =
        parse("{\"a\":[\"no\",\"1\",\"\",\"x: y\",\"250m\",\"a\\nb\",{\"k\":[[1],[]],\"e\":{}}],\"on\":true}");
    struct buf yaml = {0}, pretty = {0};
    json_render_yaml(&yaml, tree);
    json_render_pretty(&pretty, tree, 0);
    assert_string_equal(compact(yaml_parse(&arena, buf_str(&yaml), &err)), compact(tree));
    assert_string_equal(compact(parse(pretty.ptr)), compact(tree));
    buf_release(&yaml);
    buf_release(&pretty);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_jsmn_would_accept_is_refused),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(values_are_decoded_and_found),
        cmocka_unit_test(equality_ignores_order_and_nothing_else),
        cmocka_unit_test(arguments_cannot_break_out_of_their_value),
        cmocka_unit_test(a_list_splits_alike_wherever_its_bytes_are_cut),
        cmocka_unit_test(a_malformed_list_is_refused),
        cmocka_unit_test(yaml_is_read_as_kubectl_reads_it),
        cmocka_unit_test(broken_yaml_is_named_by_line),
        cmocka_unit_test(aliases_cannot_multiply_without_end),
        cmocka_unit_test(a_very_long_key_survives_as_yaml),
        cmocka_unit_test(rendered_yaml_and_json_read_back_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
