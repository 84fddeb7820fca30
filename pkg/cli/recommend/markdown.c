#include "cli/recommend/markdown.h"

#include "base/timestamp.h"

enum { MAX_TABLE_BYTES = 44000, MAX_LIST_BYTES = 5000 };

static struct short_text amount_or_none(enum resource r, int64_t amount) {
    return amount == AMOUNT_UNSET ? short_printf("none") : amount_text(r, amount);
}

static void add_cell(struct buf *out, const char *text) {
    buf_add_text(out, "| ");
    buf_add_markdown(out, str_of(text));
    buf_add_char(out, ' ');
}

static const char *reason_of(struct arena *arena, const struct report *report, const struct file_change *row) {
    const struct size_edit *edit = row->edit;
    enum resource r = edit->resource;
    text_list parts = {0};
    if (row->container && row->container->advice.has_target) {
        const struct advice *advice = &row->container->advice;
        const char *history = arena_text(arena, age_text(extent_length(history_extent(advice->history))).text);
        *VEC_PUSH(arena, &parts) = advice->evidence.peak[r] > 0
                                       ? arena_printf(arena, "usage peaked at %s in %s of history",
                                                      recommend_amount(r, advice->evidence.peak[r]).text, history)
                                       : arena_printf(arena, "usage in %s of history", history);
        text_list notes = recommend_notes(arena, report, edit->workload->report, row->container);
        const char *other = resource_name(r == RESOURCE_CPU ? RESOURCE_MEMORY : RESOURCE_CPU);
        VEC_EACH (note, &notes)
            if (!strstr(*note, other)) *VEC_PUSH(arena, &parts) = *note;
    }
    if (bound_holds_back(row->bound))
        *VEC_PUSH(arena, &parts) = arena_printf(arena, "bound by: %s", bound_phrase(row->bound));
    if (edit->note) *VEC_PUSH(arena, &parts) = edit->note;
    return text_list_join(arena, &parts, "; ");
}

/* Of all the workload's pods; negative if they ask for more. */
static int64_t saving_of(const struct size_edit *edit) {
    double pods = edit->workload->report ? edit->workload->report->mean_pods : 1;
    double saving = pods * (double)(MAX(edit->before[PART_REQUEST], 0) - MAX(edit->after[PART_REQUEST], 0));
    return (int64_t)MAX(MIN(saving, (double)POD_RESOURCES_MAX), -(double)POD_RESOURCES_MAX);
}

static void add_row(struct buf *out, struct arena *arena, const struct report *report, const struct file_change *row) {
    const struct size_edit *edit = row->edit;
    enum resource r = edit->resource;
    add_cell(out, arena_printf(arena, "%s/%s", edit->workload->namespace, row->workload));
    add_cell(out, edit->container);
    add_cell(out, resource_name(r));
    PART_EACH (part) {
        buf_printf(out, "| %s ", amount_or_none(r, edit->before[part]).text);
        if (edit->after[part] != edit->before[part])
            buf_printf(out, "→ **%s** ", amount_or_none(r, edit->after[part]).text);
    }
    int64_t saving = saving_of(edit);
    buf_printf(out, "| %s %s ", saving < 0 ? "adds" : "frees", recommend_amount(r, llabs(saving)).text);
    add_cell(out, reason_of(arena, report, row));
    add_cell(out, edit->position);
    buf_add_text(out, "|\n");
}

static void add_list(struct buf *out, const char *title, const text_list *items) {
    if (items->len) buf_printf(out, "\n### %s\n\n", title);
    size_t shown = 0;
    for (size_t start = out->len; shown < items->len && out->len - start < MAX_LIST_BYTES; shown++) {
        buf_add_text(out, "- ");
        buf_add_markdown(out, str_of(items->items[shown]));
        buf_add_char(out, '\n');
    }
    if (shown < items->len) buf_printf(out, "- and %zu more\n", items->len - shown);
}

static bool is_made(const struct file_change *row) { return size_edit_changes(row->edit) && !row->edit->problem; }

static void add_changes(struct buf *out, struct arena *arena, const struct report *report,
                        const struct file_changes *changes) {
    int64_t savings[RESOURCE_COUNT] = {0};
    size_t count = 0, shown = 0;
    VEC_EACH (row, &changes->rows) {
        count += is_made(row);
        if (is_made(row))
            savings[row->edit->resource] =
                MAX(MIN(savings[row->edit->resource] + saving_of(row->edit), POD_RESOURCES_MAX), -POD_RESOURCES_MAX);
    }
    if (!count) {
        buf_add_text(out, "Nothing changes.\n");
        return;
    }
    buf_add_text(out, "Over all pods, this change");
    RESOURCE_EACH (r)
        buf_printf(out, " %s %s of %s", savings[r] < 0 ? "adds" : "frees", recommend_amount(r, llabs(savings[r])).text,
                   r == RESOURCE_CPU ? "CPU and" : "memory.");
    buf_add_text(
        out,
        "\n\n| Workload | Container | Resource | Request | Limit | Saving | Reason | File |\n|---|---|---|--:|--:|--:|---|---|\n");
    VEC_EACH (row, &changes->rows) {
        if (!is_made(row) || out->len >= MAX_TABLE_BYTES) continue;
        add_row(out, arena, report, row);
        shown++;
    }
    if (shown < count) buf_printf(out, "\nThe diff has %zu more changes.\n", count - shown);
}

void recommend_write_markdown(const struct report *report, const struct file_changes *changes, struct buf *out) {
    struct arena arena = {0};
    text_list held = {0}, notes = {0}, sources = {0};
    VEC_EACH (row, &changes->rows)
        if (!size_edit_changes(row->edit))
            *VEC_PUSH(&arena, &held) =
                arena_printf(&arena, "%s, container %s, %s: %s", row->workload, row->edit->container,
                             resource_name(row->edit->resource), bound_phrase(row->bound));
    VEC_EACH (note, &changes->notes) *VEC_PUSH(&arena, &notes) = *note;
    bool is_used[USAGE_SOURCE_COUNT] = {0};
    VEC_EACH (workload, &report->workloads) {
        const char *name = recommend_workload_name(&arena, *workload);
        VEC_EACH (remark, &(*workload)->remarks)
            *VEC_PUSH(&arena, &notes) = arena_printf(&arena, "%s: %s", name, *remark);
        if ((*workload)->usage.source)
            is_used[(*workload)->usage.source - usage_sources] = true;
        else
            *VEC_PUSH(&arena, &held) = arena_printf(&arena, "%s: no history", name);
    }
    /* A pull request may be public, so the source is named by its kind and not by its address. */
    for (size_t i = 0; i < USAGE_SOURCE_COUNT; i++)
        if (is_used[i]) *VEC_PUSH(&arena, &sources) = usage_sources[i].name;

    buf_add_text(out, "## Set requests from usage\n\n");
    add_changes(out, &arena, report, changes);
    add_list(out, "Left for you to change", &changes->problems);
    add_list(out, "Held back", &held);
    add_list(out, "Notes", &notes);
    buf_printf(out, "\nFrom `kubectl autoscale recommend`. Strategy: %s. Source of usage: %s.\n",
               report->query.settings->strategy, text_or(text_list_join(&arena, &sources, ", "), "none"));
    arena_release(&arena);
}
