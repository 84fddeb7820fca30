#include "cli/recommend/phrases.h"

#include <stdio.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "cli/targets.h"
#include "vertical/change/proposal.h"

const char *recommend_workload_name(struct arena *arena, const struct workload_report *workload) {
    return *workload->usage.kind ? target_short_name(arena, workload->usage.kind, workload->usage.name)
                                 : workload->usage.name;
}

struct short_text recommend_amount(enum resource r, int64_t amount) {
    return amount == AMOUNT_UNSET ? short_printf("%s", "") : amount_rounded_text(r, amount);
}

bool recommend_spans_namespaces(const struct invocation *call, const struct report *report) {
    bool spans = call->shared.all_namespaces;
    VEC_EACH (workload, &report->workloads)
        spans |= !text_equal((*workload)->usage.namespace, report->workloads.items[0]->usage.namespace);
    return spans;
}

static void add_note(struct arena *arena, text_list *notes, const char *note) { *VEC_PUSH(arena, notes) = note; }

static const char *why_no_figure(struct arena *arena, const struct workload_report *workload,
                                 const struct container_report *container, enum resource r) {
    if (container->advice.policy->uncontrolled[r]) return arena_printf(arena, "%s off in its VPA", resource_name(r));
    if (r == RESOURCE_CPU && workload->usage.source == &usage_sources[USAGE_PROMETHEUS])
        return "no cpu figure: no run lasted for two scrapes, or the metric is missing";
    return arena_printf(arena, "no %s figure: the source has no samples", resource_name(r));
}

/* NULL for the bounds that the advice has a note on already. */
static const char *bound_cause(const struct container_report *container, enum resource r) {
    enum bound bound = container->bounds[r];
    if (!bound_holds_back(bound) || bound == container->advice.held_by[r]) return NULL;
    switch (bound) {
    case BOUND_HPA:
    case BOUND_THIN:
    case BOUND_OOM:
    case BOUND_LEAK:
    case BOUND_POLICY: return NULL;
    case BOUND_NODE: return "to fit a node";
    case BOUND_QUOTA: return "by the quota";
    case BOUND_RANGE_MIN:
    case BOUND_RANGE_MAX:
    case BOUND_RANGE_RATIO: return "by the LimitRange";
    case BOUND_PEAK: return "to keep its limit above the peak";
    case BOUND_THROTTLED: return "since it is at its limit";
    case BOUND_HEAP: return "by its heap size";
    case BOUND_LIMIT: return "by its limit";
    case BOUND_QOS: return "to keep its QoS class";
    case BOUND_POD_LEVEL: return "by the pod's own resources";
    case BOUND_UNDONE: return "since less failed before";
    default: return bound_phrase(bound);
    }
}

static void add_proposal_notes(struct arena *arena, text_list *notes, const struct workload_report *workload,
                               const struct container_report *container) {
    const struct proposal *proposal = workload->proposal;
    const struct container *after = proposal ? containers_find(&proposal->change.after, container->name) : NULL;
    if (!after) return;
    RESOURCE_EACH (r) {
        const char *cause = bound_cause(container, r);
        if (cause)
            add_note(arena, notes,
                     arena_printf(arena, "%s held at %s %s", resource_name(r),
                                  text_or(recommend_amount(r, after->requests[r]).text, "none"), cause));
    }
    if (proposal->outage && (container->growth[RESOURCE_CPU] || container->growth[RESOURCE_MEMORY]))
        add_note(arena, notes, "a change means an outage");
}

text_list recommend_notes(struct arena *arena, const struct report *report, const struct workload_report *workload,
                          const struct container_report *container) {
    static const char *const limits[] = {[LIMITED_BY_FLOOR] = "at the floor",
                                         [LIMITED_BY_MIN_ALLOWED] = "raised to minAllowed",
                                         [LIMITED_BY_MAX_ALLOWED] = "capped at maxAllowed"};
    text_list notes = {0};
    if (!container->advice.has_target)
        add_note(arena, &notes, container->advice.policy->off ? "off in its VPA" : "no data");
    if (container->advice.has_target && workload->usage.source)
        RESOURCE_EACH (r)
            if (container->advice.recommendation.amounts[ESTIMATE_TARGET][r] == AMOUNT_UNSET)
                add_note(arena, &notes, why_no_figure(arena, workload, container, r));
    if (container->advice.thin) add_note(arena, &notes, "thin");
    if (container->advice.worst_kill.time)
        add_note(arena, &notes,
                 arena_printf(arena, "OOM-killed %s ago",
                              age_text(report->query.now - container->advice.worst_kill.time).text));
    if (container->advice.raised_by_oom && container->advice.has_target)
        add_note(arena, &notes, "memory raised to clear the kill");
    if (container->advice.evidence.leaking) add_note(arena, &notes, "memory climbs steadily: likely a leak");
    if (container->advice.evidence.throttled || container->advice.held_by[RESOURCE_CPU] == BOUND_THROTTLED)
        add_note(arena, &notes, "cpu throttled at its limit");
    if (container->advice.held_by[RESOURCE_MEMORY] == BOUND_HEAP)
        add_note(arena, &notes, "memory held above its heap size");
    if (!text_equal(container->advice.strategy->name, report->query.settings->strategy))
        add_note(arena, &notes,
                 arena_printf(arena, "its VPA chooses the strategy %s", container->advice.strategy->name));
    RESOURCE_EACH (r) {
        if (container->advice.held_by[r] == BOUND_PEAK)
            add_note(arena, &notes, arena_printf(arena, "%s held to keep its limit above the peak", resource_name(r)));
        if (container->advice.recommendation.limited_by[r])
            add_note(
                arena, &notes,
                arena_printf(arena, "%s %s", resource_name(r), limits[container->advice.recommendation.limited_by[r]]));
        if (container->held_by_hpa[r]) add_note(arena, &notes, arena_printf(arena, "HPA on %s", resource_name(r)));
    }
    add_proposal_notes(arena, &notes, workload, container);
    if (container->is_injected) add_note(arena, &notes, "not in the template");
    if (container->pods_differ) add_note(arena, &notes, "some pods request otherwise");
    return notes;
}

void recommend_tell(const struct invocation *call, const char *line) {
    if (!output_is_for_people(call->output)) {
        log_info("%s", line);
        return;
    }
    printf("%s\n", line);
    fflush(stdout);
}

void recommend_print_sources(const struct report *report) {
    int64_t by_source[USAGE_SOURCE_COUNT] = {0}, without = 0, thin = 0;
    VEC_EACH (workload, &report->workloads) {
        const struct usage_source *source = (*workload)->usage.source;
        *(source ? &by_source[source - usage_sources] : &without) += 1;
        VEC_EACH (container, &(*workload)->containers) thin += container->advice.thin;
    }
    for (size_t i = 0; i < USAGE_SOURCE_COUNT; i++)
        if (by_source[i])
            log_info("Usage of %ld workload%s is from %s.", by_source[i], plural(by_source[i]), report->origins[i]);
    if (without) log_warning("no usage was found for %ld workload%s", without, plural(without));
    if (thin)
        log_warning("%ld container%s thin history, which can miss the daily peak; take the figures as a first guess%s",
                    thin, thin == 1 ? " has" : "s have", by_source[USAGE_METRICS_API] ? ", or give --prometheus" : "");
}
