/* The items of `recommend -o json`. */
#include "cli/recommend/recommend.h"
#include "json/writer.h"

static int compare_studied(const void *left, const void *right) {
    return strcmp((*(const struct studied_container *const *)left)->name,
                  (*(const struct studied_container *const *)right)->name);
}

static void write_amounts(struct buf *out, const char *key, const int64_t amounts[RESOURCE_COUNT]) {
    json_write(out, "%s:{", key);
    RESOURCE_EACH (r)
        if (amounts[r] != AMOUNT_UNSET) json_write(out, "%s:%s", resource_name(r), amount_text(r, amounts[r]).text);
    json_write(out, "}");
}

static void write_proposal(struct buf *out, const struct template_plan *plan, const char *name) {
    const struct container *after = plan ? containers_find(&plan->change.after, name) : NULL;
    if (!after) return;
    json_write(out, "'proposed':{");
    write_amounts(out, "requests", after->requests);
    write_amounts(out, "limits", after->limits);
    json_write(out, "'boundBy':{");
    RESOURCE_EACH (r)
        json_write_nonempty(out, resource_name(r), bound_name(plan->bounds[after - plan->change.after.items][r]));
    json_write(out, "}}");
}

void recommend_write_item(const struct study *study, const struct subject *subject, struct buf *out) {
    struct arena arena = {0};
    text_list missing = {0};
    json_write(out, "{'namespace':%s,'kind':%s,'name':%s,'source':%s", subject->namespace, subject->kind, subject->name,
               source_name(subject->source));
    if (subject->workload) json_write(out, "'replicas':%ld", subject_replicas(subject));
    json_write(out, "'containerRecommendations':[");
    VEC(const struct studied_container *) sorted = {0};
    VEC_EACH (studied, &subject->containers) {
        if (!studied->has_result && !studied->policy->off) *VEC_PUSH(&arena, &missing) = studied->name;
        if (studied->has_result) *VEC_PUSH(&arena, &sorted) = studied;
    }
    VEC_SORT(&sorted, compare_studied);
    VEC_EACH (each, &sorted) {
        const struct studied_container *studied = *each;
        text_list notes = recommend_notes(&arena, study, studied);
        json_write(out, "{");
        recommendation_write_members(out, &studied->result);
        write_amounts(out, "requests", studied->requests);
        json_write(out, "'samples':%ld,'historySeconds':%ld,'thin':%c", studied_samples(studied),
                   studied_history(studied) / TIME_SECOND, studied->thin);
        json_write_texts(out, "notes", &notes);
        write_proposal(out, subject->plan, studied->name);
        json_write(out, "}");
    }
    json_write(out, "]");
    if (missing.len) json_write_texts(out, "containersWithoutData", &missing);
    if (subject->advice.len) json_write_texts(out, "advice", &subject->advice);
    json_write(out, "}");
    arena_release(&arena);
}
