/* Runs savings_estimate on made-up facts.
 *   plan fleet NODES    30 pods to a node, in Deployments of 10 with eight days of history. A fifth spread over three
 *                       zones, a tenth avoid their own kind and a fifth have an HPA. Prints the CPU seconds, the peak
 *                       MiB of the whole process, and the nodes that are left.
 *   plan pack SHARE     Reads lines of "node|pod MILLICORES MIB GPUS PODS" and packs to that utilisation, at the
 * assumed prices. Prints the nodes, their hourly price and the pods without a node. */
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "kube/cache.h"
#include "model/savings/estimate.h"
#include "objects/workload.h"
#include "json/writer.h"

enum { PODS_PER_NODE = 30, REPLICAS = 10, ZONES = 3, STRIDE = 7, DAYS = 8 };
static const struct period week = {.start = 100 * TIME_DAY, .end = (100 + DAYS) * TIME_DAY};

static struct arena arena;
static struct cluster_snapshot snapshot;

static const void *make(struct cache_source source, struct buf *text) {
    struct arena scratch = {0};
    struct error err;
    const void *record = record_make(&source, json_parse(&scratch, buf_str(text), &err));
    arena_release(&scratch);
    buf_release(text);
    return record;
}

static void write_amounts(struct buf *text, const int64_t *size) {
    json_write(text, "'cpu':%s,'memory':%ld", short_printf("%ldm", size[0]).text, size[1] * MIB);
    if (size[2]) json_write(text, "'example.com/gpu':%ld", size[2]);
}

static void add_node(const int64_t *size) {
    struct buf text = {0};
    struct short_text name = short_printf("node-%zu", snapshot.nodes.len);
    json_write(&text,
               "{'metadata':{'name':%s,'labels':{%s:%s,'topology.kubernetes.io/zone':%s}},'status':{'conditions':"
               "[{'type':'Ready','status':'True'}],'allocatable':{'pods':%ld",
               name.text, NODE_HOSTNAME_LABEL, name.text, short_printf("zone-%zu", snapshot.nodes.len % ZONES).text,
               size[3]);
    write_amounts(&text, size);
    json_write(&text, "}}}");
    *VEC_PUSH(&arena, &snapshot.nodes) = make(node_source, &text);
}

/* `node` is "" for a pod that has none. */
static const struct pod *add_pod(const int64_t *size, const char *node, int64_t workload) {
    static struct pod_decoders decoders = {.details[POD_DETAIL_NODES] = pod_scheduling_decode};
    static struct workload owner = {.replicas = REPLICAS};
    struct short_text app = short_printf("app-%ld", workload);
    struct buf text = {0};
    json_write(&text,
               "{'metadata':{'namespace':%s,'name':%s,'labels':{'app':%s},'ownerReferences':[{'apiVersion':'apps/v1',"
               "'kind':'ReplicaSet','uid':'set','controller':true}]},'spec':{'nodeName':%s",
               short_printf("team-%ld", workload % 50).text, short_printf("pod-%zu", snapshot.pods.len).text, app.text,
               node);
    if (workload % 5 == 1)
        json_write(&text,
                   "'topologySpreadConstraints':[{'maxSkew':1,'topologyKey':'topology.kubernetes.io/zone',"
                   "'whenUnsatisfiable':'DoNotSchedule','labelSelector':{'matchLabels':{'app':%s}}}]",
                   app.text);
    if (workload % 10 == 2)
        json_write(&text,
                   "'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[{'topologyKey':%s,"
                   "'labelSelector':{'matchLabels':{'app':%s}}}]}}",
                   NODE_HOSTNAME_LABEL, app.text);
    json_write(&text, "'containers':[{'name':'app','resources':{'requests':{");
    write_amounts(&text, size);
    json_write(&text, "}}}]}}");
    const struct pod *pod = make(pod_source(NULL, &decoders), &text);
    *VEC_PUSH(&arena, &snapshot.pods) =
        (struct known_pod){.meta = &pod->meta, .facts = pod->details[POD_DETAIL_NODES], .node = pod->node};
    id_map_at(&arena, &snapshot.workloads, id_of_name("", "set"))->value = &owner;
    return pod;
}

/* A log's size does not depend on its pods, so one pod's series stands for all of a workload's. */
static struct usage_log *make_log(const struct container *size, bool has_hpa) {
    static struct sample samples[MOMENTS];
    struct usage_log *log = ARENA_NEW(&arena, struct usage_log);
    *log = (struct usage_log){.period = week, .counts_pods = has_hpa, .keeps_totals = {has_hpa}};
    RESOURCE_EACH (r) {
        for (int64_t i = 0; i < MOMENTS; i++) {
            double wave = (double)labs(i % (MOMENTS / DAYS) - MOMENTS / DAYS / 2) / ((double)MOMENTS / DAYS);
            samples[i] = (struct sample){.time = week.start + (i + 1) * 5 * TIME_MINUTE,
                                         .amount = (int64_t)((double)size->requests[r] * (0.08 + wave))};
        }
        usage_log_add(log,
                      &(struct series){
                          .kind = (enum series_kind)r, .samples = samples, .count = MOMENTS, .step = 5 * TIME_MINUTE});
    }
    for (size_t t = 0; has_hpa && t < MOMENTS; t++) log->totals[RESOURCE_CPU][t] *= 1.5F * REPLICAS;
    return log;
}

static struct planned_workload make_workload(int64_t number, int64_t nodes) {
    static struct hpa_metric metric = {.type = "Resource", .container = "", .resource = RESOURCE_CPU, .percent = 70};
    static const struct hpa hpa = {.metrics = {&metric, 1}};
    static const struct scaler scaler = {.min = 2, .max = 20, .hpa = &hpa};
    uint64_t dice = id_mix(0, (uint64_t)number);
    const int64_t size[] = {50 + (int64_t)(dice % 600), 128 + (int64_t)(dice / 600 % 2500), 0};
    struct planned_workload workload = {.name = "app", .replicas = REPLICAS, .is_resized = true};
    workload.pods = (struct snapshot){ARENA_ARRAY(&arena, const struct record *, REPLICAS), REPLICAS};
    for (int64_t i = 0; i < REPLICAS; i++) {
        const struct pod *pod =
            add_pod(size, short_printf("node-%ld", (number * REPLICAS + i) * STRIDE % nodes).text, number);
        workload.pods.items[i] = &pod->meta;
        workload.today = pod->containers;
    }
    workload.scaler = number % 5 == 3 ? &scaler : NULL;
    workload.advised = pod_resources_copy(&arena, &workload.today);
    RESOURCE_EACH (r)
        if (!workload.scaler) workload.advised.items[0].requests[r] = workload.today.items[0].requests[r] * 6 / 10;
    *VEC_PUSH(&arena, &workload.containers) =
        (struct planned_container){.today = workload.today.items,
                                   .advised = workload.advised.items,
                                   .log = make_log(workload.today.items, workload.scaler != NULL)};
    return workload;
}

static void time_fleet(struct estimate_request *request, int64_t nodes) {
    for (int64_t i = 0; i < nodes; i++) add_node((const int64_t[]){16000, 65536, 0, 110});
    for (int64_t i = 0; i < nodes * PODS_PER_NODE / REPLICAS; i++)
        *VEC_PUSH(&arena, &request->workloads) = make_workload(i, nodes);
    clock_t began = clock();
    const struct savings_estimate *estimate = savings_estimate(&arena, request);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %ld %zu %zu %zu\n", (double)(clock() - began) / CLOCKS_PER_SEC, usage.ru_maxrss / KIB,
           estimate->layouts[STAGE_AFTER].nodes.len, estimate->quietest_nodes, estimate->staying.len);
}

static void pack_input(const struct estimate_request *request) {
    for (char line[KIB]; fgets(line, sizeof line, stdin);) {
        int64_t size[4] = {0};
        struct str rest = str_trim(str_of(line)), kind, word;
        str_next(&rest, ' ', &kind);
        for (size_t i = 0; i < COUNT(size) && str_next(&rest, ' ', &word); i++) str_to_int(word, &size[i]);
        if (str_is(kind, "node"))
            add_node(size);
        else
            add_pod(size, "", 0);
    }
    struct pack_request packing = {.fleet = fleet_make(&arena, &snapshot, request->prices, request->settings, 0),
                                   .stage = STAGE_REPACKED,
                                   .max_utilization = request->max_utilization};
    VEC_EACH (pod, &packing.fleet->pods) *VEC_PUSH(&arena, &packing.pods) = pod;
    struct layout layout = repack(&arena, &packing);
    double hourly = 0;
    VEC_EACH (node, &layout.nodes) hourly += node->source->hourly;
    printf("%zu %f %zu\n", layout.nodes.len, hourly, layout.unplaced.len);
}

int main(int count, char **words) {
    struct error err;
    double number;
    if (count != 3 || !str_to_double(str_of(words[2]), &number)) return 2;
    bool packs = text_equal(words[1], "pack");
    struct estimate_request request = {.snapshot = &snapshot,
                                       .period = week,
                                       .prices = &(struct price_list){0},
                                       .settings = settings_build(NULL, NULL, &err),
                                       .max_utilization = packs ? number : 0.85};
    if (packs)
        pack_input(&request);
    else
        time_fleet(&request, lround(number));
    return 0;
}
