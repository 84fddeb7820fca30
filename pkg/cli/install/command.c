#include "cli/commands.h"

#include "base/file.h"
#include "base/log.h"
#include "base/program.h"
#include "cli/targets.h"
#include "controller/install.h"
#include "controller/query_admission.h"
#include "json/writer.h"

struct install_options {
    const char *image, *token_secret;
    text_list header_secrets;
    bool read_only, crds_only, stop, remove;
    int64_t replicas, timeout;
};
enum { KUBECONFIG_MAX_BYTES = 512 << 10 };
#define AT(member) offsetof(struct install_options, member)

static const struct flag flags[] = {
    {.name = "image",
     .type = FLAG_TEXT,
     .at = AT(image),
     .value_name = "IMAGE",
     .help = "the controller's container image"},
    {.name = "read-only",
     .type = FLAG_BOOL,
     .at = AT(read_only),
     .help = "a controller that may only read, and shows in `status` what it would do"},
    {.name = "prometheus-token-secret",
     .type = FLAG_TEXT,
     .at = AT(token_secret),
     .value_name = "SECRET[/KEY]",
     .help = "the Secret that holds Prometheus's bearer token; the key is token by default"},
    {.name = "prometheus-header-secret",
     .type = FLAG_TEXTS,
     .at = AT(header_secrets),
     .value_name = "HEADER=SECRET/KEY",
     .help = "send Prometheus a header whose value is in a Secret. May be repeated"},
    {.name = "crds-only",
     .type = FLAG_BOOL,
     .at = AT(crds_only),
     .help = "only the CRDs, and the roles that let users at them"},
    {.name = "replicas",
     .type = FLAG_INT,
     .at = AT(replicas),
     .value_name = "N",
     .fallback = "2",
     .help = "one leads, and the others stand by"},
    {.name = "stop",
     .type = FLAG_BOOL,
     .at = AT(stop),
     .help = "delete only the Deployment, and wake the workloads that sleep"},
    {.name = "remove",
     .type = FLAG_BOOL,
     .at = AT(remove),
     .help = "take the controller away; keep CRDs, objects, history and settings"},
    {.name = "timeout",
     .type = FLAG_DURATION,
     .at = AT(timeout),
     .value_name = "DURATION",
     .fallback = "2m",
     .help = "how long to wait for the pods of a controller that is stopped to end"},
    {0},
};

static bool check_usage(const struct invocation *call, struct error *err) {
    const struct install_options *options = call->options;
    if (!text_empty(options->image) + options->crds_only + options->stop + options->remove != 1)
        return error_set(
            err, ERROR_USAGE,
            "give one of --image IMAGE, --crds-only, --stop or --remove; `./build.sh image` makes an image");
    if (options->replicas < 1 || options->replicas > INT32_MAX)
        return error_set(err, ERROR_USAGE, "--replicas must be 1 or more");
    if ((options->stop || options->remove) && call->output != OUTPUT_TABLE)
        return error_set(err, ERROR_USAGE, "--stop and --remove print no manifests; leave out -o");
    if (text_empty(options->image) && (options->read_only || options->token_secret || options->header_secrets.len))
        return error_set(err, ERROR_USAGE,
                         "--read-only and the flags for Secrets describe a controller; give them with --image");
    VEC_EACH (flag, &call->setting_flags)
        if (setting_is_secret(setting_find(flag->name), flag->value) &&
            !(text_equal(flag->name, "prometheus-header") && credential_is_tenant_header(flag->value)))
            return error_set(
                err, ERROR_USAGE,
                "--%s holds a secret, which would stand in the Deployment for all to read; put it in a Secret, and give --prometheus-token-secret or --prometheus-header-secret",
                flag->name);
    return true;
}

/* The file is on this machine, so the controller gets its content and not its path. */
static bool take_cloud_config(struct invocation *call, struct installation *installation, struct error *err) {
    struct arena *arena = &call->arena;
    const char *path = assignments_get(&call->setting_flags, "cloud-config");
    if (text_empty(path) || text_empty(installation->image)) return true;
    if (!file_read_argument(arena, path, KUBECONFIG_MAX_BYTES, &installation->cloud_config, err) ||
        !credential_check_kubeconfig(arena, installation->cloud_config, err))
        return error_wrap(err, "--cloud-config");
    assignments_put(arena, &call->setting_flags, "cloud-config", NULL);
    const char *secret = manifests_cloud_config(arena, installation).name;
    *VEC_PUSH(arena, &installation->credentials) =
        (struct secret_credential){.secret = secret, .key = CLOUD_CONFIG_KEY, .file_flag = "cloud-config"};
    return true;
}

static bool take_credentials(struct invocation *call, struct installation *installation, struct error *err) {
    const struct install_options *options = call->options;
    struct arena *arena = &call->arena;
    if (options->token_secret &&
        !credential_parse_token(arena, options->token_secret, VEC_PUSH(arena, &installation->credentials), err))
        return false;
    VEC_EACH (text, &options->header_secrets)
        if (!credential_parse_header(arena, *text, VEC_PUSH(arena, &installation->credentials), err)) return false;
    return take_cloud_config(call, installation, err);
}

/* So that another autoscaler's arguments can be passed as they are. */
static void drop_own_flags(struct invocation *call) {
    static const char *const own[] = {"address", "leader-elect", "leader-elect-resource-namespace"};
    for (size_t i = 0; i < COUNT(own); i++) {
        if (invocation_has(call, own[i])) log_warning("--%s is left out, since install chooses that itself", own[i]);
        assignments_put(&call->arena, &call->setting_flags, own[i], NULL);
    }
}

static void report(void *context, const struct manifest *manifest, const char *outcome) {
    struct invocation *call = context;
    if (call->output != OUTPUT_TABLE) return;
    output_printf(
        "%s %s%s\n",
        target_full_name(&call->arena, manifest->resource->api_version, manifest->resource->kind, manifest->name),
        outcome, call->dry_run ? " (dry run)" : "");
}

/* What another project defined is left out, so that the output can be piped to kubectl apply. */
static void print_manifests(struct invocation *call, const struct installer *installer, const manifests *list) {
    struct buf out = {0}, items = {0};
    VEC_EACH (manifest, list) {
        if (manifest->only_if_absent && installer->kube && install_would_displace(installer, manifest)) {
            log_info("leaving out the %s %s, which exists already", manifest->resource->kind, manifest->name);
        } else if (manifest->is_secret && call->output != OUTPUT_TABLE) {
            log_info("leaving out the Secret %s/%s, whose key " CLOUD_CONFIG_KEY
                     " must hold the file of --cloud-config",
                     manifest->namespace, manifest->name);
        } else if (call->output == OUTPUT_YAML) {
            buf_separate(&out, "---\n");
            output_add_document(&out, OUTPUT_YAML, str_of(manifest->json));
        } else if (call->output == OUTPUT_JSON) {
            json_write_raw(&items, manifest->json);
        } else {
            report(call, manifest, "applied");
        }
    }
    if (call->output == OUTPUT_JSON)
        output_add_document(
            &out, OUTPUT_JSON,
            str_of(arena_printf(&call->arena, "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[%s]}",
                                buf_text(&items))));
    output_finish(&out);
    buf_release(&items);
}

/* The ConfigMap wins over flags, so engines that it turns on need their permissions too. */
static const struct settings *settings_to_expect(struct invocation *call, const struct installer *installer,
                                                 const struct controller_home *home) {
    struct error ignored;
    struct kube_request request = {.path = controller_settings_path(&call->arena, home),
                                   .timeout = call->dry_run == DRY_RUN_CLIENT ? INSTALL_GLANCE_TIMEOUT : 0};
    const struct json *object = installer->kube ? kube_call(installer->kube, &call->arena, &request, &ignored) : NULL;
    assignments data = assignments_decode(&call->arena, json_get(object, "data"));
    const struct settings *settings = settings_build(&call->setting_flags, &data, &ignored);
    if (!settings)
        log_warning("the ConfigMap is bad, so the permissions suit the flags alone: %s", ignored.message);
    else if (SETTING_GIVEN(call->settings, engines) && !text_equal(settings->engines, call->settings->engines))
        log_warning("the ConfigMap sets engines=%s, which wins over --engines", settings->engines);
    return settings ? settings : settings_retain(call->settings);
}

static const char *home_flag(struct arena *arena, const struct controller_home *home) {
    const char *configmap = arena_printf(arena, "%s/%s", home->namespace, home->name);
    return text_equal(configmap, DEFAULT_CONFIGMAP) ? "" : arena_printf(arena, " --configmap %s", configmap);
}

/* Under -n the controller serves that namespace, and lives there unless --configmap says otherwise. */
static bool choose_place(struct invocation *call, struct installation *installation, struct error *err) {
    const struct install_options *options = call->options;
    const char *namespace = call->shared.kube.namespace;
    if (!controller_home_parse(&call->arena, call->shared.configmap, &installation->home, err)) return false;
    if (text_empty(namespace) || options->crds_only) return true;
    if (!str_consists_of(str_of(namespace), DNS_LABEL_CHARACTERS))
        return error_set(err, ERROR_USAGE, "-n: \"%s\" is not the name of a namespace", namespace);
    if (text_starts(DEFAULT_CONFIGMAP, arena_printf(&call->arena, "%s/", namespace)))
        return error_set(
            err, ERROR_USAGE,
            "-n names the one namespace that the controller is to serve, and %s is only where it lives; leave out -n",
            namespace);
    installation->scope = namespace;
    if (!invocation_has(call, "configmap")) installation->home.namespace = namespace;
    return true;
}

static bool carry_out(struct invocation *call, const struct installer *installer, struct installation *installation,
                      struct error *err) {
    const struct install_options *options = call->options;
    if (options->remove) return install_remove(installer, installation, err);
    if (options->stop)
        return install_stop(installer, installation,
                            SETTING_GIVEN(call->settings, engines) ? call->settings->engines : NULL, err);
    if (installation->scope && list_contains(installation->settings->engines, "nodes"))
        return error_set(err, ERROR_USAGE, "the nodes engine works on the whole cluster; leave out that engine, or -n");
    installation->lacks_admission =
        installer->kube && !installation->scope &&
        query_admission_is_unavailable(installer->kube, &call->arena, INSTALL_GLANCE_TIMEOUT);
    if (installation->lacks_admission)
        log_warning("this cluster cannot check who writes a Prometheus query, so the roles edit and admin may not "
                    "write ScalePolicies; run this again on Kubernetes 1.30 or later");
    manifests list = manifests_build(&call->arena, installation);
    if (call->dry_run != DRY_RUN_CLIENT && !install_apply(installer, installation, err)) return false;
    if (call->dry_run == DRY_RUN_CLIENT || call->output != OUTPUT_TABLE) print_manifests(call, installer, &list);
    if (options->image && !call->dry_run)
        log_info("`%s status%s` shows when the controller is up", program_name(),
                 home_flag(&call->arena, &installation->home));
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    const struct install_options *options = call->options;
    struct installation installation = {.image = options->image,
                                        .replicas = options->replicas,
                                        .read_only = options->read_only,
                                        .flags = &call->setting_flags};
    if (!check_usage(call, err) || !choose_place(call, &installation, err)) return false;
    drop_own_flags(call);
    if (!take_credentials(call, &installation, err)) return false;
    /* Printing needs no cluster. */
    struct installer installer = {.kube = invocation_kube(call, err),
                                  .arena = &call->arena,
                                  .dry_run = call->dry_run,
                                  .timeout = options->timeout,
                                  .report = report,
                                  .context = call};
    if (!installer.kube && (call->dry_run != DRY_RUN_CLIENT || options->stop || options->remove)) return false;
    installation.settings = settings_to_expect(call, &installer, &installation.home);
    if (list_contains(installation.settings->engines, "vertical") ||
        list_contains(installation.settings->engines, "horizontal"))
        installation.prometheus = installation.settings->prometheus_address;
    bool done = carry_out(call, &installer, &installation, err);
    settings_release(installation.settings);
    return done;
}

const struct command install_command = {
    .name = "install",
    .summary = "Install the controller or just its CRDs, or remove it",
    .usage = "install --image IMAGE [-n NAMESPACE] [--read-only] [--engines LIST] [--SETTING=VALUE...]\n"
             "install --crds-only\n"
             "install --stop | --remove",
    .about = "Apply all that the controller needs: its namespace, the CRDs, a service account with the least\n"
             "permissions that the chosen engines need, roles that aggregate into view and edit, and a\n"
             "Deployment. Existing VPA CRDs are left alone. Settings given here become its flags. It is safe\n"
             "to repeat, which is also how to upgrade. With -n it serves that namespace alone, and gets only Roles.",
    .examples = "# Install or upgrade\n"
                "$0 install --image registry.example/kubectl-autoscale:" VERSION "\n\n"
                "# Try it with read permissions alone\n"
                "$0 install --image registry.example/kubectl-autoscale:" VERSION " --read-only\n\n"
                "# For one team, once the cluster has the CRDs\n"
                "$0 install --image registry.example/kubectl-autoscale:" VERSION " -n shop\n\n"
                "# Print the manifests, to keep in git\n"
                "$0 install --image registry.example/kubectl-autoscale:" VERSION " --dry-run=client -o yaml\n\n"
                "# To try `run` from your own machine\n"
                "$0 install --crds-only\n",
    .flags = flags,
    .options_size = sizeof(struct install_options),
    .takes = TAKES_CONNECTION | TAKES_DRY_RUN | TAKES_CONFIGMAP,
    .settings = EVERY_SETTING,
    .outputs = "json,yaml",
    .run = run,
};
