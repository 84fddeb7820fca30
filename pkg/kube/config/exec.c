#include "kube/config/exec.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/subprocess.h"
#include "os/os.h"
#include "json/writer.h"

#define EXEC_V1 "client.authentication.k8s.io/v1"
#define UNATTENDED_LIMIT (2 * TIME_MINUTE)
#define INTERACTIVE_LIMIT (10 * TIME_MINUTE)

static bool check_plugin(const struct exec_plugin *plugin, const struct kubeconfig_entry *user, struct error *err) {
    if (!*plugin->command) {
        error_set(err, ERROR_INVALID, "it names no command");
    } else if (!list_contains(EXEC_V1 "," EXEC_V1 "beta1", plugin->api_version)) {
        error_set(err, ERROR_INVALID,
                  "its apiVersion must be " EXEC_V1 " or v1beta1; have your provider's tool write "
                  "the kubeconfig again");
    } else if (*plugin->interactive_mode ? !list_contains("Never,IfAvailable,Always", plugin->interactive_mode)
                                         : text_equal(plugin->api_version, EXEC_V1)) {
        error_set(err, ERROR_INVALID, "its interactiveMode must be Never, IfAvailable or Always");
    } else {
        return true;
    }
    return kubeconfig_blame(user, "exec", err);
}

struct exec_plugin *exec_plugin_parse(struct arena *arena, const struct kubeconfig_entry *user, struct error *err) {
    const struct json *exec = json_get(user->fields, "exec");
    struct exec_plugin *plugin = ARENA_NEW(arena, struct exec_plugin);
    const char *command = json_text(exec, "command");
    plugin->command = strchr(command, '/') ? kubeconfig_path(arena, user, command) : arena_text(arena, command);
    plugin->api_version = json_copy(arena, exec, "apiVersion");
    plugin->install_hint = json_copy(arena, exec, "installHint");
    plugin->interactive_mode = json_copy(arena, exec, "interactiveMode");
    *VEC_PUSH(arena, &plugin->arguments) = plugin->command;
    JSON_EACH (argument, json_get(exec, "args")) *VEC_PUSH(arena, &plugin->arguments) = json_copy(arena, argument, "");
    *VEC_PUSH(arena, &plugin->arguments) = NULL;
    JSON_EACH (variable, json_get(exec, "env"))
        *VEC_PUSH(arena, &plugin->environment) =
            arena_printf(arena, "%s=%s", json_text(variable, "name"), json_text(variable, "value"));
    return check_plugin(plugin, user, err) ? plugin : NULL;
}

static void add_unless_set(struct arena *arena, text_list *environment, const char *variable) {
    size_t prefix = strcspn(variable, "=") + 1;
    VEC_EACH (earlier, environment)
        if (strncmp(*earlier, variable, prefix) == 0) return;
    *VEC_PUSH(arena, environment) = variable;
}

static const char *const *make_environment(struct arena *arena, const struct exec_plugin *plugin, bool interactive) {
    struct buf info = {0};
    json_write(&info, "{'kind':'ExecCredential','apiVersion':%s,'spec':{'interactive':%c", plugin->api_version,
               (int)interactive);
    if (plugin->cluster_info) buf_printf(&info, ",\"cluster\":%s", plugin->cluster_info);
    text_list environment = {0};
    add_unless_set(arena, &environment, arena_printf(arena, "KUBERNETES_EXEC_INFO=%s}}", arena_take(arena, &info)));
    for (size_t i = plugin->environment.len; i-- > 0;)
        add_unless_set(arena, &environment, plugin->environment.items[i]);
    for (char **variable = environ; *variable; variable++) add_unless_set(arena, &environment, *variable);
    *VEC_PUSH(arena, &environment) = NULL;
    return environment.items;
}

static bool run_program(struct arena *arena, const struct exec_plugin *plugin, struct buf *output, int64_t deadline,
                        struct error *err) {
    bool interactive = !text_equal(plugin->interactive_mode, "Never") && isatty(STDIN_FILENO);
    if (!interactive && text_equal(plugin->interactive_mode, "Always"))
        return error_set(err, ERROR_FAILED, "it needs a terminal (interactiveMode: Always); run this from one");
    struct subprocess process = {.arguments = plugin->arguments.items,
                                 .environment = make_environment(arena, plugin, interactive),
                                 .shares_input = interactive,
                                 .max_bytes = MIB,
                                 .deadline =
                                     MIN(deadline, clock_now() + (interactive ? INTERACTIVE_LIMIT : UNATTENDED_LIMIT)),
                                 .output = output};
    if (subprocess_run(&process, err)) return true;
    if (process.exit_status) return error_hint(err, "log in to your provider again");
    if (err->kind != ERROR_NOT_FOUND) return false;
    err->kind = ERROR_FAILED;
    return error_hint(err, "%s", text_or(plugin->install_hint, "install it, or correct the kubeconfig's exec command"));
}

static bool check_reply(const struct exec_plugin *plugin, const struct json *reply, struct error *err) {
    if (!text_equal(json_text(reply, "kind"), "ExecCredential"))
        return error_set(err, ERROR_FAILED, "it did not print an ExecCredential in JSON; run it by hand to see why");
    if (!text_equal(json_text(reply, "apiVersion"), plugin->api_version))
        return error_set(err, ERROR_FAILED, "it answered in %s, and the kubeconfig asks for %s; make the two agree",
                         json_text(reply, "apiVersion"), plugin->api_version);
    return *json_text(reply, "status.token") || *json_text(reply, "status.clientCertificateData") ||
           error_set(err, ERROR_FAILED, "it gave neither a token nor a certificate");
}

const struct json *exec_plugin_run(struct arena *arena, const struct exec_plugin *plugin, int64_t deadline,
                                   struct error *err) {
    struct buf output = {0};
    bool ok = run_program(arena, plugin, &output, deadline, err);
    const struct json *reply = ok ? json_parse(arena, buf_str(&output), err) : NULL;
    buf_release(&output);
    if (ok && check_reply(plugin, reply, err)) return json_get(reply, "status");
    error_wrap(err, "credential plugin %s", plugin->command);
    return NULL;
}
