/* A plan as JSON or YAML. It is printed a piece at a time, since its lists are as long as the cluster is large. */
#include <math.h>

#include "cli/plan/changes.h"
#include "cli/plan/formats.h"
#include "json/writer.h"

struct plan_document {
    const struct plan_view *view;
    bool is_yaml, has_members;
    const char *list; /* The key of the list that is being printed. */
    size_t listed;
    struct buf piece, out;
    struct arena arena;
};

static const char *const stage_names[STAGE_COUNT] = {"now", "repacked", "after"};

static const struct json *take_piece(struct plan_document *document, const char *before, const char *after) {
    struct error err;
    arena_reset(&document->arena);
    const char *text = arena_printf(&document->arena, "%s%s%s", before, buf_text(&document->piece), after);
    buf_truncate(&document->piece, 0);
    return json_parse(&document->arena, str_of(text), &err);
}

static void begin_member(struct plan_document *document, const char *key) {
    buf_printf(&document->out, "%s\n    \"%s\": ", document->has_members ? "," : "{", key);
    document->has_members = true;
}

/* The piece holds whole members. */
static void print_members(struct plan_document *document) {
    const struct json *members = take_piece(document, "", "}");
    if (document->is_yaml) {
        json_render_yaml(&document->out, members);
        return;
    }
    JSON_EACH (member, members) {
        begin_member(document, member->key);
        json_render_pretty(&document->out, member, 1);
    }
}

/* The piece holds one item of the list. */
static void print_item(struct plan_document *document) {
    bool is_first = document->listed++ == 0;
    if (document->is_yaml) {
        if (is_first) buf_printf(&document->out, "%s:\n", document->list);
        json_render_yaml(&document->out, take_piece(document, "[", "]"));
    } else {
        if (is_first) begin_member(document, document->list);
        buf_add_text(&document->out, is_first ? "[\n        " : ",\n        ");
        json_render_pretty(&document->out, take_piece(document, "", ""), 2);
    }
    if (document->out.len > 32 * KIB) output_write(&document->out);
}

static void print_list(struct plan_document *document, const char *key, void (*list)(struct plan_document *)) {
    document->list = key;
    document->listed = 0;
    list(document);
    if (document->listed) {
        if (!document->is_yaml) buf_add_text(&document->out, "\n    ]");
        return;
    }
    json_write(&document->piece, "{%s:[]", key);
    print_members(document);
}

static double rounded(double value, double parts) { return round(value * parts) / parts + 0.0; }
static double money(const struct plan_document *document, double amount) {
    return rounded(plan_priced(document->view, amount), 1e2);
}
static double share(double value) { return rounded(value, 1e4); }

static void write_proof(struct buf *out, const char *key, const char *trials, const struct proof *proof) {
    if (!proof->trials)
        json_write(out, "%s:null", key);
    else
        json_write(out, "%s:{%s:%ld,'limitReached':%ld,'memoryAboveRequest':%ld,'cpuAboveRequest':%g}", key, trials,
                   proof->trials, proof->limit_reached, proof->memory_above_request, share(proof_cpu_share(proof)));
}

static void print_summary(struct plan_document *document) {
    const struct savings_estimate *estimate = document->view->estimate;
    const struct savings *savings = document->view->savings;
    const double *cost = estimate->costs.total.monthly;
    struct buf *out = &document->piece;
    json_write(out, "{'nodes':{");
    STAGE_EACH (stage)
        json_write(out, "%s:%g", stage_names[stage],
                   estimate->fleet ? (double)estimate->layouts[stage].nodes.len : NAN);
    json_write(out, "},'monthlyCost':{");
    STAGE_EACH (stage) json_write(out, "%s:%g", stage_names[stage], money(document, cost[stage]));
    json_write(out, "},'monthlySaving':{'repacking':%g,'advice':%g},'prices':%s,'maxUtilization':%g,'by':%s",
               money(document, cost[STAGE_NOW] - cost[STAGE_REPACKED]),
               money(document, cost[STAGE_REPACKED] - cost[STAGE_AFTER]), price_source_name(savings->prices.source),
               savings->max_utilization, document->view->key_name);
    json_write(out, "'historyHours':%g",
               rounded((double)(estimate->history.end - estimate->history.start) / TIME_HOUR, 1));
    write_proof(out, "replay", "containers", &estimate->replay);
    write_proof(out, "replayAtTodaysSizes", "containers", &estimate->replay_today);
    write_proof(out, "backtest", "containerDays", &estimate->backtest);
    json_write_texts(out, "notes", &document->view->notes);
    print_members(document);
}

static void list_groups(struct plan_document *document) {
    const struct savings_estimate *estimate = document->view->estimate;
    for (size_t i = 0; estimate->fleet && i < estimate->fleet->groups.len; i++) {
        const struct group_estimate *group = &estimate->groups[i];
        json_write(&document->piece, "{'name':%s,'hourlyPrice':%g", group->name, rounded(group->hourly, 1e6));
        STAGE_EACH (stage) json_write(&document->piece, "%s:%ld", stage_names[stage], group->nodes[stage]);
        VEC_EACH (advice, &estimate->shapes)
            if (advice->group->index == i)
                json_write(&document->piece, "'cheaperType':{'name':%s,'nodes':%ld,'wasted':%s,'monthlyWorth':%g}",
                           advice->instance_type, advice->nodes, resource_name(advice->wasted),
                           money(document, advice->worth));
        json_write(&document->piece, "}");
        print_item(document);
    }
}

static void print_cost(struct plan_document *document, const struct cost_row *row) {
    json_write(&document->piece, "{'name':%s", row->name);
    STAGE_EACH (stage) json_write(&document->piece, "%s:%g", stage_names[stage], row->monthly[stage]);
    json_write(&document->piece, "'saving':%g}", money(document, row->monthly[STAGE_NOW] - row->monthly[STAGE_AFTER]));
    print_item(document);
}

static void list_costs(struct plan_document *document) {
    const struct savings_estimate *estimate = document->view->estimate;
    if (!estimate->has_prices) return;
    VEC_EACH (row, &estimate->costs.rows) print_cost(document, *row);
    print_cost(document, &estimate->costs.idle);
}

static void write_workload_name(struct buf *out, const struct planned_workload *workload) {
    json_write(out, "{'namespace':%s,'kind':%s,'name':%s", workload->namespace, workload->kind, workload->name);
}

static void list_changes(struct plan_document *document) {
    VEC_EACH (change, &document->view->estimate->changes) {
        if (document->listed == PLAN_CHANGES_SHOWN) break;
        write_workload_name(&document->piece, change->workload);
        json_write(&document->piece, "'change':%s,'description':%s,'monthlyWorth':%g,'command':%s}",
                   plan_change_name(change->kind), plan_change_text(&document->arena, change),
                   money(document, change->worth), plan_change_command(document->view, change));
        print_item(document);
    }
}

static void list_nodes(struct plan_document *document) {
    VEC_EACH (node, &document->view->estimate->layouts[STAGE_AFTER].nodes) {
        json_write(&document->piece, "{'name':%s,'group':%s", node->name, node->source->group->name);
        if (node->is_new) json_write(&document->piece, "'like':%s", node->source->node->meta.name);
        json_write_nonempty(&document->piece, "stays", node->source->kept);
        json_write(&document->piece, "}");
        print_item(document);
    }
}

static void write_amounts(struct buf *out, const int64_t amounts[RESOURCE_COUNT]) {
    RESOURCE_EACH (r)
        if (amounts[r] != AMOUNT_UNSET) json_write(out, "%s:%s", resource_name(r), amount_text(r, amounts[r]).text);
}

static void begin_pod(struct buf *out, const struct fleet_pod *pod, const char *node) {
    json_write(out, "{'namespace':%s,'pod':%s", pod->meta->namespace, pod->meta->name);
    json_write_nonempty(out, "node", node);
    write_amounts(out, pod->advised->requests.of);
}

static void list_pods(struct plan_document *document, bool extra) {
    const struct layout *layout = &document->view->estimate->layouts[STAGE_AFTER];
    VEC_EACH (placed, &layout->pods) {
        const struct layout_node *node = &layout->nodes.items[placed->node];
        if ((placed->pod->is_extra || (placed->pod->is_resident && node->is_new)) != extra) continue;
        begin_pod(&document->piece, placed->pod, node->name);
        json_write_nonempty(&document->piece, "stays",
                            placed->pod->is_resident ? "belongs to its node" : placed->stays);
        if (placed->stays)
            json_write(&document->piece, "'monthlyCost':%g",
                       isnan(node->source->hourly)
                           ? NAN
                           : money(document, cost_of_pod(document->view->call->settings, layout, placed)));
        json_write(&document->piece, "}");
        print_item(document);
    }
}
static void list_placements(struct plan_document *document) { list_pods(document, false); }
static void list_extra_placements(struct plan_document *document) { list_pods(document, true); }

static void list_unplaced(struct plan_document *document) {
    VEC_EACH (unplaced, &document->view->estimate->layouts[STAGE_AFTER].unplaced) {
        begin_pod(&document->piece, unplaced->pod, NULL);
        json_write(&document->piece, "'reason':%s}", unplaced->stays);
        print_item(document);
    }
}

static void write_size(struct buf *out, const char *key, const struct container *container) {
    json_write(out, "%s:{'requests':{", key);
    write_amounts(out, container->requests);
    json_write(out, "},'limits':{");
    write_amounts(out, container->limits);
    json_write(out, "}}");
}

static void write_scaler(struct plan_document *document, const struct planned_workload *workload) {
    static const char *const verdicts[] = {
        [SCALER_UNKNOWN] = "Unknown", [SCALER_MOVES] = "Moves", [SCALER_AT_MIN] = "AtMin", [SCALER_AT_MAX] = "AtMax"};
    const struct scaler *scaler = workload->scaler;
    const struct scaler_finding *finding = &workload->finding;
    struct buf *out = &document->piece;
    json_write(out, "'autoscaler':{'kind':%s,'name':%s,'min':%ld,'max':%ld,'verdict':%s", scaler->kind, scaler->name,
               scaler->min, scaler->max, verdicts[finding->verdict]);
    if (finding->verdict != SCALER_UNKNOWN)
        json_write(out, "'atMin':%g,'atMax':%g", share(finding->at_min), share(finding->at_max));
    if (finding->has_proposal) {
        json_write(out, "'proposal':{'min':%ld,'max':%ld", finding->min, finding->max);
        if (finding->container)
            json_write(out, "'container':%s,'cpu':%s", finding->container,
                       amount_text(RESOURCE_CPU, finding->cpu).text);
        json_write(out, "'monthlyWorth':%g,'command':%s}", money(document, finding->worth),
                   plan_change_command(document->view,
                                       &(struct worthy_change){.kind = CHANGE_REPLICAS, .workload = workload}));
    }
    json_write(out, "}");
}

static void list_workloads(struct plan_document *document) {
    struct buf *out = &document->piece;
    VEC_EACH (workload, &document->view->estimate->workloads) {
        write_workload_name(out, workload);
        json_write(out, "'replicas':{'now':%ld,'mean':%g,'busiest':%ld},'monthlyCost':%g,'monthlyWorth':%g",
                   workload->replicas, rounded(workload->mean_replicas, 1e2), workload->busiest_replicas,
                   money(document, workload->cost), money(document, workload->resize_worth));
        if (workload->scaler) write_scaler(document, workload);
        if (workload->is_idle) json_write(out, "'idle':{'monthlyWorth':%g}", money(document, workload->sleep_worth));
        json_write(out, "'containers':[");
        VEC_EACH (container, &workload->containers) {
            json_write(out, "{'name':%s", container->today->name);
            write_size(out, "now", container->today);
            write_size(out, "after", container->advised);
            write_proof(out, "replay", "containers", &container->replay);
            write_proof(out, "backtest", "containerDays", &container->backtest);
            json_write(out, "}");
        }
        json_write(out, "]}");
        print_item(document);
    }
}

void plan_print_document(const struct plan_view *view) {
    struct plan_document document = {.view = view, .is_yaml = view->call->output == OUTPUT_YAML};
    print_summary(&document);
    print_list(&document, "groups", list_groups);
    print_list(&document, "costs", list_costs);
    print_list(&document, "changes", list_changes);
    print_list(&document, "keptNodes", list_nodes);
    print_list(&document, "placements", list_placements);
    print_list(&document, "extraPlacements", list_extra_placements);
    print_list(&document, "unplaced", list_unplaced);
    print_list(&document, "items", list_workloads);
    if (!document.is_yaml) buf_add_text(&document.out, "\n}\n");
    output_finish(&document.out);
    buf_release(&document.piece);
    arena_release(&document.arena);
}
