#include "kube/failure.h"

#include "base/timestamp.h"

enum { MAX_QUOTED_BYTES = 200, MAX_SEGMENTS = 8 };

/* What a request asks for in RBAC's words, such as: list deployments.apps in the namespace shop. */
static const char *describe(struct arena *arena, const char *method, const char *whole_path) {
    struct str rest, query, parts[MAX_SEGMENTS + 1] = {0};
    str_cut(str_of(whole_path), '?', &rest, &query);
    const char *path = arena_str(arena, rest);
    str_strip_prefix(&rest, "/");
    size_t count = 0;
    while (count < MAX_SEGMENTS && str_next(&rest, '/', &parts[count])) count++;
    bool grouped = str_is(parts[0], "apis");
    size_t at = grouped ? 3 : 2;
    if (at >= count || (!grouped && !str_is(parts[0], "api"))) return arena_printf(arena, "%s %s", method, path);
    struct str namespace = {0};
    if (str_is(parts[at], "namespaces") && at + 2 < count) namespace = parts[at + 1], at += 2;

    const char *reading = at + 1 < count ? "get" : strstr(query.ptr, "watch=true") ? "watch" : "list";
    struct buf text = {0};
    buf_printf(&text, "%s %.*s",
               text_equal(method, "POST")     ? "create"
               : text_equal(method, "PUT")    ? "update"
               : text_equal(method, "PATCH")  ? "patch"
               : text_equal(method, "DELETE") ? "delete"
                                              : reading,
               STR_ARG(parts[at]));
    if (grouped) buf_printf(&text, ".%.*s", STR_ARG(parts[1]));
    if (at + 2 < count) buf_printf(&text, "/%.*s", STR_ARG(parts[at + 2]));
    if (namespace.len) buf_printf(&text, " in the namespace %.*s", STR_ARG(namespace));
    return arena_take(arena, &text);
}

static bool explain_unauthorized(const struct kube_failure *failure, struct error *err) {
    if (!failure->had_credentials)
        return error_set(err, ERROR_UNAUTHORIZED,
                         "%s wants credentials, and none were sent; choose a user with --user, or give --token",
                         failure->server);
    if (failure->expired_at)
        return error_set(err, ERROR_UNAUTHORIZED,
                         "%s refused the credentials: the client certificate expired at %s; get a new kubeconfig",
                         failure->server, timestamp_text(failure->expired_at).text);
    return error_set(err, ERROR_UNAUTHORIZED,
                     "%s refused the credentials (Unauthorized): they have expired, or are for another cluster; log in "
                     "again or renew the token",
                     failure->server);
}

/* The start of a reply that is not a Status. */
static const char *quote(struct arena *arena, struct str body) {
    struct str line, rest;
    str_cut(str_trim(body), '\n', &line, &rest);
    struct buf text = {0};
    buf_add_printable(&text, str_trim((struct str){line.ptr, MIN(line.len, (size_t)MAX_QUOTED_BYTES)}));
    return arena_take(arena, &text);
}

enum error_kind kube_failure_kind(int code, const struct json *status) {
    if (json_find(json_at(status, "details.causes"), "reason", "ResourceVersionTooLarge")) return ERROR_GONE;
    return text_equal(json_text(status, "reason"), "AlreadyExists") ? ERROR_EXISTS : http_error_kind(code);
}

/* The words of the admission policy that refused a request, without the names that the server puts first; or NULL. */
static const char *admission_refusal(struct arena *arena, const char *message) {
    static const char before_name[] = "ValidatingAdmissionPolicy '", before_words[] = "' denied request: ";
    const char *name = strstr(message, before_name), *words = name ? strstr(name, before_words) : NULL;
    if (!words) return NULL;
    name += strlen(before_name);
    return arena_printf(arena, "refused by the admission policy %.*s: %s", (int)strcspn(name, "'"), name,
                        words + strlen(before_words));
}

static bool explain(struct arena *arena, const struct kube_failure *failure, struct error *err) {
    if (failure->status == HTTP_UNAUTHORIZED) return explain_unauthorized(failure, err);
    const struct json *status = json_parse(arena, failure->body, err);
    const char *message = json_text(status, "message"), *action = describe(arena, failure->method, failure->path);
    enum error_kind kind = kube_failure_kind(failure->status, status);
    if (kind == ERROR_NOT_FOUND && !*json_text(status, "details.name")) {
        error_fill(err, kind, "cannot %s: the server does not have that resource", action);
        err->api_missing = true;
        return false;
    }
    const char *refusal = kind == ERROR_FORBIDDEN ? admission_refusal(arena, message) : NULL;
    if (refusal) return error_set(err, kind, "%s", refusal);
    /* RBAC and admission refuse with the same reason. Their words choose only the hint. */
    if (kind == ERROR_FORBIDDEN && strstr(message, "User \"") && strstr(message, "\" cannot "))
        return error_set(err, kind, "%s; ask an administrator for a role that allows it", message);
    if (!*message) {
        const char *quoted = quote(arena, failure->body);
        return error_set(err, kind, "cannot %s: %s answered HTTP %d%s%s", action, failure->server, failure->status,
                         *quoted ? ": " : "", quoted);
    }
    /* These messages name their object already. */
    if (kind == ERROR_NOT_FOUND || kind == ERROR_EXISTS || kind == ERROR_CONFLICT ||
        failure->status == HTTP_UNPROCESSABLE)
        return error_set(err, kind, "%s", message);
    return error_set(err, kind, "cannot %s: %s", action, message);
}

bool kube_explain_failure(const struct kube_failure *failure, struct error *err) {
    struct arena arena = {0};
    explain(&arena, failure, err);
    err->http_status = (short)failure->status;
    arena_release(&arena);
    return false;
}
