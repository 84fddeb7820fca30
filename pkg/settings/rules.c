#include "settings/rules.h"

#include "base/timestamp.h"

static bool check_lease_timing(const struct settings *s, struct error *err) {
    if (s->lease_renew_deadline >= s->lease_duration)
        return error_set(err, ERROR_INVALID,
                         "leader-elect-renew-deadline (%s) must be shorter than leader-elect-lease-duration (%s)",
                         duration_text(s->lease_renew_deadline).text, duration_text(s->lease_duration).text);
    if (s->lease_retry_period >= s->lease_renew_deadline)
        return error_set(err, ERROR_INVALID,
                         "leader-elect-retry-period (%s) must be shorter than leader-elect-renew-deadline (%s)",
                         duration_text(s->lease_retry_period).text, duration_text(s->lease_renew_deadline).text);
    return true;
}

static bool check_vpa_namespaces(const struct settings *s, struct error *err) {
    if (!*s->vpa_namespace || !*s->ignored_vpa_namespaces) return true;
    return error_set(err, ERROR_INVALID, "give vpa-object-namespace or ignored-vpa-object-namespaces, not both");
}

bool settings_check_whole(const struct settings *settings, struct error *err) {
    static bool (*const rules[])(const struct settings *, struct error *) = {
        check_lease_timing,
        check_vpa_namespaces,
        check_node_groups_in_force,
    };
    for (size_t i = 0; i < COUNT(rules); i++)
        if (!rules[i](settings, err)) return false;
    return true;
}

static bool parse_gate(struct str item, struct str *name, bool *on) {
    struct str value;
    bool has_value = str_cut(item, '=', name, &value);
    *name = str_trim(*name);
    return has_value && str_to_bool(str_trim(value), on);
}

bool check_feature_gates(const char *text, struct error *err) {
    /* All but the first concern only upstream's updater and webhook, which share their arguments with it. */
    static const char known[] = "PerVPAConfig,InPlace,InPlaceOrRecreate,CPUStartupBoost";
    struct str rest = str_of(text), item, name;
    for (bool on; *text && str_next(&rest, ',', &item);) {
        if (!parse_gate(item, &name, &on))
            return error_set(err, ERROR_INVALID, "\"%.*s\" is not NAME=true or NAME=false", STR_ARG(item));
        if (!list_contains(known, short_printf("%.*s", STR_ARG(name)).text))
            return error_set(err, ERROR_INVALID, "unknown gate \"%.*s\"; the gates are %s", STR_ARG(name), known);
    }
    return true;
}

bool feature_gate_is_on(const struct settings *settings, const char *gate) {
    struct str rest = str_of(settings->feature_gates), item, name;
    bool result = false;
    for (bool on; str_next(&rest, ',', &item);)
        if (parse_gate(item, &name, &on) && str_is(name, gate)) result = on;
    return result;
}

bool check_stays_off(const char *text, struct error *err) {
    return text_equal(text, "false") || error_set(err, ERROR_INVALID, "this is not supported; leave it out");
}

const char *setting_unsupported_reason(const char *name) {
    static const struct {
        const char *names, *why;
    } unsupported[] = {
        {"external-metrics-cpu-metric,external-metrics-memory-metric", "live usage comes from metrics.k8s.io only"},
        {"cpu-percent", "give scale a share with its sign, as in --cpu 70%"},
        {"log_dir,log_file,log_file_max_size,log-dir,log-file,log-file-max-size,log_backtrace_at,log-backtrace-at,"
         "add_dir_header,add-dir-header,skip_headers,skip-headers,skip_log_headers,skip-log-headers,one_output,"
         "one-output,vmodule",
         "logs go to standard error, as log-format and log-level say"},
    };
    for (size_t i = 0; i < COUNT(unsupported); i++)
        if (list_contains(unsupported[i].names, name)) return unsupported[i].why;
    return NULL;
}

bool check_whole_seconds(const char *text, struct error *err) {
    int64_t ms = 0;
    if (duration_parse(str_of(text), &ms) && ms % TIME_SECOND == 0) return true;
    return error_set(err, ERROR_INVALID, "%s is not a whole number of seconds", text);
}
