#include "controller/credentials.h"

#include "json/writer.h"
#include "json/yaml.h"

#define MOUNT_ROOT "/var/run/secrets/kubectl-autoscale/"
#define WORD_CHARACTERS DNS_LABEL_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_."

static bool is_name(struct str text, const char *characters) {
    enum { MAX_NAME = 253 };
    return text.len > 0 && text.len <= MAX_NAME && str_consists_of(text, characters);
}

static bool parse_reference(struct arena *arena, struct str text, const char *usual_key,
                            struct secret_credential *credential) {
    struct str secret, key;
    if (!str_cut(text, '/', &secret, &key)) {
        secret = text;
        key = str_of(usual_key);
    }
    credential->secret = arena_str(arena, secret);
    credential->key = arena_str(arena, key);
    return is_name(secret, DNS_LABEL_CHARACTERS ".") && is_name(key, WORD_CHARACTERS);
}

bool credential_parse_token(struct arena *arena, const char *text, struct secret_credential *credential,
                            struct error *err) {
    *credential = (struct secret_credential){.file_flag = "prometheus-bearer-token-file"};
    return parse_reference(arena, str_of(text), "token", credential) ||
           error_set(err, ERROR_USAGE,
                     "--prometheus-token-secret takes SECRET or SECRET/KEY, of a Secret in the controller's namespace");
}

bool credential_parse_header(struct arena *arena, const char *text, struct secret_credential *credential,
                             struct error *err) {
    struct str header, reference;
    *credential = (struct secret_credential){.file_flag = "prometheus-header-file"};
    if (!str_cut(str_of(text), '=', &header, &reference) || !is_name(header, WORD_CHARACTERS) ||
        !parse_reference(arena, reference, "", credential))
        return error_set(
            err, ERROR_USAGE,
            "--prometheus-header-secret takes HEADER=SECRET/KEY, of a Secret in the controller's namespace");
    credential->header = arena_str(arena, header);
    return true;
}

bool credential_is_tenant_header(const char *line) {
    struct str name, value;
    return str_cut(str_of(line), ':', &name, &value) && str_is_nocase(str_trim(name), "X-Scope-OrgID");
}

static bool check_entries(const struct json *entries, const char *part, const char *refused, struct error *err) {
    JSON_EACH (entry, entries)
        JSON_EACH (member, json_get(entry, part))
            if (member->key && list_contains(refused, member->key) && (json_count(member) || !text_empty(member->text)))
                return error_set(
                    err, ERROR_INVALID,
                    "the %s %s has `%s`, but the controller's container holds no other file or program; use a "
                    "token or a certificate, and embed it with `kubectl config view --minify --flatten`",
                    part, json_text(entry, "name"), member->key);
    return true;
}

bool credential_check_kubeconfig(struct arena *arena, struct str text, struct error *err) {
    const struct json *config = yaml_parse(arena, text, err);
    if (!config) return false;
    if (!json_count(json_get(config, "clusters")))
        return error_set(err, ERROR_INVALID, "it is no kubeconfig, since it lists no clusters");
    return check_entries(json_get(config, "clusters"), "cluster", "certificate-authority", err) &&
           check_entries(json_get(config, "users"), "user",
                         "exec,auth-provider,tokenFile,client-certificate,client-key", err);
}

/* The name of its volume, and of the folder at which that is mounted. */
static struct short_text volume_of(const credentials *list, const struct secret_credential *credential) {
    size_t earlier = 0;
    for (const struct secret_credential *each = list->items; each < credential; each++) earlier += each->header != NULL;
    return credential->header ? short_printf("prometheus-header-%zu", earlier)
                              : short_printf("%s", credential->file_flag);
}

void credentials_write_arguments(struct buf *out, struct arena *arena, const credentials *list) {
    VEC_EACH (each, list)
        json_write(out, "%s",
                   arena_printf(arena, "--%s=%s%s" MOUNT_ROOT "%s/value", each->file_flag, text_or(each->header, ""),
                                each->header ? "=" : "", volume_of(list, each).text));
}

void credentials_write_mounts(struct buf *out, struct arena *arena, const credentials *list) {
    VEC_EACH (each, list)
        json_write(out, "{'name':%s,'mountPath':%s,'readOnly':true}", volume_of(list, each).text,
                   arena_printf(arena, MOUNT_ROOT "%s", volume_of(list, each).text));
}

void credentials_write_volumes(struct buf *out, const credentials *list) {
    VEC_EACH (each, list)
        json_write(out, "{'name':%s,'secret':{'secretName':%s,'items':[{'key':%s,'path':'value'}]}}",
                   volume_of(list, each).text, each->secret, each->key);
}
