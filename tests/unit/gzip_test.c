// needs: gzip
#include <stdio.h>

#include "fixtures.h"
#include "net/gzip.h"

static struct error err;

static struct str output_of(const char *command) {
    struct buf output = {0};
    char bytes[4096];
    FILE *pipe = popen(command, "r"); // NOLINT(cert-env33-c): the commands are the constants below.
    for (size_t got; (got = fread(bytes, 1, sizeof bytes, pipe));) buf_add(&output, bytes, got);
    assert_int_equal(pclose(pipe), 0);
    struct str kept = {.ptr = arena_str(&fixtures, buf_str(&output)), .len = output.len};
    buf_release(&output);
    return kept;
}

static bool collect(void *body, struct str bytes, UNUSED struct error *unused) {
    buf_add_str(body, bytes);
    return true;
}

static bool inflates_to(struct str packed, size_t piece, size_t limit, struct str expected) {
    struct buf body = {0};
    struct gzip_reader *reader = gzip_open(limit);
    bool ok = true;
    for (size_t at = 0; ok && at < packed.len; at += piece)
        ok = gzip_feed(reader, (struct str){packed.ptr + at, MIN(piece, packed.len - at)}, collect, &body, &err);
    ok = ok && gzip_finish(reader, &err);
    assert_true(body.len <= limit);
    if (ok) assert_true(str_equal(buf_str(&body), expected));
    gzip_close(reader);
    buf_release(&body);
    return ok;
}

TEST(a_body_inflates_alike_wherever_it_is_cut) {
    static const char *const commands[][2] = {{"seq 50000", "seq 50000 | gzip"},
                                              {"true", "true | gzip"},
                                              {"head -c 65536 /dev/zero", "head -c 65536 /dev/zero | gzip"},
                                              {"seq 20", "seq 10 | gzip; seq 11 20 | gzip"}};
    for (size_t i = 0; i < COUNT(commands); i++) {
        struct str plain = output_of(commands[i][0]), packed = output_of(commands[i][1]);
        for (size_t piece = 1; piece < 1000000; piece *= 13) assert_true(inflates_to(packed, piece, plain.len, plain));
    }
}

TEST(a_short_damaged_or_huge_body_is_refused) {
    struct str packed = output_of("head -c 3000000 /dev/zero | gzip"), none = {0};
    assert_false(inflates_to(packed, 100, 1 << 20, none));
    expect_contains(err.message, "past the limit of 1 MiB");
    assert_false(inflates_to((struct str){packed.ptr, packed.len - 1}, 100, SIZE_MAX, none));
    expect_contains(err.message, "stops short");
    ((char *)packed.ptr)[packed.len - 6] ^= 1;
    assert_false(inflates_to(packed, 100, SIZE_MAX, none));
    expect_contains(err.message, "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_body_inflates_alike_wherever_it_is_cut),
        cmocka_unit_test(a_short_damaged_or_huge_body_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
