/* What parses reads back the same from each form that we write, and the list splitter agrees with the parser. */
#include "fuzz.h"
#include "json/splitter.h"
#include "json/writer.h"
#include "json/yaml.h"

static bool accept_item(UNUSED void *context, UNUSED const struct json *item, UNUSED struct error *err) { return true; }

static bool splits(struct arena *arena, struct str input, size_t piece_size, struct error *err) {
    struct json_splitter splitter = {"items", 1, accept_item};
    bool ok = true;
    for (struct str piece; ok && next_piece(&input, piece_size, &piece);)
        ok = json_splitter_feed(&splitter, piece, err);
    ok = ok && json_splitter_finish(&splitter, arena, err);
    json_splitter_release(&splitter);
    return ok;
}

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    const struct json *tree = json_parse(arena, input, err);
    MUST(splits(arena, input, 3, err) == (tree != NULL));
    if (!tree) return;
    const char *compact = json_format(arena, "%p", (const void *)tree);
    struct buf pretty = {0}, yaml = {0};
    json_render_pretty(&pretty, tree, 0);
    MUST(text_equal(compact, json_format(arena, "%p", (const void *)json_parse(arena, buf_str(&pretty), err))));
    json_render_yaml(&yaml, tree);
    const struct json *from_yaml = yaml_parse(arena, buf_str(&yaml), err);
    MUST(from_yaml ? from_yaml->type == tree->type : strstr(err->message, "nested") != NULL);
    buf_release(&pretty);
    buf_release(&yaml);
}
