/* From the policy flags of `scale` to a change of a ScalePolicy's spec. */
#include "base/log.h"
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

static bool write_load(struct buf *out, struct invocation *call, const struct json *spec, struct error *err) {
    const struct scale_options *options = call->options;
    if (!scale_write_loads(out, call, spec, err)) return false;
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

text_list scale_schedules(struct invocation *call) {
    const struct scale_options *options = call->options;
    text_list schedules = {0};
    VEC_EACH (text, &options->schedules)
        if (**text) *VEC_PUSH(&call->arena, &schedules) = *text;
    return schedules;
}

static bool write_schedules(struct buf *out, struct invocation *call, const struct json *spec, struct error *err) {
    if (!invocation_has(call, "schedule")) return true;
    const text_list schedules = scale_schedules(call);
    if (schedules.len)
        json_write_texts(out, "schedules", &schedules);
    else
        json_write(out, "'schedules':null");
    JSON_EACH (stored, schedules.len ? json_get(spec, "schedules") : NULL) {
        bool stays = false;
        VEC_EACH (text, &schedules) stays = stays || text_equal(*text, stored->text);
        if (!stays) log_warning("the schedule '%s' is replaced; to keep it, give it too", stored->text);
    }
    VEC_EACH (text, &schedules)
        if (!strchr(*text, ' '))
            return error_set(
                err, ERROR_INVALID,
                "schedule '%s' is only one word; give it whole and in quotes, as in --schedule " SCHEDULE_EXAMPLE,
                *text);
    return timetable_add(&(struct timetable){0}, &schedules, err);
}

static bool removes_loads(const struct invocation *call) {
    bool removes = invocation_has(call, "query");
    VEC_EACH (flag, &call->given)
        if (list_contains("query,scrape,target", flag->name) && *flag->value) removes = false;
    return removes;
}

/* Flags of one kind turn a policy of the other kind into theirs, unless it or the line has loads and resources both. */
static void write_kind(struct buf *out, struct invocation *call, const struct json *spec, const struct buf *load) {
    const struct scale_options *options = call->options;
    bool on_resources = !text_empty(options->cpu) || !text_empty(options->memory);
    /* What is adopted was not chosen on this line, so none of its triggers gives way. */
    bool has_both = json_get(spec, "load") && (json_get(spec, "cpu") || json_get(spec, "memory") || options->adopt);
    bool wants_hpa = !text_empty(options->behavior) || (on_resources && !has_both);
    bool drops_load = removes_loads(call) || (wants_hpa && !load->len);
    bool has_schedules =
        invocation_has(call, "schedule") ? scale_schedules(call).len : json_count(json_get(spec, "schedules"));
    bool may_sleep = has_schedules || (!drops_load && (load->len || json_get(spec, "load")));
    if (!may_sleep && !options->wake_service) json_write(out, "'wakeService':null");
    if (drops_load) {
        json_write(out, "'load':null");
    } else if (load->len) {
        if (!on_resources && !has_both) json_write(out, "'cpu':null,'memory':null");
        json_write(out, options->behavior ? "'load':{" : "'behavior':null,'load':{");
        json_write_raw(out, load->ptr);
        json_write(out, "}");
    }
}

static bool write_spec(struct buf *out, struct invocation *call, const struct json *spec, struct buf *load,
                       struct error *err) {
    const struct scale_options *options = call->options;
    if (invocation_has(call, "for")) return true;
    if ((!removes_loads(call) && !write_load(load, call, spec, err)) ||
        !write_goal(out, RESOURCE_CPU, options->cpu, err) || !write_goal(out, RESOURCE_MEMORY, options->memory, err) ||
        !write_behavior(out, &call->arena, options->behavior, err) || !write_schedules(out, call, spec, err))
        return false;
    write_kind(out, call, spec, load);
    write_text(out, "wakeService", options->wake_service);
    if (invocation_has(call, "wake-bypasses-network-policy"))
        json_write(out, options->wake_bypasses_network_policy ? "'wakeBypassesNetworkPolicy':true"
                                                              : "'wakeBypassesNetworkPolicy':null");
    if (invocation_has(call, "min")) json_write(out, "'minReplicas':%ld", options->min);
    if (invocation_has(call, "max")) json_write(out, "'maxReplicas':%ld", options->max);
    if (options->pause || options->resume) json_write(out, options->pause ? "'paused':true" : "'paused':null");
    return true;
}

const char *scale_spec_patch(struct invocation *call, const struct json *spec, struct error *err) {
    struct buf patch = {0}, load = {0};
    json_write(&patch, "{");
    bool ok = write_spec(&patch, call, spec, &load, err);
    json_write(&patch, "}");
    buf_release(&load);
    const char *text = arena_take(&call->arena, &patch);
    if (!ok) err->kind = ERROR_USAGE;
    return ok ? text : NULL;
}
