#include "cli/plan/changes.h"

#include "base/program.h"

const char *plan_change_name(enum saving_kind kind) {
    static const char *const names[] = {
        [CHANGE_RESIZE] = "resize", [CHANGE_REPLICAS] = "replicas", [CHANGE_SLEEP] = "sleep"};
    return names[kind];
}

static void add_range(struct buf *out, const char *what, const char *from, const char *to) {
    if (text_equal(from, to)) return;
    buf_separate(out, ", ");
    buf_printf(out, "%s %s to %s", what, from, to);
}

const char *plan_change_text(struct arena *arena, const struct worthy_change *change) {
    const struct planned_workload *workload = change->workload;
    const struct scaler_finding *finding = &workload->finding;
    struct buf text = {0};
    if (change->kind == CHANGE_SLEEP) return "stop it, since it is idle";
    if (change->kind == CHANGE_RESIZE) {
        RESOURCE_EACH (r)
            add_range(&text, resource_name(r), amount_rounded_text(r, workload->requests_today[r]).text,
                      amount_rounded_text(r, workload->requests_advised[r]).text);
        return arena_take(arena, &text);
    }
    add_range(&text, "minimum", short_printf("%ld", workload->scaler->min).text,
              short_printf("%ld", finding->min).text);
    add_range(&text, "maximum", short_printf("%ld", workload->scaler->max).text,
              short_printf("%ld", finding->max).text);
    if (finding->container)
        add_range(
            &text, "cpu",
            amount_text(RESOURCE_CPU, containers_find(&workload->today, finding->container)->requests[RESOURCE_CPU])
                .text,
            amount_text(RESOURCE_CPU, finding->cpu).text);
    return arena_take(arena, &text);
}

static const char *replicas_command(const struct plan_view *view, const struct planned_workload *workload,
                                    const char *target, const char *where) {
    const struct scaler *scaler = workload->scaler;
    const struct scaler_finding *finding = &workload->finding;
    bool is_hpa = text_equal(scaler->kind, kube_hpas.kind);
    if (!is_hpa && !text_equal(scaler->kind, "ScalePolicy")) return "";
    struct buf command = {0};
    if (finding->min != scaler->min || finding->max != scaler->max) {
        bool is_min = finding->min != scaler->min;
        buf_printf(&command, "kubectl patch %s/%s%s --type=merge -p '{\"spec\":{\"%sReplicas\":%ld}}'",
                   is_hpa ? "hpa" : "scalepolicy", plan_shell_word(view->arena, scaler->name), where,
                   is_min ? "min" : "max", is_min ? finding->min : finding->max);
    }
    if (finding->container) {
        buf_separate(&command, " && ");
        buf_printf(&command, "kubectl set resources %s%s -c %s --requests=cpu=%s", target, where,
                   plan_shell_word(view->arena, finding->container), amount_text(RESOURCE_CPU, finding->cpu).text);
    }
    return arena_take(view->arena, &command);
}

const char *plan_change_command(const struct plan_view *view, const struct worthy_change *change) {
    struct arena *arena = view->arena;
    const struct planned_workload *workload = change->workload;
    const char *target = plan_shell_word(arena, target_short_name(arena, workload->kind, workload->name));
    const char *where =
        arena_printf(arena, " -n %s%s", plan_shell_word(arena, workload->namespace), view->cluster_flags);
    if (change->kind == CHANGE_REPLICAS) return replicas_command(view, workload, target, where);
    if (change->kind == CHANGE_RESIZE)
        return arena_printf(arena, "%s recommend %s%s%s --apply", program_name(), target, where, view->recommend_flags);
    /* An HPA leaves a workload at zero alone, but any other policy would bring it back. */
    if (!workload->scaler || workload->scaler->hpa)
        return arena_printf(arena, "kubectl scale %s%s --replicas=0", target, where);
    const char *scale = arena_printf(arena, "%s scale %s%s", program_name(), target, where);
    return workload->scaler->can_idle ? arena_printf(arena, "%s --min 0", scale)
                                      : arena_printf(arena, "%s --pause && %s --replicas 0", scale, scale);
}
