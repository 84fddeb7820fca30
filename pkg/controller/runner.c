#include "controller/runner.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/heartbeat.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/once.h"
#include "base/task.h"
#include "controller/engines.h"

#define FIRST_RESTART TIME_SECOND
#define LONGEST_RESTART TIME_MINUTE

static const struct metric failures = {
    .name = "errors_total", .help = "Passes that ended in an error.", .type = METRIC_COUNTER, .labels = {"engine"}};

/* When each engine of the table began its present pass or last advanced in it, or 0. Probes read this without
 * touching a runner. */
static _Atomic int64_t busy_since[MAX_ENGINES];

struct runner {
    const struct engine *engine;
    const struct engine_env *env;
    struct task *task, *owner;
    _Atomic enum runner_stage stage;
    _Atomic enum engine_stop why;
    _Atomic bool may_finish;
    struct once logged;

    pthread_mutex_t lock; /* guards the rest */
    const struct settings *settings;
    int64_t last_pass;
    struct buf summary, memory, problem;
    struct error failure;
};

static void mark_busy(const struct runner *runner, int64_t since) {
    for (size_t i = 0; i < MAX_ENGINES; i++) {
        if (engine_table[i] != runner->engine) continue;
        busy_since[i] = since;
        heartbeat_watch(since ? &busy_since[i] : NULL);
    }
}

int64_t runners_longest_pass(const char **engine_name) {
    int64_t longest = 0;
    for (size_t i = 0; i < MAX_ENGINES; i++) {
        int64_t since = busy_since[i];
        if (!since || clock_now() - since < longest) continue;
        longest = clock_now() - since;
        *engine_name = engine_table[i]->name;
    }
    return longest;
}

static const struct settings *latest_settings(struct runner *runner) {
    pthread_mutex_lock(&runner->lock);
    const struct settings *settings = settings_retain(runner->settings);
    pthread_mutex_unlock(&runner->lock);
    return settings;
}

/* Returns whether it differs. */
static bool replace_text(struct buf *held, const char *text) {
    if (text_equal(held->ptr, text)) return false;
    buf_truncate(held, 0);
    buf_add_text(held, text);
    return true;
}

/* `failure` is NULL after a success. */
static void record_outcome(struct runner *runner, const struct pass *pass, const struct error *failure) {
    if (task_stopping()) return;
    const char *message = failure ? failure->message : "";
    metric_add(&failures, failure ? 1 : 0, runner->engine->name);
    if (failure) {
        once_warn(&runner->logged, "%s", message);
    } else if (runner->logged.said) {
        log_info("working again");
        once_clear(&runner->logged);
    }

    pthread_mutex_lock(&runner->lock);
    bool is_news = !runner->last_pass || !text_equal(runner->failure.message, message);
    runner->last_pass = clock_wall();
    runner->failure = failure ? *failure : (struct error){0};
    if (*pass->summary) is_news |= replace_text(&runner->summary, pass->summary);
    is_news |= replace_text(&runner->problem, pass->problem.message);
    if (pass->memory) is_news |= replace_text(&runner->memory, pass->memory);
    pthread_mutex_unlock(&runner->lock);
    if (is_news) task_wake(runner->owner);
}

/* Returns NULL if it is stopped first. */
static void *start_engine(struct runner *runner) {
    for (int attempt = 0;; attempt++) {
        const struct settings *settings = latest_settings(runner);
        struct error err = {0};
        mark_busy(runner, clock_now());
        void *state = runner->engine->start(runner->env, settings, &err);
        mark_busy(runner, 0);
        settings_release(settings);
        if (state) return state;
        record_outcome(runner, &(struct pass){0}, &err);
        if (runner->env->once || !task_idle(clock_now() + backoff_delay(attempt, FIRST_RESTART, LONGEST_RESTART)))
            return NULL;
    }
}

static void run_passes(struct runner *runner, void *state) {
    const struct settings *previous = NULL;
    for (bool more = true; more;) {
        struct pass pass = {.settings = latest_settings(runner), .next = TIME_NEVER};
        pass.settings_changed = pass.settings != previous;
        struct error err = {0};
        double began = clock_seconds();
        mark_busy(runner, clock_now());
        bool ok = runner->engine->pass(state, &pass, &err);
        mark_busy(runner, 0);
        engine_step_done(runner->engine->name, "pass", began);
        record_outcome(runner, &pass, ok ? NULL : &err);
        settings_release(previous);
        previous = pass.settings;
        more = !runner->env->once && task_idle(pass.next) && task_sleep(MIN(pass.not_before, pass.next) - clock_now());
    }
    settings_release(previous);
}

static void enter_stage(struct runner *runner, enum runner_stage stage) {
    runner->stage = stage;
    task_wake(runner->owner);
}

static void run_engine(void *context) {
    struct runner *runner = context;
    const struct engine *engine = runner->engine;
    void *state = start_engine(runner);
    if (state) run_passes(runner, state);

    task_grant_until(clock_now() + ENGINE_STOP_GRANT);
    if (state && engine->stop) engine->stop(state, runner->why);
    task_grant_until(TIME_NEVER);
    enter_stage(runner, RUNNER_STOPPED);
    while (!runner->may_finish) task_idle(TIME_NEVER);

    const struct settings *settings = latest_settings(runner);
    task_grant_until(clock_now() + settings->shutdown_grace);
    if (state) engine->finish(state);
    settings_release(settings);
    enter_stage(runner, RUNNER_FINISHED);
}

struct runner *runner_start(const struct engine *engine, const struct engine_env *env,
                            const struct settings *settings) {
    struct runner *runner = HEAP_NEW(struct runner);
    *runner = (struct runner){.engine = engine,
                              .env = env,
                              .owner = task_current(),
                              .why = ENGINE_SHUTDOWN,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .settings = settings_retain(settings)};
    runner->task = task_start(engine->name, run_engine, runner);
    return runner;
}

void runner_configure(struct runner *runner, const struct settings *settings) {
    pthread_mutex_lock(&runner->lock);
    const struct settings *replaced = runner->settings;
    runner->settings = settings_retain(settings);
    pthread_mutex_unlock(&runner->lock);
    if (replaced != settings) task_wake(runner->task);
    settings_release(replaced);
}

void runner_stop(struct runner *runner, enum engine_stop why) {
    enum runner_stage working = RUNNER_WORKING;
    if (!atomic_compare_exchange_strong(&runner->stage, &working, RUNNER_STOPPING)) return;
    runner->why = why;
    task_stop(runner->task);
}

void runner_let_finish(struct runner *runner) {
    if (!atomic_exchange(&runner->may_finish, true)) task_wake(runner->task);
}

void runner_free(struct runner *runner) {
    task_finish(runner->task);
    settings_release(runner->settings);
    buf_release(&runner->summary);
    buf_release(&runner->memory);
    buf_release(&runner->problem);
    free(runner);
}

enum runner_stage runner_stage(const struct runner *runner) { return runner->stage; }

struct engine_state runner_report(struct runner *runner, struct arena *arena) {
    pthread_mutex_lock(&runner->lock);
    struct engine_state report = {.name = runner->engine->name,
                                  .summary = arena_text(arena, runner->summary.ptr),
                                  .error = arena_text(arena, runner->failure.message),
                                  .problem = arena_text(arena, runner->problem.ptr),
                                  .memory = arena_text(arena, runner->memory.ptr),
                                  .last_pass = runner->last_pass};
    pthread_mutex_unlock(&runner->lock);
    return report;
}

bool runner_failed(struct runner *runner) {
    pthread_mutex_lock(&runner->lock);
    bool failed = *runner->failure.message && runner->failure.kind != ERROR_NOT_FOUND;
    pthread_mutex_unlock(&runner->lock);
    return failed;
}
