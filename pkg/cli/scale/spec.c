/* From the policy flags of `scale` to a change of a ScalePolicy's spec. */
#include "cli/scale/session.h"
#include "json/writer.h"
#include "json/yaml.h"

/* An empty value removes the field. */
static void write_text(struct buf *out, const char *field, const char *text) {
    if (text) json_write(out, "%s:%s", field, *text ? text : NULL);
}

static bool check_unit(enum resource resource, const char *text, int64_t amount, struct error *err) {
    struct str number = {text, strspn(text, DIGITS ".")};
    const char *unit = text + number.len;
    bool in_thousandths = text_equal(unit, "m");
    if (resource == RESOURCE_CPU ? in_thousandths || amount < UNLIKELY_MILLICORES
                                 : !in_thousandths && amount >= LEAST_LIKELY_BYTES)
        return true;
    const char *meaning = resource == RESOURCE_CPU ? "cores" : in_thousandths ? "thousandths of a byte" : "bytes";
    return error_set(
        err, ERROR_USAGE,
        "--%s %s would mean %s %s; write a share, such as 70%%, or an amount with its unit, such as %.*s%s",
        resource_name(resource), text, in_thousandths ? short_printf("%.*s", STR_ARG(number)).text : text, meaning,
        STR_ARG(number), resource == RESOURCE_CPU ? "m" : "Mi");
}

static bool write_goal(struct buf *out, enum resource resource, const char *text, struct error *err) {
    struct resource_goal goal = {0};
    if (!text_empty(text) && !resource_goal_parse(resource, text, &goal, err)) return false;
    if (goal.amount && !check_unit(resource, text, goal.amount, err)) return false;
    write_text(out, resource_name(resource), text_empty(text) ? text : resource_goal_text(resource, &goal).text);
    return true;
}

/* The server would refuse a misspelt field too, but buries its name under the whole object. */
static bool check_behavior_fields(const struct json *value, size_t depth, struct error *err) {
    static const char *const fields[] = {"scaleUp,scaleDown",
                                         "stabilizationWindowSeconds,selectPolicy,tolerance,policies", "",
                                         "type,value,periodSeconds"};
    JSON_EACH (member, depth < COUNT(fields) ? value : NULL) {
        if (*member->key && *fields[depth] && !list_contains(fields[depth], member->key))
            return error_set(err, ERROR_USAGE, "--behavior has no field \"%s\" there; it takes %s", member->key,
                             fields[depth]);
        if (!check_behavior_fields(member, depth + 1, err)) return false;
    }
    return true;
}

static bool write_behavior(struct buf *out, struct arena *arena, const char *text, struct error *err) {
    if (!text) return true;
    const struct json *behavior = *text ? yaml_parse(arena, str_of(text), err) : NULL;
    if (*text && !json_is(behavior, JSON_OBJECT))
        return error_set(err, ERROR_USAGE,
                         "--behavior takes an HPA's behavior as YAML or JSON, such as "
                         "'{scaleDown: {stabilizationWindowSeconds: 60}}'");
    json_write(out, "'behavior':%p", (const void *)behavior);
    return check_behavior_fields(behavior, 0, err);
}

static void write_scrape(struct buf *out, const struct invocation *call) {
    const struct scale_options *options = call->options;
    json_write(out, "'query':null,'scrape':{");
    if (options->scrape) {
        struct str port, path;
        int64_t number = 0;
        bool has_path = str_cut(str_of(options->scrape), '/', &port, &path);
        if (str_to_int(port, &number))
            json_write(out, "'port':%ld", number);
        else
            json_write(out, "'port':%.*s", STR_ARG(port));
        json_write(out, "'path':%s", has_path ? path.ptr - 1 : NULL);
    }
    write_text(out, "metric", options->metric);
    if (invocation_has(call, "rate")) json_write(out, options->rate ? "'rate':true" : "'rate':null");
    json_write(out, "}");
}

static bool write_load(struct buf *out, const struct invocation *call, struct error *err) {
    const struct scale_options *options = call->options;
    bool scrapes = options->scrape || options->metric || invocation_has(call, "rate");
    if (scrapes && options->query)
        return error_set(err, ERROR_USAGE,
                         "--query reads load from Prometheus, so it does not go with --scrape, --metric or --rate");
    if (options->scrape && options->scrape[strcspn(options->scrape, ":./")] != '/' && strpbrk(options->scrape, ":."))
        return error_set(err, ERROR_USAGE, "--scrape takes PORT[/PATH] of the target's own pods, such as 9090/metrics");
    if (invocation_has(call, "target")) json_write(out, "'target':%g", options->target);
    if (options->query) json_write(out, "'scrape':null,'query':%s", options->query);
    if (scrapes) write_scrape(out, call);
    if (invocation_has(call, "fallback")) json_write(out, "'fallbackReplicas':%ld", options->fallback);
    for (const struct policy_tunable *tunable = policy_tunables; tunable < policy_tunables + POLICY_TUNABLE_COUNT;
         tunable++) {
        if (call->settings->sources[tunable->setting] == FROM_DEFAULT) continue;
        const char *text = call->settings->texts[tunable->setting];
        json_write(out, "%s:", tunable->field);
        if (setting_table[tunable->setting].type == SETTING_DURATION)
            json_write(out, "%s", text);
        else
            json_write(out, "%g", strtod(text, NULL));
    }
    return true;
}

/* Flags of one kind of policy turn a policy of the other kind into theirs. */
static bool write_spec(struct buf *out, struct invocation *call, struct buf *load, struct error *err) {
    const struct scale_options *options = call->options;
    if (!write_load(load, call, err) || !write_goal(out, RESOURCE_CPU, options->cpu, err) ||
        !write_goal(out, RESOURCE_MEMORY, options->memory, err) ||
        !write_behavior(out, &call->arena, options->behavior, err))
        return false;
    bool on_resources = !text_empty(options->cpu) || !text_empty(options->memory) || !text_empty(options->behavior);
    if (on_resources && (load->len || !text_empty(options->wake_service)))
        return error_set(err, ERROR_USAGE,
                         "a policy scales either on --cpu and --memory or on load (--target), not on both");
    if (on_resources) json_write(out, "'load':null,'wakeService':null");
    if (load->len) {
        json_write(out, "'cpu':null,'memory':null,'behavior':null,'load':{");
        json_write_raw(out, load->ptr);
        json_write(out, "}");
    }
    write_text(out, "wakeService", options->wake_service);
    if (invocation_has(call, "wake-bypasses-network-policy"))
        json_write(out, options->wake_bypasses_network_policy ? "'wakeBypassesNetworkPolicy':true"
                                                              : "'wakeBypassesNetworkPolicy':null");
    if (invocation_has(call, "min")) json_write(out, "'minReplicas':%ld", options->min);
    if (invocation_has(call, "max")) json_write(out, "'maxReplicas':%ld", options->max);
    if (options->pause || options->resume) json_write(out, options->pause ? "'paused':true" : "'paused':null");
    return true;
}

const char *scale_spec_patch(struct invocation *call, struct error *err) {
    struct buf patch = {0}, load = {0};
    json_write(&patch, "{");
    bool ok = write_spec(&patch, call, &load, err);
    json_write(&patch, "}");
    buf_release(&load);
    const char *text = arena_take(&call->arena, &patch);
    if (!ok) err->kind = ERROR_USAGE;
    return ok ? text : NULL;
}
