#include "cli/recommend/json.h"

#include "vertical/change/proposal.h"
#include "json/writer.h"

static int compare_containers(const void *left, const void *right) {
    return strcmp((*(const struct container_report *const *)left)->name,
                  (*(const struct container_report *const *)right)->name);
}

static void write_amounts(struct buf *out, const char *key, const int64_t amounts[RESOURCE_COUNT]) {
    json_write(out, "%s:{", key);
    RESOURCE_EACH (r)
        if (amounts[r] != AMOUNT_UNSET) json_write(out, "%s:%s", resource_name(r), amount_text(r, amounts[r]).text);
    json_write(out, "}");
}

static void write_proposal(struct buf *out, const struct proposal *proposal, const char *name) {
    const struct container *after = proposal ? containers_find(&proposal->change.after, name) : NULL;
    if (!after) return;
    json_write(out, "'proposed':{");
    write_amounts(out, "requests", after->requests);
    write_amounts(out, "limits", after->limits);
    json_write(out, "'boundBy':{");
    RESOURCE_EACH (r)
        json_write_nonempty(out, resource_name(r),
                            bound_name(proposal->bounds[after - proposal->change.after.items][r]));
    json_write(out, "}}");
}

void recommend_write_item(const struct report *report, const struct workload_report *workload, struct buf *out) {
    struct arena arena = {0};
    text_list missing = {0};
    json_write(out, "{'namespace':%s,'kind':%s,'name':%s,'source':%s", workload->usage.namespace, workload->usage.kind,
               workload->usage.name, workload->usage.source ? workload->usage.source->name : "none");
    if (workload->usage.workload) json_write(out, "'replicas':%ld", report_replicas(workload));
    json_write(out, "'containerRecommendations':[");
    VEC(const struct container_report *) sorted = {0};
    VEC_EACH (container, &workload->containers) {
        if (!container->advice.has_target && !container->advice.policy->off)
            *VEC_PUSH(&arena, &missing) = container->name;
        if (container->advice.has_target) *VEC_PUSH(&arena, &sorted) = container;
    }
    VEC_SORT(&sorted, compare_containers);
    VEC_EACH (each, &sorted) {
        const struct container_report *container = *each;
        text_list notes = recommend_notes(&arena, report, workload, container);
        json_write(out, "{");
        recommendation_write_members(out, &container->advice.recommendation);
        write_amounts(out, "requests", container->requests);
        json_write(out, "'samples':%ld,'historySeconds':%ld,'thin':%c",
                   history_extent(container->advice.history)->samples,
                   extent_length(history_extent(container->advice.history)) / TIME_SECOND, (int)container->advice.thin);
        json_write_texts(out, "notes", &notes);
        write_proposal(out, workload->proposal, container->name);
        json_write(out, "}");
    }
    json_write(out, "]");
    if (missing.len) json_write_texts(out, "containersWithoutData", &missing);
    if (workload->remarks.len) json_write_texts(out, "advice", &workload->remarks);
    json_write(out, "}");
    arena_release(&arena);
}
