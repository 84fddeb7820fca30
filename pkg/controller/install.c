#include "controller/install.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/program.h"
#include "base/timestamp.h"
#include "controller/engines.h"
#include "engine/wait.h"
#include "kube/discovery.h"
#include "json/writer.h"

#define ESTABLISH_TIMEOUT (30 * TIME_SECOND)

static const char *path_of(const struct installer *installer, const struct manifest *manifest) {
    return kube_path(installer->arena, manifest->resource, manifest->namespace, manifest->name, NULL);
}

/* *object is NULL if there is none. */
static bool look_up(const struct installer *installer, const struct manifest *manifest, const struct json **object,
                    struct error *err) {
    *object = kube_get(installer->kube, installer->arena, path_of(installer, manifest), err);
    return *object || err->kind == ERROR_NOT_FOUND;
}

static bool has_same_content(const struct json *before, const struct json *after) {
    JSON_EACH (member, after)
        if (!list_contains("metadata,status", member->key) && !json_equal(member, json_get(before, member->key)))
            return false;
    return json_equal(json_at(before, "metadata.labels"), json_at(after, "metadata.labels"));
}

static const struct json *arguments_of(const struct json *deployment) {
    return json_get(json_first(json_at(deployment, "spec.template.spec.containers")), "args");
}

static struct manifest deployment_of(const struct installation *installation) {
    return (struct manifest){
        .resource = &kube_deployments, .namespace = installation->home.namespace, .name = installation->home.name};
}

/* What follows this start in one of the Deployment's arguments, or NULL. */
static const char *argument_of(const struct json *deployment, const char *start) {
    JSON_EACH (argument, arguments_of(deployment))
        if (text_starts(argument->text, start)) return argument->text + strlen(start);
    return NULL;
}

/* The controller that is there now, as far as its arguments tell. With no Deployment it is the one that was asked for.
 */
struct incumbent {
    bool exists, has_horizontal;
    struct installation installation;
};

static bool read_incumbent(const struct installer *installer, const struct installation *installation,
                           struct incumbent *incumbent, struct error *err) {
    const struct manifest deployment = deployment_of(installation);
    const struct json *object;
    if (!look_up(installer, &deployment, &object, err)) return false;
    *incumbent = (struct incumbent){.exists = object != NULL, .installation = *installation};
    incumbent->installation.image = "";
    if (!object) return true;
    incumbent->installation.read_only = argument_of(object, READ_ONLY_ARGUMENT) != NULL;
    incumbent->installation.scope = argument_of(object, "--namespace=");
    incumbent->installation.prometheus = argument_of(object, "--prometheus-address=");
    const char *engines = installation->settings->sources[SETTING_ID_engines] == FROM_CONFIGMAP
                              ? installation->settings->engines
                              : text_or(argument_of(object, "--engines="), setting_table[SETTING_ID_engines].fallback);
    incumbent->has_horizontal = strstr(engines, "horizontal") != NULL;
    return true;
}

/* An upgrade that repeats only --image is easy to type, and would quietly change what the controller does. */
static void warn_of_dropped_flags(const struct json *before, const struct json *after) {
    JSON_EACH (old, arguments_of(before)) {
        size_t name_len = strcspn(old->text, "=");
        bool kept = false;
        JSON_EACH (argument, arguments_of(after)) kept |= strncmp(argument->text, old->text, name_len + 1) == 0;
        if (!kept)
            log_warning("the controller loses its flag %.*s; give that again to keep it", (int)name_len, old->text);
    }
}

static bool is_applied_by(const struct json *object, const char *manager) {
    JSON_EACH (entry, json_at(object, "metadata.managedFields"))
        if (text_equal(json_text(entry, "manager"), manager) && text_equal(json_text(entry, "operation"), "Apply"))
            return true;
    return false;
}

static const struct json *apply_as(const struct installer *installer, const struct manifest *manifest,
                                   const char *manager, const char *json, struct error *err) {
    const char *path =
        arena_printf(installer->arena, "%s?force=true&fieldManager=%s", path_of(installer, manifest), manager);
    return kube_patch(installer->kube, installer->arena, path, KUBE_APPLY_PATCH, json, err);
}

/* Only the manager that applied a field can drop it. So our former manager makes the change, in one rollout, and gives
 * up its fields once the present one shares them. */
static const struct json *hand_over(const struct installer *installer, const struct manifest *manifest,
                                    struct error *err) {
    const struct json *after = apply_as(installer, manifest, KUBE_FORMER_FIELD_MANAGER, manifest->json, err);
    if (!after || installer->dry_run) return after;
    const char *nothing = json_format(installer->arena, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'uid':%s}}",
                                      manifest->resource->api_version, manifest->resource->kind, manifest->name,
                                      json_text(after, "metadata.uid"));
    if (!apply_as(installer, manifest, KUBE_FIELD_MANAGER, manifest->json, err)) return NULL;
    return apply_as(installer, manifest, KUBE_FORMER_FIELD_MANAGER, nothing, err);
}

static bool apply_one(const struct installer *installer, const struct manifest *manifest, struct error *err) {
    const struct json *before, *after = NULL;
    if (!look_up(installer, manifest, &before, err)) return false;
    if (before && manifest->only_if_absent) {
        installer->report(installer->context, manifest, "left alone");
        return true;
    }
    after = is_applied_by(before, KUBE_FORMER_FIELD_MANAGER)
                ? hand_over(installer, manifest, err)
                : apply_as(installer, manifest, KUBE_FIELD_MANAGER, manifest->json, err);
    /* In a dry run the namespace has not really been made. */
    if (!after && !(installer->dry_run && !before && err->kind == ERROR_NOT_FOUND)) return false;
    if (manifest->resource == &kube_deployments) warn_of_dropped_flags(before, after);
    installer->report(installer->context, manifest,
                      !before                           ? "created"
                      : has_same_content(before, after) ? "unchanged"
                                                        : "configured");
    return true;
}

static bool await_established(const struct installer *installer, const struct manifest *crd, struct error *err) {
    struct kube_query query = {.resource = &kube_crds,
                               .field_selector = arena_printf(installer->arena, "metadata.name=%s", crd->name)};
    struct cache_wait wait = {.kube = installer->kube, .query = query, .deadline = clock_now() + ESTABLISH_TIMEOUT};
    const struct json *object;
    bool read, established;
    do {
        read = look_up(installer, crd, &object, err);
        established = condition_of(object, "Established").status == CONDITION_TRUE;
    } while (read && !established && wait_for_change(&wait));
    wait_finish(&wait);
    return established || (read && error_set(err, ERROR_TIMEOUT,
                                             "the server has not accepted the CRD %s; see `kubectl describe crd %s`",
                                             crd->name, crd->name));
}

bool install_would_displace(const struct installer *installer, const struct manifest *manifest) {
    struct error unknown;
    struct kube_request request = {.path = path_of(installer, manifest), .timeout = INSTALL_GLANCE_TIMEOUT};
    const struct json *object = kube_call(installer->kube, installer->arena, &request, &unknown);
    return object && !is_applied_by(object, KUBE_FIELD_MANAGER) && !is_applied_by(object, KUBE_FORMER_FIELD_MANAGER);
}

static bool remove_one(const struct installer *installer, const struct manifest *manifest, struct error *err) {
    const struct json *object;
    if (!look_up(installer, manifest, &object, err)) return false;
    if (!object && manifest->resource == &kube_deployments)
        log_warning("there is no Deployment %s/%s", manifest->namespace, manifest->name);
    if (!object) return true;
    if (installer->dry_run != DRY_RUN_CLIENT &&
        !kube_delete(installer->kube, path_of(installer, manifest), json_text(object, "metadata.uid"), err))
        return false;
    installer->report(installer->context, manifest, "deleted");
    return true;
}

static bool count_pod(void *context, const struct json *pod, UNUSED struct error *err) {
    *(size_t *)context += !list_contains("Succeeded,Failed", json_text(pod, "status.phase"));
    return true;
}

/* They need their permissions until the end, to save state and undo their marks. */
static bool await_pods_gone(const struct installer *installer, const struct controller_home *home, struct error *err) {
    const char *ours = arena_printf(
        installer->arena, "app.kubernetes.io/name=kubectl-autoscale,app.kubernetes.io/instance=%s", home->name);
    struct cache_wait wait = {.kube = installer->kube,
                              .query = {.resource = &kube_pods, .namespace = home->namespace, .label_selector = ours},
                              .deadline = clock_now() + installer->timeout};
    size_t running;
    bool listed;
    do {
        running = 0;
        listed = kube_list(installer->kube, &wait.query, count_pod, &running, NULL, err);
    } while (listed && running && wait_for_change(&wait));
    wait_finish(&wait);
    return listed &&
           (!running || error_set(err, ERROR_TIMEOUT,
                                  "the controller still has %zu pod%s after %s; run this again when they are gone",
                                  running, plural((int64_t)running), duration_text(installer->timeout).text));
}

static bool undo_engines(const struct installer *installer, const char *scope, const char *engines, struct error *err) {
    for (const struct engine *const *each = engine_table; *each; each++) {
        const struct engine *engine = *each;
        if (!engine->uninstall || (engines && !list_contains(engines, engine->name)) ||
            (scope && engine->needs_all_pods))
            continue;
        if (!engine->uninstall(installer->kube, scope, err) && err->kind != ERROR_NOT_FOUND)
            return error_wrap(err, "cannot undo what the %s engine left", engine->name);
    }
    return true;
}

/* One that is read-only has left nothing, and what looks like its work is another controller's. */
static bool stop_controller(const struct installer *installer, const struct installation *present, const char *engines,
                            struct error *err) {
    const struct manifest deployment = deployment_of(present);
    return remove_one(installer, &deployment, err) &&
           (installer->dry_run || (await_pods_gone(installer, &present->home, err) &&
                                   (present->read_only || undo_engines(installer, present->scope, engines, err))));
}

/* The old controller needs its permissions to the end, and only the horizontal engine wakes what it put to sleep. */
static bool make_way(const struct installer *installer, const struct incumbent *incumbent,
                     const struct installation *installation, struct error *err) {
    const struct installation *present = &incumbent->installation;
    bool strands = incumbent->has_horizontal && !list_contains(installation->settings->engines, "horizontal");
    if (installer->dry_run || (present->read_only == installation->read_only && !strands)) return true;
    if (present->read_only && !installation->read_only)
        log_warning("the controller was read-only, and will now make changes");
    return stop_controller(installer, present, NULL, err) ||
           error_hint(err, "run `install --remove`, and then this again");
}

static const char *scope_text(struct arena *arena, const char *scope) {
    return scope ? arena_printf(arena, "the namespace %s", scope) : "all namespaces";
}

static bool check_same_scope(const struct installer *installer, const struct installation *present,
                             const struct installation *installation, struct error *err) {
    return text_equal(present->scope, installation->scope) ||
           error_set(
               err, ERROR_CONFLICT,
               "the controller %s/%s serves %s, and this would make it serve %s; %s%s, or run `install --remove` first",
               present->home.namespace, present->home.name, scope_text(installer->arena, present->scope),
               scope_text(installer->arena, installation->scope), present->scope ? "give -n " : "leave out -n",
               text_or(present->scope, ""));
}

/* A controller for one namespace brings none of what the whole cluster shares. */
static bool check_crds(const struct installer *installer, const struct installation *installation, struct error *err) {
    manifests shared = manifests_shared(installer->arena, installation);
    VEC_EACH (manifest, &shared) {
        if (manifest->resource != &kube_crds || kube_find_type(installer->kube, manifest->name, err)) continue;
        if (err->kind != ERROR_NOT_FOUND) return false;
        return error_set(err, ERROR_FAILED, "the cluster lacks the CRD %s; run `%s install --crds-only` first",
                         manifest->name, program_name());
    }
    return true;
}

/* Two controllers with the same engine would undo each other's work in that namespace. */
static bool check_unserved(const struct installer *installer, const struct installation *installation,
                           struct error *err) {
    struct installation usual = {.settings = installation->settings};
    struct incumbent other;
    struct controller_state state;
    struct error unseen;
    controller_home_parse(installer->arena, DEFAULT_CONFIGMAP, &usual.home, err);
    if (installation->read_only || !read_incumbent(installer, &usual, &other, &unseen) || !other.exists ||
        other.installation.scope ||
        !controller_state_read(installer->kube, installer->arena, DEFAULT_CONFIGMAP, &state, &unseen) ||
        state.read_only)
        return true;
    for (const struct engine *const *engine = engine_table; *engine; engine++)
        if (list_contains(installation->settings->engines, (*engine)->name) &&
            controller_state_engine(&state, (*engine)->name))
            return error_set(err, ERROR_CONFLICT,
                             "the controller " DEFAULT_CONFIGMAP
                             " runs the %s engine in all namespaces already; leave that engine out of one of the two",
                             (*engine)->name);
    return true;
}

static bool is_listed(const manifests *list, const struct manifest *wanted) {
    VEC_EACH (manifest, list)
        if (manifest->resource == wanted->resource && text_equal(manifest->namespace, wanted->namespace) &&
            text_equal(manifest->name, wanted->name))
            return true;
    return false;
}

static bool remove_unless_kept(const struct installer *installer, const manifests *list, const manifests *kept,
                               struct error *err) {
    VEC_EACH (manifest, list)
        if (manifest->resource != &kube_deployments && !manifest->outlives_removal && !is_listed(kept, manifest) &&
            !remove_one(installer, manifest, err))
            return false;
    return true;
}

static bool apply_all(const struct installer *installer, const manifests *list, struct error *err) {
    VEC_EACH (manifest, list) {
        if (apply_one(installer, manifest, err)) continue;
        bool lacks_namespace = err->kind == ERROR_NOT_FOUND && strstr(err->message, "namespaces \"");
        return lacks_namespace ? error_hint(err, "check its name, or create it first")
                               : error_hint(err, "it is safe to run this again");
    }
    VEC_EACH (manifest, list)
        if (manifest->resource == &kube_crds && !installer->dry_run && !await_established(installer, manifest, err))
            return false;
    return true;
}

bool install_apply(const struct installer *installer, const struct installation *installation, struct error *err) {
    manifests list = manifests_build(installer->arena, installation);
    if (!installation->image) return apply_all(installer, &list, err);
    struct incumbent incumbent;
    if (!read_incumbent(installer, installation, &incumbent, err) ||
        !check_same_scope(installer, &incumbent.installation, installation, err))
        return false;
    if (installation->scope &&
        !(check_crds(installer, installation, err) && check_unserved(installer, installation, err)))
        return false;
    manifests former = manifests_build(installer->arena, &incumbent.installation);
    return make_way(installer, &incumbent, installation, err) && apply_all(installer, &list, err) &&
           remove_unless_kept(installer, &former, &list, err);
}

/* Whoever may edit the Deployment must not widen what is undone beyond the namespace that was named. */
static bool read_leaving(const struct installer *installer, const struct installation *installation,
                         struct installation *leaving, struct error *err) {
    struct incumbent incumbent;
    if (!read_incumbent(installer, installation, &incumbent, err)) return false;
    *leaving = incumbent.installation;
    return !installation->scope || text_equal(leaving->scope, installation->scope) ||
           error_set(
               err, ERROR_CONFLICT,
               "the controller %s/%s serves %s; to stop it all the same, name it with --configmap and leave out -n",
               leaving->home.namespace, leaving->home.name, scope_text(installer->arena, leaving->scope));
}

bool install_stop(const struct installer *installer, const struct installation *installation, const char *engines,
                  struct error *err) {
    struct installation leaving;
    return read_leaving(installer, installation, &leaving, err) && stop_controller(installer, &leaving, engines, err);
}

bool install_remove(const struct installer *installer, const struct installation *installation, struct error *err) {
    const struct controller_home *home = &installation->home;
    struct installation leaving;
    if (!read_leaving(installer, installation, &leaving, err)) return false;
    manifests list = manifests_build(installer->arena, &leaving);
    *VEC_PUSH(installer->arena, &list) =
        (struct manifest){.resource = &kube_leases,
                          .namespace = home->namespace,
                          .name = text_or(installation->settings->lease_name, home->name)};
    *VEC_PUSH(installer->arena, &list) =
        (struct manifest){.resource = &kube_config_maps, .namespace = home->namespace, .name = home->status_name};
    *VEC_PUSH(installer->arena, &list) = manifests_cloud_config(installer->arena, installation);
    return stop_controller(installer, &leaving, NULL, err) &&
           remove_unless_kept(installer, &list, &(manifests){0}, err);
}
