/* Reads any text as manifests, markers included, and sets a size beneath some of its values. */
#include "fuzz.h"
#include "vertical/manifests/diff.h"
#include "vertical/manifests/markers.h"
#include "vertical/manifests/read.h"

/* The length of the input chooses the values, so that the fuzzer reaches them all. */
static void edit_some(struct yaml_editor *editor, struct yaml_value *value, size_t *countdown) {
    struct yaml_value *embedded = yaml_source_embedded(editor->arena, editor->source, value);
    if (embedded) edit_some(editor, embedded, countdown);
    struct yaml_path path = {.keys = {"requests", "cpu"}, .len = yaml_is(value, JSON_STRING) ? 0 : 2};
    struct yaml_place place = yaml_place_of(editor->arena, value, &path);
    if ((*countdown)-- % 5 == 0 && !embedded && yaml_place_is_open(&place)) yaml_edit_set(editor, &place, "250m");
    VEC_EACH (member, &value->members)
        if (!member->is_borrowed) edit_some(editor, member->value, countdown);
}

static void edit(struct arena *arena, struct yaml_source *source, struct error *err) {
    struct str input = source->text;
    struct yaml_editor editor = {.arena = arena, .source = source};
    size_t countdown = input.len, done = 0, written = 0;
    VEC_EACH (document, &source->documents) edit_some(&editor, *document, &countdown);
    if (!yaml_edit_finish(&editor, err)) return;
    VEC_EACH (splice, &editor.splices) {
        MUST(done <= splice->start && splice->start <= splice->end && splice->end <= input.len);
        MUST(memcmp(input.ptr + done, editor.text.ptr + written, splice->start - done) == 0);
        written += splice->start - done + strlen(splice->text);
        done = splice->end;
    }
    MUST(editor.text.len - written == input.len - done);
    struct buf hunks = {0};
    diff_add_hunks(&hunks, &editor);
    buf_release(&hunks);
}

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    struct manifest_file file = {.path = "input"};
    if (!yaml_source_parse(arena, (struct str){arena_str(arena, input), input.len}, &file.source, err)) return;
    struct manifests manifests = {0};
    markers_read(&manifests, &file);
    VEC_EACH (workload, &manifests.workloads) MUST(markers_object(arena, *workload, NULL));
    edit(arena, &file.source, err);
    manifests_release(&manifests);
}
