#include "cli/status/nodes_print.h"

#include "base/log.h"
#include "cli/table.h"
#include "json/writer.h"

/* Nodes that Cluster API does not manage, by the pool that their labels name. */
struct labelled_group {
    const char *name;
    int64_t size, ready;
};
#define LABELLED_NOTE "not in Cluster API, so it is not scaled"

struct nodes_printer {
    struct invocation *call;
    const struct nodes_report *report;
    struct arena arena;
    struct buf out;
    VEC(struct labelled_group) labelled;
};

static bool is_wanted(const struct nodes_report *report, const struct node_plan *node) {
    return text_equal(text_or(report->wanted_name, node->node->meta.name), node->node->meta.name) &&
           selector_matches(&report->wanted_nodes, &node->node->meta.labels);
}

static const char *group_name(const struct group_plan *group) { return group ? group->group->name : NULL; }

static const char *group_of_node(struct arena *arena, const struct node_plan *node) {
    return node->group ? node->group->group->name : node_group_name(arena, &node->node->meta.labels);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct labelled_group *)left)->name, ((const struct labelled_group *)right)->name);
}

static void find_labelled_groups(struct nodes_printer *printer) {
    struct id_map numbers = {0}; /* of the groups, from 1 */
    VEC_EACH (node, &printer->report->plan->nodes) {
        if (node->group) continue;
        const char *name = group_of_node(&printer->arena, node);
        struct id_slot *number = id_map_at(&printer->arena, &numbers, id_of_name("", name));
        if (!number->count) {
            VEC_PUSH(&printer->arena, &printer->labelled)->name = name;
            number->count = (int64_t)printer->labelled.len;
        }
        printer->labelled.items[number->count - 1].size++;
        printer->labelled.items[number->count - 1].ready += node->node->ready;
    }
    VEC_SORT(&printer->labelled, compare_names);
}

static const char *group_note(struct arena *arena, const struct group_plan *plan) {
    const struct node_group *group = plan->group;
    if (group->skipped) return arena_printf(arena, "skipped: %s", group->skipped);
    if (plan->increase)
        return arena_printf(arena, "grows to %ld %s", group->size + plan->increase, plan->increase_reason);
    if (plan->cannot_grow) return plan->cannot_grow;
    if (plan->unfulfilled)
        return arena_printf(arena, "%ld machine%s did not become a node", plan->unfulfilled, plural(plan->unfulfilled));
    if (group->size < group->min) return "below its minimum; enforce-node-group-min-size would raise it";
    if (group->size > group->max) return "above its maximum; it shrinks only as nodes become unneeded";
    if (plan->node_cost.unpriced > 0) return "its instance type has no price, so the price expander takes it last";
    return group->size == group->max ? "at its maximum" : "";
}

static struct table begin_table(struct nodes_printer *printer, const struct column *columns, size_t count) {
    if (printer->out.len) buf_add_char(&printer->out, '\n');
    return (struct table){.columns = columns,
                          .column_count = count,
                          .format = printer->call->output,
                          .no_headers = printer->call->shared.no_headers};
}

static void print_groups(struct nodes_printer *printer) {
    static const struct column columns[] = {{.title = "GROUP"},
                                            {.title = "SIZE", .right = true},
                                            {.title = "MIN", .right = true},
                                            {.title = "MAX", .right = true},
                                            {.title = "READY", .right = true},
                                            {.title = "UPCOMING", .right = true},
                                            {.title = "BOUNDS-FROM"},
                                            {.title = "OBJECT", .wide_only = true},
                                            {.title = "NOTE"}};
    struct table table = begin_table(printer, columns, COUNT(columns));
    VEC_EACH (plan, &printer->report->plan->groups) {
        const struct node_group *group = plan->group;
        const int64_t counts[] = {group->size, group->min, group->max, plan->ready, plan->upcoming};
        table_add(&table, group->name);
        for (size_t i = 0; i < COUNT(counts); i++)
            table_printf(&table, "%s", i && group->skipped ? "" : short_printf("%ld", counts[i]).text);
        table_add(&table, group->bounds_source);
        table_add(&table, group->id);
        table_add_coloured(&table, plan->cannot_grow ? COLOUR_YELLOW : COLOUR_NONE, group_note(&printer->arena, plan));
    }
    VEC_EACH (group, &printer->labelled) {
        const char *size = arena_printf(&printer->arena, "%ld", group->size),
                   *ready = arena_printf(&printer->arena, "%ld", group->ready);
        const char *cells[COUNT(columns)] = {group->name, size, "", "", ready, "", "", "", LABELLED_NOTE};
        for (size_t i = 0; i < COUNT(cells); i++) table_add(&table, cells[i]);
    }
    table_render(&table, &printer->out);
}

static bool share_a_row(const struct pod_plan *a, const struct pod_plan *b) {
    const char *owner = a->pod->meta->owner.uid;
    return *owner && text_equal(owner, b->pod->meta->owner.uid) && text_equal(a->reason, b->reason);
}

static void print_pods(struct nodes_printer *printer) {
    static const struct column columns[] = {
        {.title = "PENDING-POD"}, {.title = "PODS", .right = true}, {.title = "STATE"}, {.title = "REASON"}};
    struct table table = begin_table(printer, columns, COUNT(columns));
    const struct pod_plan *pod = printer->report->plan->pods.items, *end = pod + printer->report->plan->pods.len;
    for (size_t alike; pod < end; pod += alike) {
        for (alike = 1; printer->call->output != OUTPUT_WIDE && pod + alike < end && share_a_row(pod, pod + alike);)
            alike++;
        table_add(&table, pod->pod->meta->key);
        table_printf(&table, "%zu", alike);
        table_add_coloured(&table, pod->outcome == PENDING_STUCK ? COLOUR_RED : COLOUR_NONE,
                           pending_outcome_name(pod->outcome));
        table_add(&table, pod->reason);
    }
    table_render(&table, &printer->out);
}

static void print_nodes(struct nodes_printer *printer) {
    static const struct column columns[] = {{.title = "NODE"},
                                            {.title = "GROUP"},
                                            {.title = "CPU", .right = true},
                                            {.title = "MEMORY", .right = true},
                                            {.title = "PODS", .right = true},
                                            {.title = "MACHINE", .wide_only = true},
                                            {.title = "STATE"},
                                            {.title = "REASON"}};
    static const enum colour colours[NODE_OUTCOME_COUNT] = {[NODE_HELD] = COLOUR_YELLOW,
                                                            [NODE_UNNEEDED] = COLOUR_CYAN,
                                                            [NODE_REMOVE] = COLOUR_CYAN,
                                                            [NODE_LEAVING] = COLOUR_DIM};
    struct table table = begin_table(printer, columns, COUNT(columns));
    VEC_EACH (node, &printer->report->plan->nodes) {
        if (!is_wanted(printer->report, node)) continue;
        table_add(&table, node->node->meta.name);
        table_add(&table, group_of_node(&printer->arena, node));
        RESOURCE_EACH (r) {
            int64_t allocatable = node->node->allocatable.of[r];
            table_add(&table,
                      allocatable
                          ? short_printf("%.0f%%", (double)node->requested.of[r] * PERCENT / (double)allocatable).text
                          : "");
        }
        table_printf(&table, "%zu", node->pods.len);
        table_add(&table, node->machine ? node->machine->name : "");
        table_add_coloured(&table, colours[node->outcome], node_outcome_name(node->outcome));
        table_add(&table, node->reason);
    }
    table_render(&table, &printer->out);
}

static void write_groups(struct nodes_printer *printer) {
    VEC_EACH (plan, &printer->report->plan->groups) {
        const struct node_group *group = plan->group;
        json_write(
            &printer->out,
            "{'name':%s,'id':%s,'size':%ld,'minSize':%ld,'maxSize':%ld,'boundsFrom':%s,'ready':%ld,'unready':%ld,"
            "'upcoming':%ld,'leaving':%ld,'increase':%ld,'skipped':%c,'note':%s}",
            group->name, group->id, group->size, group->min, group->max, group->bounds_source, plan->ready,
            plan->unready, plan->upcoming, plan->leaving, plan->increase, (int)(group->skipped != NULL),
            group_note(&printer->arena, plan));
    }
    VEC_EACH (group, &printer->labelled)
        json_write(&printer->out,
                   "{'name':%s,'id':%s,'size':%ld,'minSize':0,'maxSize':0,'boundsFrom':'','ready':%ld,'unready':%ld,"
                   "'upcoming':0,'leaving':0,'increase':0,'skipped':true,'note':%s}",
                   group->name, group->name, group->size, group->ready, group->size - group->ready, LABELLED_NOTE);
}

static void write_nodes(struct nodes_printer *printer) {
    struct buf *out = &printer->out;
    VEC_EACH (node, &printer->report->plan->nodes) {
        if (!is_wanted(printer->report, node)) continue;
        const int64_t *requested = node->requested.of, *allocatable = node->node->allocatable.of;
        json_write(out, "{'name':%s,'group':%s,'state':%s,'reason':%s,'pods':%zu,'utilization':%g",
                   node->node->meta.name, group_of_node(&printer->arena, node), node_outcome_name(node->outcome),
                   node->reason, node->pods.len, node->utilization);
        json_write(out, "'requested':{'cpu':%s,'memory':%s},'allocatable':{'cpu':%s,'memory':%s}}",
                   amount_text(RESOURCE_CPU, requested[RESOURCE_CPU]).text,
                   amount_text(RESOURCE_MEMORY, requested[RESOURCE_MEMORY]).text,
                   amount_text(RESOURCE_CPU, allocatable[RESOURCE_CPU]).text,
                   amount_text(RESOURCE_MEMORY, allocatable[RESOURCE_MEMORY]).text);
    }
}

static void print_document(struct nodes_printer *printer) {
    const struct nodes_report *report = printer->report;
    struct buf *out = &printer->out;
    json_write(out, "{'groups':[");
    write_groups(printer);
    json_write(out, "],'pendingPods':[");
    VEC_EACH (pod, &report->plan->pods)
        json_write(out, "{'namespace':%s,'name':%s,'state':%s,'group':%s,'reason':%s}", pod->pod->meta->namespace,
                   pod->pod->meta->name, pending_outcome_name(pod->outcome), group_name(pod->group), pod->reason);
    json_write(out, "],'nodes':[");
    write_nodes(printer);
    json_write(out, "]");
    json_write_texts(out, "problems", &report->problems);
    json_write_texts(out, "notes", &report->notes);
    json_write(out, "}");
    output_document(printer->call->output, buf_str(out));
}

static void print_text(struct nodes_printer *printer) {
    const struct packing_plan *plan = printer->report->plan;
    enum output_format format = printer->call->output;
    bool overview = output_is_for_people(format) && !*printer->report->wanted_name;
    if (overview && plan->groups.len + printer->labelled.len) print_groups(printer);
    if (overview && plan->pods.len) print_pods(printer);
    if (format == OUTPUT_NAME) {
        VEC_EACH (node, &plan->nodes)
            if (is_wanted(printer->report, node)) buf_printf(&printer->out, "node/%s\n", node->node->meta.name);
    } else if (plan->nodes.len || !overview) {
        print_nodes(printer);
    }
    output_write(&printer->out);
    if (!plan->nodes.len) log_info("the cluster has no nodes");
    VEC_EACH (note, &printer->report->notes) log_info("%s", *note);
    VEC_EACH (problem, &printer->report->problems) log_warning("%s", *problem);
}

void status_nodes_print(struct invocation *call, const struct nodes_report *report) {
    struct nodes_printer printer = {.call = call, .report = report};
    find_labelled_groups(&printer);
    if (output_is_document(call->output))
        print_document(&printer);
    else
        print_text(&printer);
    buf_release(&printer.out);
    arena_release(&printer.arena);
}
