#include "vertical/manifests/diff.h"

#include "base/path.h"
#include "base/utf8.h"

enum { CONTEXT_LINES = 3 };

/* Whole lines of the old text, and those that take their place in the new one. */
struct change {
    size_t old_start, old_end, new_start, new_end;
};
typedef VEC(struct change) change_list;

static size_t line_start(struct str text, size_t at) {
    while (at && text.ptr[at - 1] != '\n') at--;
    return at;
}

static size_t next_line(struct str text, size_t at) {
    const char *end = memchr(text.ptr + at, '\n', text.len - at);
    return end ? (size_t)(end - text.ptr) + 1 : text.len;
}

static struct str between(struct str text, size_t start, size_t end) {
    return (struct str){text.ptr + start, end - start};
}

/* A line that only had others added after it is context, and no change. */
static void trim(struct change *change, struct str old, struct str new) {
    while (change->old_start < change->old_end && change->new_start < change->new_end) {
        size_t old_next = next_line(old, change->old_start), new_next = next_line(new, change->new_start);
        if (!str_equal(between(old, change->old_start, old_next), between(new, change->new_start, new_next))) break;
        change->old_start = old_next;
        change->new_start = new_next;
    }
    while (change->old_start < change->old_end && change->new_start < change->new_end) {
        size_t old_last = line_start(old, change->old_end - 1), new_last = line_start(new, change->new_end - 1);
        if (!str_equal(between(old, old_last, change->old_end), between(new, new_last, change->new_end))) break;
        change->old_end = old_last;
        change->new_end = new_last;
    }
}

/* The editor knows what it changed, so no lines need be matched. */
static change_list changes_of(const struct yaml_editor *editor) {
    struct str old = editor->source->text;
    change_list changes = {0};
    size_t added = 0, removed = 0;
    VEC_EACH (splice, &editor->splices) {
        struct change *last = changes.len ? &changes.items[changes.len - 1] : NULL;
        size_t start = line_start(old, splice->start);
        if (!last || start > last->old_end) {
            last = VEC_PUSH(editor->arena, &changes);
            *last = (struct change){.old_start = start, .new_start = start + added - removed};
        }
        added += strlen(splice->text);
        removed += splice->end - splice->start;
        last->old_end = next_line(old, splice->end);
        last->new_end = last->old_end + added - removed;
    }
    VEC_EACH (change, &changes) trim(change, old, editor->text);
    return changes;
}

static size_t add_lines(struct buf *out, char sign, struct str lines) {
    size_t count = 0;
    for (size_t at = 0, next; at < lines.len; at = next, count++) {
        next = next_line(lines, at);
        if (!out) continue;
        buf_add_char(out, sign);
        buf_add_str(out, between(lines, at, next));
        if (lines.ptr[next - 1] != '\n') buf_add_text(out, "\n\\ No newline at end of file\n");
    }
    return count;
}

static size_t lines_after(struct str text, size_t at, int count) {
    while (count--) at = next_line(text, at);
    return at;
}

void diff_add_hunks(struct buf *out, const struct yaml_editor *editor) {
    struct str old = editor->source->text;
    change_list changes = changes_of(editor);
    struct buf body = {0};
    size_t at = 0, old_line = 0, new_line = 0;
    for (size_t i = 0; i < changes.len;) {
        size_t start = changes.items[i].old_start, old_count = 0, new_count = 0, same;
        for (int line = 0; line < CONTEXT_LINES && start > at; line++) start = line_start(old, start - 1);
        same = add_lines(NULL, ' ', between(old, at, start));
        old_line += same, new_line += same, at = start, same = 0;
        do {
            const struct change *change = &changes.items[i++];
            same += add_lines(&body, ' ', between(old, at, change->old_start));
            old_count += add_lines(&body, '-', between(old, change->old_start, change->old_end));
            new_count += add_lines(&body, '+', between(editor->text, change->new_start, change->new_end));
            at = change->old_end;
        } while (i < changes.len && changes.items[i].old_start <= lines_after(old, at, 2 * CONTEXT_LINES));
        same += add_lines(&body, ' ', between(old, at, lines_after(old, at, CONTEXT_LINES)));
        at = lines_after(old, at, CONTEXT_LINES);
        old_count += same, new_count += same;
        buf_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", old_line + (old_count > 0), old_count, new_line + (new_count > 0),
                   new_count);
        buf_add_str(out, buf_str(&body));
        buf_truncate(&body, 0);
        old_line += old_count, new_line += new_count;
    }
    buf_release(&body);
}

static const char *quoted_name(struct arena *arena, const char *side, const char *path) {
    const char *name = arena_printf(arena, "%s/%s", side, path);
    struct buf quoted = {0};
    buf_add_quoted(&quoted, str_of(name));
    bool is_plain = quoted.len == strlen(name) + 2 && !strchr(name, ' ');
    const char *text = arena_take(arena, &quoted);
    return is_plain ? name : text;
}

void drafts_diff(const struct drafts *drafts, struct buf *out) {
    struct arena *arena = drafts->arena;
    const char *here = text_or(path_real(arena, "."), "/"), *folder = "", *repository = NULL;
    VEC_EACH (draft, &drafts->list) {
        const char *real_path = (*draft)->file->real_path, *own_folder = path_folder(arena, real_path);
        if (!text_equal(folder, own_folder)) repository = path_git_root(arena, folder = own_folder);
        const char *path = text_or(path_beneath(repository ? repository : here, real_path), real_path + 1);
        const char *old_name = quoted_name(arena, "a", path), *new_name = quoted_name(arena, "b", path);
        buf_printf(out, "diff --git %s %s\n--- %s\n+++ %s\n", old_name, new_name, old_name, new_name);
        diff_add_hunks(out, &(*draft)->editor);
    }
}
