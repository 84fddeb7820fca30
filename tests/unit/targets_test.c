#include "expect.h"

#include "cli/targets.h"

/* The targets as "namespace:type/name ...", or the error. `line` is arguments, or standard input if it ends a line. */
static void expect(struct targets targets, const char *line, const char *want) {
    struct arena arena = {0};
    struct buf got = {0};
    struct error err;
    text_list words = {0};
    for (struct str rest = str_of(line), word; str_next(&rest, ' ', &word);)
        *VEC_PUSH(&arena, &words) = arena_str(&arena, word);
    if (strchr(line, '\n') ? targets_parse_lines(&arena, str_of(line), &targets, &err)
                           : targets_parse(&arena, &words, &targets, &err)) {
        VEC_EACH (target, &targets.list) buf_printf(&got, "%s:%s/%s ", target->namespace, target->type, target->name);
        assert_string_equal(buf_text(&got), want);
    } else {
        assert_int_equal(err.kind, ERROR_USAGE);
        if (!*want || !strstr(err.message, want)) fail_msg("%s gives: %s", line, err.message);
    }
    buf_release(&got);
    arena_release(&arena);
}

TEST(test_arguments) {
    struct targets plain = {0};
    expect(plain, "deploy/a sts/b deploy/a", ":deploy/a :sts/b ");
    expect(plain, "deploy a b", ":deploy/a :deploy/b ");
    expect(plain, "deploy,sts", ":deploy/ :sts/ ");
    expect(plain, "deploy/", "does not name a workload");
    expect(plain, "deploy/a b", "does not name a workload");
    expect(plain, "deploy sts/b", "not a mixture");
    expect((struct targets){.selector = "a=b"}, "deploy/a", "either names or a selector");
    expect((struct targets){.all_namespaces = true}, "deploy/a", "with -n instead of -A");
}

TEST(test_standard_input) {
    struct targets plain = {0};
    expect(plain,
           "\xEF\xBB\xBF"
           "deployment.apps/a\r\n\r\n# remark\nsts b\n",
           ":deployment.apps/a :sts/b ");
    expect(plain, "NAME READY\ndeployment.apps/a   1/1   1\n", ":deployment.apps/a ");
    expect((struct targets){.all_namespaces = true}, "NAMESPACE NAME\nshop deploy/a 1/1\n", "shop:deploy/a ");
    expect(plain, "\n", "");
    expect(plain, "deploy/a\nweb 1/1 1\n", "line 2: \"web\" has no type");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_arguments), cmocka_unit_test(test_standard_input)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
