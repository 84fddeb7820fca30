/* Times packing_plan_make on a made-up cluster: nodes SCENARIO NODES. Prints the best of three runs in CPU seconds,
 * then the nodes to add and to remove. There are 30 pods to a node, in Deployments of 10 whose requests all differ. A
 * fifth of them spread over three zones, a tenth avoid their own kind, and a tenth have a disruption budget. In a
 * scenario that ends in "-sets", all that do not spread avoid `app In [a, b]`, their own kind and the next. */
#include <stdio.h>
#include <time.h>

#include "kube/cache.h"
#include "model/packing/plan.h"
#include "objects/workload.h"
#include "json/writer.h"

enum { PODS_PER_NODE = 30, REPLICAS = 10, ZONES = 3, RUNS = 3, STRIDE = 7 };

struct cluster {
    struct arena arena, scratch;
    struct cluster_snapshot snapshot;
    const char *scenario;
    bool has_sets;
    int64_t nodes;
};

static const void *make(struct cluster *cluster, struct cache_source source, struct buf *text) {
    struct error err;
    const void *record = record_make(&source, json_parse(&cluster->scratch, buf_str(text), &err));
    arena_reset(&cluster->scratch);
    buf_release(text);
    return record;
}

static const struct node *make_node(struct cluster *cluster, int64_t number) {
    struct buf text = {0};
    struct short_text name = short_printf("node-%ld", number);
    json_write(
        &text,
        "{'metadata':{'name':%s,'labels':{%s:%s,'zone':%s}},'status':{'conditions':[{'type':'Ready','status':'True'}],"
        "'allocatable':{'cpu':'16','memory':'64Gi','pods':'110'}}}",
        name.text, NODE_HOSTNAME_LABEL, name.text, short_printf("zone-%ld", number % ZONES).text);
    return make(cluster, node_source, &text);
}

/* `node` is -1 for an unschedulable pod. */
static void add_pod(struct cluster *cluster, int64_t number, int64_t node, int64_t millicores, bool has_port) {
    static struct pod_decoders decoders = {.details[POD_DETAIL_NODES] = pod_scheduling_decode};
    int64_t workload = number / REPLICAS;
    struct short_text app = short_printf("app-%ld", workload);
    struct buf text = {0};
    json_write(&text,
               "{'metadata':{'namespace':'default','name':%s,'labels':{'app':%s,'tier':'web'},'ownerReferences':"
               "[{'apiVersion':'apps/v1','kind':'ReplicaSet','uid':%s,'controller':true}]}",
               short_printf("pod-%ld", number).text, app.text, app.text);
    json_write(
        &text,
        "'spec':{'nodeName':%s,'containers':[{'ports':[{'hostPort':%d}],'resources':{'requests':{'cpu':%s,'memory':%ld}}}]",
        node < 0 ? "" : short_printf("node-%ld", node).text, has_port,
        short_printf("%ldm", millicores + workload % 100).text, (256 + workload * 37 % 512) * MIB + workload);
    if (workload % 5 == 1)
        json_write(&text,
                   "'topologySpreadConstraints':[{'maxSkew':1,'topologyKey':'zone','whenUnsatisfiable':'DoNotSchedule',"
                   "'labelSelector':{'matchLabels':{'app':%s}}}]",
                   app.text);
    if (cluster->has_sets && workload % 5 != 1)
        json_write(&text,
                   "'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[{'topologyKey':%s,"
                   "'labelSelector':{'matchExpressions':[{'key':'app','operator':'In','values':[%s,%s]}]}}]}}",
                   NODE_HOSTNAME_LABEL, app.text, short_printf("app-%ld", workload + 1).text);
    else if (workload % 10 == 2)
        json_write(&text,
                   "'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[{'topologyKey':%s,"
                   "'labelSelector':{'matchLabels':{'app':%s}}}]}}",
                   NODE_HOSTNAME_LABEL, app.text);
    json_write(&text, "},'status':{'conditions':[{'type':'PodScheduled','status':'False','reason':'Unschedulable'}]}}");
    const struct pod *pod = make(cluster, pod_source(NULL, &decoders), &text);
    *VEC_PUSH(&cluster->arena, &cluster->snapshot.pods) =
        (struct known_pod){.meta = &pod->meta, .facts = pod->details[POD_DETAIL_NODES], .node = pod->node};

    static struct workload owner = {.replicas = REPLICAS};
    id_map_at(&cluster->arena, &cluster->snapshot.workloads, id_of_name("", app.text))->value = &owner;
    if (number % (INT64_C(10) * REPLICAS)) return;
    json_write(&text,
               "{'metadata':{'namespace':'default','name':%s},'spec':{'selector':{'matchLabels':{'app':%s}}},"
               "'status':{'disruptionsAllowed':%d}}",
               app.text, app.text, REPLICAS);
    *VEC_PUSH(&cluster->arena, &cluster->snapshot.budgets) = make(cluster, disruption_budget_source, &text);
}

static void add_groups(struct cluster *cluster, int64_t nodes) {
    for (int64_t zone = 0; zone < ZONES; zone++) {
        const char *name = arena_printf(&cluster->arena, "zone-%ld", zone);
        struct node_group group = {
            .id = name,
            .name = name,
            .max = 2 * cluster->nodes,
            .description = make_node(cluster, zone),
            .overrides = {.utilization_threshold = -1, .gpu_utilization_threshold = -1, .provision_time = -1}};
        for (int64_t number = zone; number < nodes; number += ZONES, group.size++) {
            const struct node *node = *VEC_PUSH(&cluster->arena, &cluster->snapshot.nodes) = make_node(cluster, number);
            *VEC_PUSH(&cluster->arena, &group.machines) = (struct group_machine){.name = node->meta.name, .node = node};
        }
        *VEC_PUSH(&cluster->arena, &cluster->snapshot.groups) = group;
    }
}

static void populate(struct cluster *cluster) {
    int64_t nodes = cluster->nodes, pods = nodes * PODS_PER_NODE;
    bool burst = text_equal(cluster->scenario, "burst"), full = text_equal(cluster->scenario, "full");
    add_groups(cluster, burst ? 0 : nodes);
    for (int64_t i = 0; i < pods; i++)
        add_pod(cluster, i, burst ? -1 : i * STRIDE % nodes, burst || full ? 450 : 100,
                text_equal(cluster->scenario, "pinned") && i < nodes);
    for (int64_t i = 0; full && i < nodes; i++) {
        add_pod(cluster, pods + i, -1, 2000, false);
        add_pod(cluster, pods + nodes + i, -1, 20000, false);
    }
}

int main(int count, char **words) {
    static struct cluster cluster;
    if (count != 3 || !str_to_int(str_of(words[2]), &cluster.nodes)) return 2;
    struct str scenario = str_of(words[1]);
    cluster.has_sets = str_strip_suffix(&scenario, "-sets");
    cluster.scenario = arena_str(&cluster.arena, scenario);
    populate(&cluster);
    struct error err;
    struct assignment unlimited = {.name = "max-nodes-per-scaleup", .value = "100000"};
    const struct settings *settings = settings_build(&(assignments){.items = &unlimited, .len = 1}, NULL, &err);
    double best = 0;
    int64_t added = 0, removed = 0;
    for (int run = 0; run < RUNS; run++) {
        struct arena arena = {0};
        struct node_timers timers = {0};
        clock_t began = clock();
        const struct packing_plan *plan = packing_plan_make(
            &arena, &(struct packing_request){
                        .snapshot = &cluster.snapshot, .settings = settings, .timers = &timers, .now = TIME_DAY});
        double took = (double)(clock() - began) / CLOCKS_PER_SEC;
        best = run ? MIN(best, took) : took;
        added = removed = 0;
        VEC_EACH (group, &plan->groups) added += group->increase;
        VEC_EACH (node, &plan->nodes) removed += node->outcome == NODE_UNNEEDED || node->outcome == NODE_REMOVE;
        timers_release(&timers);
        arena_release(&arena);
    }
    printf("%f %ld %ld\n", best, added, removed);
    return 0;
}
