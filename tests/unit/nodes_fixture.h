/* Clusters for the tests of node planning, written one object a line as KIND NAME {YAML}, and read by the real
 * decoders.
 *
 *   node a {cpu: 4, memory: 16Gi, pods: 110, has: {RESOURCE: N}, group: g, age: SECONDS, unready: true, labels: {},
 *           annotations: {}, spec: {}}
 *   pod p {node: a, cpu: 1, memory: 1Gi, wants: {RESOURCE: N}, port: HOSTPORT, owner: KIND, namespace: N, age: SECONDS,
 *          labels: {}, annotations: {}, meta: {}, spec: {}, status: {}}      unschedulable if it has no node
 *   group g {min: 0, max: 10, size: N, cpu: 4, memory: 16Gi, annotations: {}, spec: {}}     a MachineSet
 *   machine m {group: g, age: SECONDS, annotations: {}, meta: {}, status: {}}               one with no node
 *   set NAME VALUE                                                                          a setting
 *   rival NAME                                                                              another autoscaler
 *   prices ROW;ROW                                                                          a prices file
 *   ANYKIND name {the object itself, without its name}
 *
 * `count: N` makes NAME1 to NAMEN. A group's size is by default its number of machines. */
#pragma once
#include "model/packing/plan.h"

#define FIXTURE_NOW INT64_C(1800000000000)

struct fixture {
    struct arena arena;
    struct cluster_snapshot snapshot;
    const struct settings *settings;
    struct node_timers timers; /* kept when the fixture is loaded again */
    struct packing_plan *plan;
};

void fixture_load(struct fixture *fixture, const char *text);
/* Plans at FIXTURE_NOW + later. Returns a line for each group ("g +2 ready 1 upcoming 0: NOTES"), pending pod
 * ("p ScaleUp: REASON"), node ("a Held: REASON") and problem. */
const char *fixture_plan(struct fixture *fixture, int64_t later);
void fixture_release(struct fixture *fixture);

struct scenario {
    const char *name, *cluster;
    const char *expected[5]; /* parts of the plan's text; one that begins with ! must be absent */
};
/* Fails the test if a plan is not as expected. */
void check_scenarios(const struct scenario *scenarios, size_t count);
void check_plan(const char *name, const char *plan, const char *expected);
