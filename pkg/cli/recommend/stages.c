#include "cli/recommend/stages.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "base/timestamp.h"
#include "cli/progress.h"
#include "cli/recommend/options.h"
#include "cli/targets.h"
#include "vertical/change/rollout_watch.h"

/* Each takes two threads and two connections. A rollout that has ended well stays watched while there is room. */
enum { MAX_WATCHED = 32 };

struct staged_run {
    struct invocation *call;
    const struct recommend_options *options;
    const struct constraints *constraints;
    /* One of each for every workload, in the order in which they begin. */
    VEC(struct stage) stages;
    VEC(struct rollout_watch) watches;
    size_t next;
    bool is_stopped;
};

static const char *name_of(const struct staged_run *run, size_t index) {
    return recommend_workload_name(&run->call->arena, run->watches.items[index].workload);
}

static void resume_earlier(struct staged_run *run, const struct report *report) {
    static const struct pod_extras none = {0};
    struct arena *arena = &run->call->arena;
    VEC_EACH (workload, &report->workloads) {
        struct rollout_watch watch;
        if (proposal_changes(*workload) || !rollout_watch_resume(&watch, run->call->kube, *workload)) continue;
        /* The quotas count its surge already. */
        struct rollout *rollout = ARENA_NEW(arena, struct rollout);
        rollout->claim = (struct quota_claim){.namespace = (*workload)->usage.namespace, .extras = &none, .pods = 1};
        *VEC_PUSH(arena, &run->watches) = watch;
        *VEC_PUSH(arena, &run->stages) =
            (struct stage){.phase = STAGE_ROLLING,
                           .rollout = rollout,
                           .is_daemon_set = (*workload)->usage.workload->resource == &kube_daemon_sets};
        log_info("%s is still rolling out an earlier change.", name_of(run, run->next++));
    }
}

/* DaemonSets go first, and those that need the room which they free go last. */
static int turn_of(const struct stage *stage) { return stage->is_daemon_set ? 0 : stage->awaits_daemon_sets ? 2 : 1; }

static void enqueue(struct staged_run *run, const workload_reports *chosen) {
    struct arena *arena = &run->call->arena;
    for (int turn = 0; turn <= 2; turn++) {
        VEC_EACH (workload, chosen) {
            if (turn_of(&(*workload)->proposal->stage) != turn) continue;
            *VEC_PUSH(arena, &run->stages) = (*workload)->proposal->stage;
            rollout_watch_prepare(VEC_PUSH(arena, &run->watches), run->call->kube, *workload);
        }
    }
}

static void begin(struct staged_run *run, size_t index) {
    struct invocation *call = run->call;
    struct rollout_watch *watch = &run->watches.items[index];
    struct stage *stage = &run->stages.items[index];
    const struct workload_report *workload = watch->workload;
    struct error err;
    bool is_written = proposal_write(call->kube, workload, &watch->generation, &err);
    stage->phase = is_written && stage->rollout && !call->dry_run ? STAGE_ROLLING : STAGE_ENDED;
    if (stage->phase == STAGE_ENDED) stage->rollout = NULL;
    if (is_written)
        recommend_tell(call,
                       arena_printf(&call->arena, "%s %s%s",
                                    target_full_name(&call->arena, workload->usage.workload->resource->api_version,
                                                     workload->usage.kind, workload->usage.name),
                                    run->options->undo ? "restored" : "patched", invocation_dry_run_note(call)));
    if (!is_written ||
        (run->options->undo && !call->dry_run &&
         !rollout_clear_stuck_pods(call->kube, workload, &workload->usage.pods, watch->generation, &err))) {
        log_error("%s: %s", name_of(run, index), err.message);
        call->status = EXIT_FAILED;
    } else if (workload->proposal->deferral && workload->usage.workload->replicas) {
        log_info("%s takes the new size %s.", name_of(run, index), workload->proposal->deferral);
    }
}

/* Nothing stops an undoing, since the other workloads need it no less. */
static void fail(struct staged_run *run) {
    run->call->status = EXIT_FAILED;
    run->is_stopped = !run->options->undo;
}

static void take_back(struct staged_run *run, size_t index, const struct rollout_verdict *verdict) {
    const char *name = name_of(run, index);
    if (verdict->health == HEALTH_UNSCHEDULABLE)
        log_error("%s: its new pod %s is unschedulable; kubectl get events tells why", name, verdict->pod);
    else
        log_error("%s: container %s of its new pod %s %s", name, verdict->container, verdict->pod,
                  verdict->health == HEALTH_OOM_KILLED ? "was OOM-killed" : "is in a crash loop");
    fail(run);
    if (run->options->undo) return;
    struct error err;
    if (rollout_watch_undo(&run->watches.items[index], &err))
        recommend_tell(run->call, arena_printf(&run->call->arena, "%s restored: the change is undone", name));
    else
        log_error("%s is not undone: %s", name, err.message);
}

static void conclude(struct staged_run *run, size_t index, enum rollout_health health) {
    const char *name = name_of(run, index);
    if (health == HEALTH_GOOD) recommend_tell(run->call, arena_printf(&run->call->arena, "%s rolled out", name));
    if (health == HEALTH_HELD) log_info("%s is paused, and goes on when it is resumed or promoted.", name);
    if (health == HEALTH_AS_BEFORE) log_warning("%s was unhealthy before the change, and still is", name);
    if (health != HEALTH_STALLED) return;
    log_error("%s has made no progress in %s; see kubectl describe, and then %s a longer --timeout", name,
              age_text(run->options->timeout).text, run->options->undo ? "try" : "use --undo or");
    fail(run);
}

static void follow(struct staged_run *run, size_t index) {
    struct rollout_watch *watch = &run->watches.items[index];
    struct stage *stage = &run->stages.items[index];
    struct rollout_verdict verdict;
    struct error err;
    bool is_known = rollout_watch_judge(watch, run->options->timeout, &verdict, &err),
         rolls = stage->phase == STAGE_ROLLING;
    if (is_known && !health_is_failure(verdict.health) && (!rolls || verdict.health == HEALTH_UNDER_WAY)) return;
    progress_clear();
    stage->phase = STAGE_ENDED;
    if (!is_known && rolls) {
        log_error("%s: its rollout cannot be followed: %s", name_of(run, index), err.message);
        fail(run);
    } else if (health_is_failure(verdict.health)) {
        take_back(run, index, &verdict);
    } else if (is_known) {
        conclude(run, index, verdict.health);
    }
    if (!is_known || verdict.health != HEALTH_GOOD) rollout_watch_close(watch);
}

static size_t count_rolling(const struct staged_run *run) {
    size_t count = 0;
    VEC_EACH (stage, &run->stages) count += stage->phase == STAGE_ROLLING;
    return count;
}

static void follow_all(struct staged_run *run) {
    size_t watched = 0;
    for (size_t i = 0; i < run->next && watched < MAX_WATCHED; i++) {
        if (run->stages.items[i].phase != STAGE_ROLLING) continue;
        follow(run, i);
        watched++;
    }
    for (size_t i = run->next; i--;) {
        if (run->stages.items[i].phase != STAGE_ENDED || !run->watches.items[i].own) continue;
        if (watched++ < MAX_WATCHED)
            follow(run, i);
        else
            rollout_watch_close(&run->watches.items[i]);
    }
}

static void begin_what_may(struct staged_run *run) {
    while (run->next < run->stages.len &&
           (run->call->dry_run ||
            staging_may_begin(run->constraints, run->stages.items, run->next, run->options->parallel))) {
        progress_clear();
        begin(run, run->next++);
    }
}

static void tell_what_is_left(const struct staged_run *run) {
    struct arena *arena = &run->call->arena;
    text_list rolling = {0};
    for (size_t i = 0; i < run->next; i++)
        if (run->stages.items[i].phase == STAGE_ROLLING) *VEC_PUSH(arena, &rolling) = name_of(run, i);
    size_t waiting = run->stages.len - run->next;
    if (waiting)
        log_info("Stopped, with %zu workload%s not changed; the same command goes on from here.", waiting,
                 plural((int64_t)waiting));
    if (rolling.len && !run->options->undo)
        log_info("Still rolling out, unwatched: %s. With --wait, a rollout that fails is undone.",
                 text_list_join(arena, &rolling, ", "));
}

void recommend_roll_out(struct invocation *call, const struct report *report, const workload_reports *chosen) {
    struct staged_run run = {.call = call, .options = call->options, .constraints = &report->cluster.constraints};
    bool waits = run.options->wait || isatty(STDIN_FILENO) || isatty(STDERR_FILENO);
    /* A reader that goes away must not leave a failing rollout unwatched. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    if (!run.options->undo && !call->dry_run) resume_earlier(&run, report);
    enqueue(&run, chosen);
    /* One of those may have failed meanwhile. */
    follow_all(&run);
    for (;;) {
        /* After a failure no rollout begins, but those under way may fail too, so they stay watched. */
        if (!run.is_stopped) begin_what_may(&run);
        size_t rolling = count_rolling(&run);
        if ((run.is_stopped || run.next == run.stages.len) && !(waits && rolling)) break;
        follow_all(&run);
        if (count_rolling(&run) < rolling) continue;
        progress_show("Rolling out", (int64_t)(run.next - rolling), (int64_t)run.stages.len);
        /* The watches wake us. The clock is for the verdicts that come with time alone. */
        task_idle(clock_now() + TIME_SECOND / 2);
    }
    progress_clear();
    tell_what_is_left(&run);
    VEC_EACH (watch, &run.watches) rollout_watch_close(watch);
}
