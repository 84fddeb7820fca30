#include "kube/config/connection.h"

#include <unistd.h>

#include "base/base64.h"
#include "base/file.h"
#include "net/http.h"
#include "json/writer.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

struct resolver {
    struct arena *arena, scratch;
    const struct kube_options *options;
    struct kubeconfig_entry context, cluster, user;
    struct pem_source authority;
    struct str authority_pem;
    struct url server;
    struct kube_connection *out;
    struct error *err;
};

static const char *flag_or_field(struct resolver *resolver, const char *flag, const struct kubeconfig_entry *entry,
                                 const char *field) {
    return arena_text(resolver->arena, text_or(flag, json_text(entry->fields, field)));
}

static bool refuse(struct resolver *resolver, const struct kubeconfig_entry *entry, const char *field,
                   const char *problem) {
    error_set(resolver->err, ERROR_INVALID, "%s", problem);
    return kubeconfig_blame(entry, field, resolver->err);
}

/* A flag's file, else the entry's FIELD or FIELD-data. */
static bool choose_pem(struct resolver *resolver, const char *flag, const struct kubeconfig_entry *entry,
                       const char *field, struct pem_source *source) {
    source->file = arena_text(resolver->arena, flag);
    if (*source->file) return true;
    struct short_text data_field = short_printf("%s-data", field);
    struct str encoded = str_of(json_text(entry->fields, data_field.text));
    source->file = kubeconfig_path(resolver->arena, entry, json_text(entry->fields, field));
    if (*source->file && encoded.len)
        return refuse(resolver, entry, field, "it is given both as a file and as data; remove one");
    struct buf decoded = {0};
    bool ok = base64_decode(&decoded, encoded);
    source->data.len = decoded.len;
    source->data.ptr = arena_take(resolver->arena, &decoded);
    return ok || refuse(resolver, entry, data_field.text, "it is not base64; copy the whole value again");
}

static bool choose_authority(struct resolver *resolver) {
    const struct kube_options *options = resolver->options;
    bool file_given = !text_empty(options->certificate_authority);
    if (options->insecure_skip_tls_verify && file_given)
        return error_set(resolver->err, ERROR_USAGE,
                         "--certificate-authority and --insecure-skip-tls-verify contradict each other; drop one");
    resolver->out->insecure = options->insecure_skip_tls_verify;
    if (resolver->out->insecure) return true;
    if (!choose_pem(resolver, options->certificate_authority, &resolver->cluster, "certificate-authority",
                    &resolver->authority))
        return false;
    resolver->out->insecure = !file_given && json_bool(resolver->cluster.fields, "insecure-skip-tls-verify");
    return !resolver->out->insecure || !pem_source_is_set(&resolver->authority) ||
           refuse(resolver, &resolver->cluster, "insecure-skip-tls-verify",
                  "it contradicts the cluster's certificate authority; remove one");
}

static bool load_authority(struct resolver *resolver) {
    const struct pem_source *authority = &resolver->authority;
    struct error *err = resolver->err;
    if (!pem_source_is_set(authority)) return true;
    if (!pem_source_read(&resolver->scratch, authority, &resolver->authority_pem, err))
        return error_set(err, ERROR_INVALID, "certificate authority: %s", err->message);
    resolver->out->trust = tls_trust_parse(resolver->authority_pem, err);
    if (resolver->out->trust) return true;
    return *authority->file ? error_wrap(err, "certificate authority %s", authority->file)
                            : kubeconfig_blame(&resolver->cluster, "certificate-authority-data", err);
}

static const char *describe_cluster(struct resolver *resolver) {
    const struct kube_connection *out = resolver->out;
    const struct json *extension =
        json_find(json_get(resolver->cluster.fields, "extensions"), "name", "client.authentication.k8s.io/exec");
    struct buf info = {0}, authority = {0};
    base64_encode(&authority, resolver->authority_pem);
    json_write(&info, "{'server':%s,'config':%p", out->server, (const void *)json_get(extension, "extension"));
    json_write_nonempty(&info, "tls-server-name", out->tls_server_name);
    json_write_nonempty(&info, "certificate-authority-data", arena_take(&resolver->scratch, &authority));
    json_write_nonempty(&info, "proxy-url", out->proxy);
    if (out->insecure) json_write(&info, "'insecure-skip-tls-verify':true");
    json_write(&info, "}");
    return arena_take(resolver->arena, &info);
}

static bool choose_certificate(struct resolver *resolver) {
    struct credential_sources *sources = &resolver->out->sources;
    const struct kubeconfig_entry *user = &resolver->user;
    if (!choose_pem(resolver, resolver->options->client_certificate, user, "client-certificate",
                    &sources->certificate) ||
        !choose_pem(resolver, resolver->options->client_key, user, "client-key", &sources->key))
        return false;
    return !pem_source_is_set(&sources->certificate) || pem_source_is_set(&sources->key) ||
           refuse(resolver, user, "client-key", "the client certificate has no key; add client-key or client-key-data");
}

static bool choose_credentials(struct resolver *resolver) {
    struct credential_sources *sources = &resolver->out->sources;
    const struct kubeconfig_entry *user = &resolver->user;
    bool token_given = !text_empty(resolver->options->token);
    sources->token = flag_or_field(resolver, resolver->options->token, user, "token");
    if (!token_given && *json_text(user->fields, "tokenFile"))
        sources->token_file = kubeconfig_path(resolver->arena, user, json_text(user->fields, "tokenFile"));
    if (*json_text(user->fields, "username"))
        sources->basic = arena_printf(resolver->arena, "%s:%s", json_text(user->fields, "username"),
                                      json_text(user->fields, "password"));
    if (!token_given && json_get(user->fields, "auth-provider"))
        return refuse(
            resolver, user, "auth-provider",
            "it is not supported; switch to your provider's exec plugin (kubelogin for OIDC), or give --token");
    if (!json_get(user->fields, "exec") || *sources->token || sources->token_file || sources->basic ||
        pem_source_is_set(&sources->certificate))
        return true;
    struct exec_plugin *plugin = exec_plugin_parse(resolver->arena, user, resolver->err);
    if (plugin && json_bool(user->fields, "exec.provideClusterInfo")) plugin->cluster_info = describe_cluster(resolver);
    sources->plugin = plugin;
    return plugin != NULL;
}

static bool impersonate(struct buf *headers, const char *suffix, const char *value, struct error *err) {
    struct buf name = {0};
    buf_printf(&name, "Impersonate-%s", suffix);
    bool ok = !*value || http_add_header(headers, buf_str(&name), str_of(value), err);
    buf_release(&name);
    return ok;
}

static bool choose_impersonation(struct resolver *resolver) {
    const struct kube_options *options = resolver->options;
    const struct json *fields = resolver->user.fields;
    struct error *err = resolver->err;
    struct buf headers = {0};
    const char *user = text_or(options->as, json_text(fields, "as"));
    bool ok = impersonate(&headers, "User", user, err) &&
              impersonate(&headers, "Uid", text_or(options->as_uid, json_text(fields, "as-uid")), err);
    VEC_EACH (group, &options->as_groups) ok = ok && impersonate(&headers, "Group", *group, err);
    if (!options->as_groups.len)
        JSON_EACH (group, json_get(fields, "as-groups")) ok = ok && impersonate(&headers, "Group", group->text, err);
    JSON_EACH (extra, json_get(fields, "as-user-extra")) {
        const char *suffix = arena_printf(&resolver->scratch, "Extra-%s", url_encode(&resolver->scratch, extra->key));
        if (extra->type != JSON_ARRAY)
            ok = ok && refuse(resolver, &resolver->user, "as-user-extra", "each value must be a list");
        JSON_EACH (value, extra) ok = ok && impersonate(&headers, suffix, value->text, err);
    }
    if (ok && headers.len && !*user)
        ok = error_set(err, ERROR_USAGE, "acting as a group or a UID needs a user too; add --as");
    resolver->out->impersonation = arena_take(resolver->arena, &headers);
    return ok;
}

static bool is_in_pod(void) {
    return !text_empty(getenv("KUBERNETES_SERVICE_HOST")) && !text_empty(getenv("KUBERNETES_SERVICE_PORT")) &&
           access(SERVICE_ACCOUNT "token", F_OK) == 0;
}

static void use_service_account(struct resolver *resolver) {
    const char *host = text_or(getenv("KUBERNETES_SERVICE_HOST"), "");
    resolver->out->server = arena_printf(resolver->arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host,
                                         text_or(getenv("KUBERNETES_SERVICE_PORT"), ""));
    if (text_empty(resolver->options->token)) resolver->out->sources.token_file = SERVICE_ACCOUNT "token";
    if (!resolver->out->insecure && !pem_source_is_set(&resolver->authority))
        resolver->authority.file = SERVICE_ACCOUNT "ca.crt";
}

static const char *choose_namespace(struct resolver *resolver) {
    const char *chosen = flag_or_field(resolver, resolver->options->namespace, &resolver->context, "namespace");
    if (*chosen || !is_in_pod()) return text_or(chosen, "default");
    struct str text = str_of(getenv("POD_NAMESPACE"));
    struct error ignored;
    if (!text.len) file_read(&resolver->scratch, SERVICE_ACCOUNT "namespace", KIB, &text, &ignored);
    return text_or(arena_str(resolver->arena, str_trim(text)), "default");
}

static bool explain_no_server(struct resolver *resolver, const struct kubeconfig *config) {
    if (resolver->cluster.file)
        return refuse(resolver, &resolver->cluster, "server", "the cluster has no server; add its URL");
    if (resolver->context.file) return refuse(resolver, &resolver->context, "cluster", "the context names no cluster");
    if (config->found)
        return error_set(resolver->err, ERROR_INVALID,
                         "kubeconfig %s has no current-context; give --context, or run `kubectl config use-context`",
                         config->searched);
    return error_set(resolver->err, ERROR_INVALID,
                     "no cluster to connect to: there is no kubeconfig at %s; give --kubeconfig or set KUBECONFIG",
                     config->searched);
}

static bool choose_server(struct resolver *resolver, const struct kubeconfig *config) {
    struct kube_connection *out = resolver->out;
    const struct kube_options *options = resolver->options;
    bool server_given = !text_empty(options->server);
    out->server = flag_or_field(resolver, options->server, &resolver->cluster, "server");
    out->proxy = flag_or_field(resolver, NULL, &resolver->cluster, "proxy-url");
    out->disable_compression =
        options->disable_compression || json_bool(resolver->cluster.fields, "disable-compression");
    /* The kubeconfig's tls-server-name does not apply to a server given by flag. */
    out->tls_server_name =
        server_given ? arena_text(resolver->arena, options->tls_server_name)
                     : flag_or_field(resolver, options->tls_server_name, &resolver->cluster, "tls-server-name");
    if (!*out->server) {
        if (resolver->context.file || resolver->cluster.file || !is_in_pod())
            return explain_no_server(resolver, config);
        use_service_account(resolver);
    }
    if (!strstr(out->server, "://")) {
        bool has_tls =
            out->insecure || pem_source_is_set(&resolver->authority) || pem_source_is_set(&out->sources.certificate);
        out->server = arena_printf(resolver->arena, "%s://%s", has_tls ? "https" : "http", out->server);
    }
    if (!url_parse(&resolver->scratch, out->server, NULL, &resolver->server, resolver->err))
        return server_given ? error_set(resolver->err, ERROR_USAGE, "--server: %s", resolver->err->message)
                            : kubeconfig_blame(&resolver->cluster, "server", resolver->err);
    struct url proxy;
    if (*out->proxy && !url_parse(&resolver->scratch, out->proxy, "http", &proxy, resolver->err))
        return kubeconfig_blame(&resolver->cluster, "proxy-url", resolver->err);
    return true;
}

static bool resolve(struct resolver *resolver, const struct kubeconfig *config) {
    const struct kube_options *options = resolver->options;
    struct error *err = resolver->err;
    if (!kubeconfig_find(config, KUBECONFIG_CONTEXTS, text_or(options->context, config->current_context),
                         &resolver->context, err))
        return false;
    const struct json *context = resolver->context.fields;
    if (!kubeconfig_find(config, KUBECONFIG_CLUSTERS, text_or(options->cluster, json_text(context, "cluster")),
                         &resolver->cluster, err) ||
        !kubeconfig_find(config, KUBECONFIG_USERS, text_or(options->user, json_text(context, "user")), &resolver->user,
                         err) ||
        !choose_authority(resolver) || !choose_certificate(resolver) || !choose_server(resolver, config) ||
        !choose_impersonation(resolver))
        return false;
    resolver->out->namespace = choose_namespace(resolver);
    if (url_is_tls(&resolver->server)) return load_authority(resolver) && choose_credentials(resolver);
    /* Credentials never travel in the clear. */
    resolver->out->sources = (struct credential_sources){0};
    return true;
}

bool kube_connection_resolve(struct arena *arena, const struct kubeconfig *config, const struct kube_options *options,
                             struct kube_connection *connection, struct error *err) {
    *connection = (struct kube_connection){0};
    struct resolver resolver = {.arena = arena, .options = options, .out = connection, .err = err};
    bool ok = resolve(&resolver, config);
    arena_release(&resolver.scratch);
    return ok;
}
