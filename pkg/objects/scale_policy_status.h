/* The status of a ScalePolicy: what the engine writes and `status` explains. Instants are Unix milliseconds. */
#pragma once
#include "kube/condition.h"

enum { REPLICAS_UNKNOWN = -1 };

/* The types of its conditions. */
#define POLICY_READY "Ready"          /* the policy is in force */
#define POLICY_RUNNING "Running"      /* the target's pods are ready */
#define POLICY_ACTIVE "Active"        /* there is traffic */
#define POLICY_LOAD_KNOWN "LoadKnown" /* the last reading was good */
#define POLICY_WAKEABLE "Wakeable"    /* a connection can wake the target */

struct replica_change {
    int64_t time, from, to;
    struct short_text reason;
};
enum { KEPT_CHANGES = 5, KEPT_RESTORES = 3 };
/* Newest first. */
struct replica_changes {
    struct replica_change items[KEPT_CHANGES];
    size_t len;
};
void replica_changes_add(struct replica_changes *changes, struct replica_change change);

/* When we last undid another manager's reset of the replicas, oldest first. */
struct restores {
    int64_t items[KEPT_RESTORES];
    size_t len;
};
void restores_add(struct restores *restores, int64_t time);

/* One of several loads. CPU and memory are in percent of a pod's request, or else in millicores and bytes. */
struct load_status {
    int64_t load_time; /* 0 if nothing was read, and then the load and its average mean nothing */
    double load, stable, goal;
    const char *failure; /* the reason why it is unknown; empty or NULL if it is known */
};

struct policy_status {
    int64_t observed_generation;
    const char *mode;
    int64_t replicas, ready, desired; /* or REPLICAS_UNKNOWN */
    conditions conditions;
    struct decision_status {
        int64_t time;      /* 0 if there is no decision */
        int64_t load_time; /* 0 if nothing was read, and then the three figures mean nothing */
        double load, stable, panic;
        double goal; /* for each pod */
        bool panicking;
        const char *limit;             /* the rule that shaped the count */
        int64_t zero_time;             /* 0 unless the last pod is on its way out */
        VEC(struct load_status) loads; /* empty unless there are several */
        size_t deciding;               /* the one that the figures above are of, from 0 */
    } decision;
    struct wake_status {
        const char *state; /* Awake, Sleeping or Waking; empty without a wake service */
        int64_t held, relayed, refused, last_cold_start;
    } wake;
    struct replica_changes changes;
    struct restores restores;
};

void policy_status_decode(struct arena *arena, const struct json *object, struct policy_status *status);
void policy_status_encode(const struct policy_status *status, struct buf *out);

/* Whether the engine has put the target to sleep, or is about to. */
static inline bool policy_status_is_asleep(const struct policy_status *status) {
    return conditions_get(&status->conditions, POLICY_ACTIVE).status == CONDITION_FALSE;
}
