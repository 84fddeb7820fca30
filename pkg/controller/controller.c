#include "controller/controller.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/task.h"
#include "controller/election.h"
#include "controller/manager.h"
#include "controller/probes.h"
#include "controller/publisher.h"
#include "controller/reload.h"

#define SIGN_OFF_GRANT (TIME_SECOND / 2)

static const struct metric build_info = {
    .name = "build_info", .help = "Always 1.", .type = METRIC_GAUGE, .labels = {"version"}};

struct controller {
    const struct controller_options *options;
    struct arena arena;
    int64_t started;
    struct reload reload;
    struct election *election; /* NULL if we lead without one */
    struct manager manager;
    struct publisher publisher;
    struct probes probes;
};

static struct task *main_task;

static void on_stop_signal(UNUSED int number) { task_stop(main_task); }

static void catch_signals(void) {
    main_task = task_current();
    /* As PID 1 we get only the signals that we handle. A second Ctrl-C ends us at once. */
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop_signal, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_stop_signal, .sa_flags = SA_RESTART | SA_RESETHAND}, NULL);
    /* Under nohup it stays ignored. */
    struct sigaction hang_up;
    sigaction(SIGHUP, NULL, &hang_up);
    if (hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_stop_signal, .sa_flags = SA_RESTART}, NULL);
    /* A log reader that goes away must not take the controller with it. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

static const char *variable(const char *name) { return text_or(getenv(name), ""); }

static struct engine_env describe_environment(struct controller *controller, struct kube *kube) {
    const struct controller_options *options = controller->options;
    char host[_POSIX_HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *identity =
        arena_printf(&controller->arena, "%s_%06lx", text_or(variable("POD_NAME"), host), random_below(1 << 24));
    return (struct engine_env){.kube = kube,
                               .events = events_open(kube, identity),
                               .namespace = text_empty(options->namespace) ? NULL : options->namespace,
                               .configmap = options->configmap,
                               .identity = identity,
                               .pod_namespace = variable("POD_NAMESPACE"),
                               .pod_name = variable("POD_NAME"),
                               .pod_ip = variable("POD_IP"),
                               .node_name = variable("NODE_NAME"),
                               .once = options->once,
                               .dry_run = options->dry_run};
}

static int64_t present_term(const struct controller *controller) {
    return controller->election ? election_term(controller->election) : 1;
}

static bool publishes(const struct controller *controller) {
    return present_term(controller) && !controller->options->once && controller->options->home_kube;
}

static struct controller_state describe_state(const struct controller *controller, struct arena *arena) {
    struct controller_state state = {.leader = controller->manager.env.identity,
                                     .version = controller->options->version,
                                     .started = controller->started,
                                     .read_only = controller->options->dry_run != DRY_RUN_NONE};
    if (state.read_only) state.would_have = events_latest_actions(controller->manager.env.events, arena);
    config_report(&controller->reload.config, arena, &state);
    manager_report(&controller->manager, arena, &state);
    return state;
}

/* Returns when it wants to be called again. */
static int64_t publish(struct controller *controller) {
    if (!publishes(controller)) {
        controller->publisher.published = 0;
        return TIME_NEVER;
    }
    struct arena arena = {0};
    struct controller_state state = describe_state(controller, &arena);
    int64_t next = publisher_offer(&controller->publisher, &state);
    arena_release(&arena);
    return next;
}

static void run_until_stopped(struct controller *controller) {
    log_info("kubectl-autoscale %s is running against %s", controller->options->version,
             kube_server(controller->manager.env.kube));
    do {
        int64_t term = present_term(controller);
        bool reachable = reload_step(&controller->reload, term ? controller->manager.env.events : NULL);
        if (task_stopping()) break;
        const struct settings *settings = controller->reload.config.settings;
        controller->probes.stuck_after = settings->stuck_after;
        controller->probes.not_ready = reachable ? NULL : "the API server is out of reach";
        manager_adjust(&controller->manager, settings, term);
    } while (task_idle(publish(controller)));
    controller->probes.not_ready = "shutting down";
    log_info("shutting down");
}

static bool run_once(struct controller *controller, struct error *err) {
    while (!present_term(controller) && task_idle(TIME_NEVER)) continue;
    if (!task_stopping())
        manager_adjust(&controller->manager, controller->reload.config.settings, present_term(controller));
    while (!manager_reached(&controller->manager, RUNNER_STOPPED) && task_idle(TIME_NEVER)) continue;
    if (task_stopping()) return error_set(err, ERROR_FAILED, "stopped before the pass was complete");
    if (manager_failed(&controller->manager))
        return error_set(err, ERROR_FAILED, "the pass was not complete; the warnings above say why");
    struct controller_state state = describe_state(controller, &controller->arena);
    VEC_EACH (engine, &state.engines)
        if (*engine->summary) log_info("%s: %s", engine->name, engine->summary);
    return true;
}

static void shut_down(struct controller *controller) {
    struct controller_state state = describe_state(controller, &controller->arena);
    manager_stop(&controller->manager);
    if (publishes(controller)) {
        task_grant_until(clock_now() + SIGN_OFF_GRANT);
        publisher_sign_off(&controller->publisher, &state);
    }
    election_finish(controller->election);
    manager_finish(&controller->manager);
    events_close(controller->manager.env.events);
}

static bool run_configured(struct controller *controller, struct kube *kube, struct error *err) {
    const struct controller_options *options = controller->options;
    const struct settings *settings = controller->reload.config.settings;
    bool would_stand_by = settings->leader_elect && !options->once;
    if (!would_stand_by && options->home_kube && !election_check_vacant(kube, &controller->reload.home, settings, err))
        return false;
    controller->probes.stuck_after = settings->stuck_after;
    struct listener *listener = NULL;
    if (!options->once && *settings->address) {
        listener = listener_open(settings->address, probes_answer, &controller->probes, err);
        if (!listener) return error_hint(err, "choose another with --address HOST:PORT");
    }
    metric_set(&build_info, 1, options->version);
    controller->manager.env = describe_environment(controller, kube);
    controller->publisher = (struct publisher){.kube = options->home_kube, .home = &controller->reload.home};
    if (settings->leader_elect && options->home_kube)
        controller->election =
            election_start(options->home_kube, &controller->reload.home, controller->manager.env.identity, settings);

    bool ok = !options->once || run_once(controller, err);
    if (!options->once) run_until_stopped(controller);
    shut_down(controller);
    listener_close(listener);
    return ok;
}

bool controller_run(struct kube *kube, const struct controller_options *options, struct error *err) {
    catch_signals();
    struct controller controller = {.options = options,
                                    .started = clock_wall(),
                                    .probes = {.clients = {kube, options->home_kube}, .not_ready = "starting"}};
    struct reload_options reading = {.configmap = options->configmap,
                                     .must_be_readable = options->configmap_given,
                                     .watch = !options->once,
                                     .verbose = options->verbose,
                                     .flags = options->flags};
    bool ok = reload_open(&controller.reload, kube, &controller.arena, &reading, err)
                  ? run_configured(&controller, kube, err)
                  : err->kind == ERROR_STOPPED && !options->once;
    reload_close(&controller.reload);
    arena_release(&controller.arena);
    return ok;
}
