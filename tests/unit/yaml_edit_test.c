/* The YAML editor: exact results by table, and its promises over documents in random styles. */
#include <stdlib.h>

#include "expect.h"
#include "vertical/manifests/diff.h"
#include "json/merge.h"
#include "json/writer.h"
#include "json/yaml_edit.h"

static struct arena arena;

static struct yaml_place place_at(const struct yaml_value *from, const char *keys) {
    struct yaml_path path = {0};
    for (struct str rest = str_of(keys), key; str_next(&rest, '.', &key);)
        path.keys[path.len++] = arena_str(&arena, key);
    return yaml_place_of(&arena, from, &path);
}

static struct yaml_editor *open_editor(const char *text) {
    struct yaml_source *source = ARENA_NEW(&arena, struct yaml_source);
    struct yaml_editor *editor = ARENA_NEW(&arena, struct yaml_editor);
    struct error err;
    if (!yaml_source_parse(&arena, str_of(text), source, &err)) fail_msg("%s in\n%s", err.message, text);
    *editor = (struct yaml_editor){.arena = &arena, .source = source};
    return editor;
}

static const char *finish(struct yaml_editor *editor) {
    struct error err;
    return yaml_edit_finish(editor, &err) ? editor->text.ptr : arena_text(&arena, err.message);
}

TEST(a_value_is_written_in_the_style_around_it) {
    static const struct {
        const char *before, *after;
    } rows[] = {
        {"r:\n  q:\n    cpu: 1  # why\n", "r:\n  q:\n    cpu: 250m  # why\n"},
        {"r: {q: {cpu: '1'}}", "r: {q: {cpu: '250m'}}"},
        {"r: {q: {cpu: &c !!str \"1\"}}", "r: {q: {cpu: &c !!str \"250m\"}}"},
        {"r:\n q:\n  cpu: >-\n   1\n", "r:\n q:\n  cpu: >-\n   250m\n"},
        {"{\"r\":{\"q\":{\"cpu\":1}}}", "{\"r\":{\"q\":{\"cpu\":\"250m\"}}}"},
        {"{\"a\":1}", "{\"a\":1,\"r\":{\"q\":{\"cpu\":\"250m\"}}}"},
        {"{\n\t\"r\": {}\n}\n", "{\n\t\"r\": {\n\t\t\"q\": {\n\t\t\t\"cpu\": \"250m\"\n\t\t}\n\t}\n}\n"},
        {"r: {\n  a: b # of a\n}", "r: {\n  a: b, # of a\n  q: {\n    cpu: 250m\n  }\n}"},
        {"r: {q: {memory: \"1Gi\"}}", "r: {q: {memory: \"1Gi\", cpu: \"250m\"}}"},
        {"r: {}\n  # q:\n  #   cpu: 1\n", "r:\n  q:\n    cpu: 250m\n  # q:\n  #   cpu: 1\n"},
        {"r: &a ~ # none\nz:\n    y: 1\n", "r: &a # none\n    q:\n        cpu: 250m\nz:\n    y: 1\n"},
        {"r:\r\n  q:\r\n    cpu:\r\n", "r:\r\n  q:\r\n    cpu: 250m\r\n"},
        {BYTE_ORDER_MARK "é: ü\r\nr:", BYTE_ORDER_MARK "é: ü\r\nr:\r\n  q:\r\n    cpu: 250m"},
        {"r:\n  s: |+\n    text\n\nz: 1\n", "r:\n  s: |+\n    text\n\n  q:\n    cpu: 250m\nz: 1\n"},
        {"r:\n  s: |\n    text", "r:\n  q:\n    cpu: 250m\n  s: |\n    text"},
        {"", "r:\n  q:\n    cpu: 250m\n"},
        {"{}\n", "r:\n  q:\n    cpu: 250m\n"},
        {"# nothing yet", "# nothing yet\nr:\n  q:\n    cpu: 250m"},
        {"---\n# nothing yet\n", "---\n# nothing yet\nr:\n  q:\n    cpu: 250m\n"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct yaml_editor *editor = open_editor(rows[i].before);
        struct yaml_place place = place_at(editor->source->documents.items[0], "r.q.cpu");
        yaml_edit_set(editor, &place, "250m");
        expect_str(str_of(finish(editor)), rows[i].after);
    }
}

TEST(an_edit_that_would_mean_something_else_is_refused) {
    static const char *const texts[] = {"r: {q: {cpu: \"1\\x30\"}}", "r: {q: {cpu: !!float 1}}", "r: {q}"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        struct yaml_editor *editor = open_editor(texts[i]);
        struct yaml_place place = place_at(editor->source->documents.items[0], "r.q.cpu");
        yaml_edit_set(editor, &place, "250m");
        expect_contains(finish(editor), "line 1: ");
    }
}

TEST(lists_and_embedded_documents_are_edited) {
    struct error err;
    const struct json *element = json_parse(&arena, str_of("{\"name\":\"no\",\"text\":\"a: 1\\nb: 2\"}"), &err);
    static const char *const rows[][2] = {
        {"l:\n- x # last\n", "l:\n- x # last\n- name: \"no\"\n  text: |-\n    a: 1\n    b: 2\n"},
        {"k:\n  - x\nl: []\n", "k:\n  - x\nl:\n  - name: \"no\"\n    text: |-\n      a: 1\n      b: 2\n"},
        {"l: [x]\n", "l: [x, {name: \"no\", text: \"a: 1\\nb: 2\"}]\n"},
        {"l:\n- p: |-\n    x", "l:\n- p: |-\n    x\n- name: \"no\"\n  text: |-\n    a: 1\n    b: 2"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct yaml_editor *editor = open_editor(rows[i][0]);
        struct yaml_place place = place_at(editor->source->documents.items[0], "l");
        yaml_edit_append(editor, &place, element);
        expect_str(str_of(finish(editor)), rows[i][1]);
    }
    struct yaml_editor *editor = open_editor("v: | # text\n  r:\n    cpu: 1\nz: 1\n");
    struct yaml_value *inner =
        yaml_source_embedded(&arena, editor->source, yaml_get(editor->source->documents.items[0], "v"));
    struct yaml_place cpu = place_at(inner, "r.cpu"), memory = place_at(inner, "r.memory");
    assert_int_equal(cpu.value->value.line, 3);
    yaml_edit_set(editor, &cpu, "2");
    yaml_edit_set(editor, &memory, "1Gi");
    expect_str(str_of(finish(editor)), "v: | # text\n  r:\n    cpu: \"2\"\n    memory: 1Gi\nz: 1\n");
}

TEST(a_place_knows_who_shares_it) {
    const struct yaml_value *root =
        open_editor("a: &a {cpu: 1}\nb: *a\nc: &c {cpu: 1, memory: 1}\nd: {<<: *c, cpu: 2}\ne: {{ x }}\n")
            ->source->documents.items[0];
    static const struct {
        const char *keys;
        size_t uses;
    } rows[] = {{"a.cpu", 2}, {"b.new", 2}, {"c.cpu", 1}, {"d.cpu", 1}, {"d.memory", 2}, {"c.new", 2}, {"d.new", 1}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct yaml_place place = place_at(root, rows[i].keys);
        expect_row(rows[i].keys, yaml_place_is_open(&place) && yaml_place_uses(&place) == rows[i].uses);
    }
    for (const char *const *keys = (const char *const[]){"a", "a.cpu.x", "e.cpu", NULL}; *keys; keys++) {
        struct yaml_place place = place_at(root, *keys);
        expect_row(*keys, !yaml_place_is_open(&place));
    }
}

/* Random documents. */

static unsigned seed = 16;
static int roll(int below) { return rand_r(&seed) % below; }
#define ONE_OF(...) ((const char *const[]){__VA_ARGS__}[roll((int)COUNT(((const char *const[]){__VA_ARGS__})))])

/* Two texts are written side by side: the document, and what must be left of it, with the new values in it. */
struct author {
    struct buf text, kept;
    const char *line_end;
    bool is_json;
    int step, anchors;
    size_t added; /* How many letters and digits the editor is to add. */
};

struct scope {
    int column;
    bool is_flow, has_lines, is_first;
};

static const char *const parts[] = {"requests", "limits"}, *const resources[] = {"cpu", "memory"};
static const char *const new_values[2][2] = {{"250m", "300Mi"}, {"1500m", "2Gi"}};

static void say(struct author *author, const char *old, const char *kept) {
    buf_add_text(&author->text, old);
    buf_add_text(&author->kept, kept);
}
static void put(struct author *author, const char *text) { say(author, text, text); }

static void new_line(struct author *author, int column) {
    if (!author->is_json && !roll(5)) put(author, ONE_OF(" # cpu: 1", "  # é {", " #"));
    put(author, author->line_end);
    if (!author->is_json && !roll(8))
        put(author, arena_printf(&arena, "%s%s", ONE_OF("", "# resources: {}"), author->line_end));
    put(author, arena_printf(&arena, "%*s", column, ""));
}

static void put_key(struct author *author, struct scope *scope, const char *key) {
    if (scope->is_flow && !scope->is_first) put(author, scope->has_lines ? "," : ", ");
    if (scope->is_flow ? scope->has_lines : !scope->is_first) new_line(author, scope->column);
    scope->is_first = false;
    const char *quote = author->is_json ? "\"" : ONE_OF("", "", "", "\"", "'");
    put(author, arena_printf(&arena, "%s%s%s:", quote, key, quote));
}

static void put_anchor(struct author *author) {
    if (!author->is_json && !roll(6)) put(author, arena_printf(&arena, " &a%d", author->anchors++));
}

static struct scope open_mapping(struct author *author, const struct scope *parent) {
    struct scope scope = {
        .column = parent->column + author->step, .is_flow = parent->is_flow || !roll(5), .is_first = true};
    scope.has_lines = (!parent->is_flow || parent->has_lines) && roll(2);
    put_anchor(author);
    if (scope.is_flow)
        put(author, " {");
    else
        new_line(author, scope.column);
    return scope;
}

static void close_mapping(struct author *author, const struct scope *scope) {
    if (!scope->is_flow) return;
    if (!author->is_json && !roll(6)) put(author, ",");
    if (scope->has_lines) new_line(author, scope->column);
    put(author, "}");
}

static void put_noise(struct author *author, struct scope *scope, const char *key) {
    put_key(author, scope, key);
    if (author->is_json || roll(2))
        put(author, ONE_OF(" \"日本語 # x\"", " 1.5", " [1, {\"a\": []}]", " null", " {}"));
    else if (scope->is_flow || roll(2))
        put(author, ONE_OF(" plain text", " 'it''s'", " !!str 1"));
    else
        put(author, arena_printf(&arena, " %s%s%*s%s", ONE_OF("|", ">", "|-", "|+"), author->line_end,
                                 scope->column + 2, "", "cpu: 1"));
}

/* Writes a mapping's key and, unless it is to be missing or empty, opens it. */
static bool put_branch(struct author *author, struct scope *parent, const char *key, struct scope *inner) {
    int choice = roll(6);
    if (choice == 0) return author->added += strlen(key), false;
    put_key(author, parent, key);
    if (choice > 1) return *inner = open_mapping(author, parent), true;
    put_anchor(author);
    say(author,
        author->is_json   ? ONE_OF(" {}", " null")
        : parent->is_flow ? ONE_OF(" {}", " ~")
                          : ONE_OF("", " {}", " { }", " null", " ~"),
        "");
    return false;
}

static void put_quantity(struct author *author, struct scope *scope, int part, int r) {
    put_key(author, scope, resources[r]);
    put_anchor(author);
    const char *quote = author->is_json ? "\"" : ONE_OF("", "", "\"", "'");
    put(author, arena_printf(&arena, "%s%s", ONE_OF(" ", "   "), quote));
    say(author, ONE_OF("1", "0.5", "100m", "1e3", "128974848"), new_values[part][r]);
    put(author, quote);
}

static void put_resources(struct author *author, struct scope *container) {
    struct scope block, list;
    bool has_block = put_branch(author, container, "resources", &block);
    for (int i = 0, first = roll(2); i < 2; i++) {
        int part = (first + i) % 2;
        bool has_list = has_block && put_branch(author, &block, parts[part], &list);
        if (!has_block) author->added += strlen(parts[part]);
        for (int r = 0; r < 2; r++) {
            if (has_list && roll(4))
                put_quantity(author, &list, part, r);
            else
                author->added += strlen(resources[r]) + strlen(new_values[part][r]);
        }
        if (has_list && (list.is_first || !roll(4))) put_noise(author, &list, "other");
        if (has_list) close_mapping(author, &list);
    }
    if (has_block && block.is_first) put_noise(author, &block, "claims");
    if (has_block) close_mapping(author, &block);
}

static void put_document(struct author *author) {
    struct scope top = {.is_flow = author->is_json, .has_lines = roll(2), .is_first = true, .column = author->is_json};
    if (author->is_json) put(author, "{");
    if (roll(2)) put_noise(author, &top, "before");
    put_key(author, &top, "containers");
    struct scope container = {.column = roll(3) + 2, .is_first = true};
    if (top.is_flow || !roll(5)) {
        put(author, " [");
        container = open_mapping(author, &(struct scope){.column = 1, .is_flow = true, .has_lines = top.has_lines});
    } else {
        new_line(author, container.column - 2);
        put(author, "- ");
    }
    put_noise(author, &container, "name");
    put_resources(author, &container);
    if (roll(2)) put_noise(author, &container, "command");
    close_mapping(author, &container);
    if (container.is_flow) put(author, "]");
    if (roll(2)) put_noise(author, &top, "after");
    close_mapping(author, &top);
}

/* The kept text must lie in the result in order, and nothing but the new keys and values between its bytes. */
static bool is_kept(const struct author *author, const char *result) {
    const char *kept = buf_text(&author->kept);
    size_t extra = 0;
    for (; *result; result++) {
        if (*result == *kept)
            kept++;
        else if (strchr(LETTERS DIGITS, *result))
            extra++;
        else if (!strchr(" :,{}\"'", *result) && !strchr(author->line_end, *result))
            return false;
    }
    return !*kept && extra == author->added;
}

/* One side of a diff's hunks must stand in that side's text, at the lines that their headers give. */
static bool hunks_fit(struct str hunks, const char *text, char sign) {
    const char *at = text;
    for (struct str line; str_next(&hunks, '\n', &line) && line.len;) {
        if (line.ptr[0] == '@') {
            at = text;
            for (long n = strtol(strchr(line.ptr, sign) + 1, NULL, 10); n > 1; n--) at = strchr(at, '\n') + 1;
        } else if (line.ptr[0] == ' ' || line.ptr[0] == sign) {
            if (strncmp(at, line.ptr + 1, line.len - 1) != 0) return false;
            at += line.len - 1;
            if (*at != (text_starts(hunks.ptr, "\\") ? 0 : '\n')) return false;
            at += *at != 0;
        }
    }
    return true;
}

static const struct json *container_of(const struct yaml_source *source, size_t document) {
    return json_first(json_get(yaml_tree(&arena, source->documents.items[document]), "containers"));
}

TEST(any_style_gets_the_values_and_keeps_its_other_bytes) {
    for (int round = 0; round < 4000; round++) {
        struct author author = {.line_end = ONE_OF("\n", "\n", "\r\n"), .is_json = !roll(5), .step = 1 + roll(4)};
        size_t document = !author.is_json && roll(2);
        if (!roll(5)) put(&author, BYTE_ORDER_MARK);
        if (document) put(&author, arena_printf(&arena, "first: ü%s---%s", author.line_end, author.line_end));
        put_document(&author);
        if (roll(4) || !strchr(buf_text(&author.text), '\n')) put(&author, author.line_end);

        struct yaml_editor *editor = open_editor(buf_text(&author.text));
        const struct yaml_value *container =
            yaml_get(editor->source->documents.items[document], "containers")->members.items->value;
        const struct json *wanted = container_of(editor->source, document);
        for (int i = 0; i < 4; i++) {
            const char *part = parts[i / 2], *resource = resources[i % 2], *value = new_values[i / 2][i % 2];
            struct yaml_place place = place_at(container, arena_printf(&arena, "resources.%s.%s", part, resource));
            yaml_edit_set(editor, &place, value);
            wanted =
                json_merge(&arena, wanted, json_format(&arena, "{'resources':{%s:{%s:%s}}}", part, resource, value));
        }
        const char *result = finish(editor);
        struct error err;
        struct buf hunks = {0};
        diff_add_hunks(&hunks, editor);
        if (!is_kept(&author, result) || !json_equal(container_of(open_editor(result)->source, document), wanted) ||
            (author.is_json && !json_parse(&arena, str_of(strchr(result, '{')), &err)) ||
            !hunks_fit(buf_str(&hunks), buf_text(&author.text), '-') || !hunks_fit(buf_str(&hunks), result, '+'))
            fail_msg("round %d:\n%s\nbecame\n%s\n%s", round, buf_text(&author.text), result, editor->text.ptr);
        buf_release(&hunks);
        buf_release(&author.text);
        buf_release(&author.kept);
        arena_reset(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_written_in_the_style_around_it),
        cmocka_unit_test(an_edit_that_would_mean_something_else_is_refused),
        cmocka_unit_test(lists_and_embedded_documents_are_edited),
        cmocka_unit_test(a_place_knows_who_shares_it),
        cmocka_unit_test(any_style_gets_the_values_and_keeps_its_other_bytes),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failed;
}
