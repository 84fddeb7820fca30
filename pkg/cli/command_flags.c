/* The flags that commands share, and the full list that one command accepts. */
#include "cli/command.h"
#include "engine/published_state.h"

#define AT(member) .at = offsetof(struct shared_options, member)

static const struct flag connection_flags[] = {
    {.name = "namespace",
     .letter = 'n',
     .type = FLAG_TEXT,
     AT(kube.namespace),
     .value_name = "NAME",
     .help = "namespace to work in",
     .complete = COMPLETE_NAMESPACES},
    {.name = "kubeconfig",
     .type = FLAG_TEXT,
     AT(kube.kubeconfig),
     .value_name = "FILE",
     .help = "kubeconfig to use",
     .complete = COMPLETE_FILES},
    {.name = "context",
     .type = FLAG_TEXT,
     AT(kube.context),
     .value_name = "NAME",
     .help = "kubeconfig context",
     .complete = COMPLETE_CONTEXTS},
    {.name = "cluster",
     .type = FLAG_TEXT,
     AT(kube.cluster),
     .value_name = "NAME",
     .help = "kubeconfig cluster",
     .complete = COMPLETE_CLUSTERS},
    {.name = "user",
     .type = FLAG_TEXT,
     AT(kube.user),
     .value_name = "NAME",
     .help = "kubeconfig user",
     .complete = COMPLETE_USERS},
    {.name = "server",
     .letter = 's',
     .type = FLAG_TEXT,
     AT(kube.server),
     .value_name = "URL",
     .help = "address of the API server"},
    {.name = "token",
     .type = FLAG_TEXT,
     AT(kube.token),
     .value_name = "TOKEN",
     .help = "bearer token for the API server"},
    {.name = "as", .type = FLAG_TEXT, AT(kube.as), .value_name = "USER", .help = "user to impersonate"},
    {.name = "as-group",
     .type = FLAG_TEXTS,
     AT(kube.as_groups),
     .value_name = "GROUP",
     .help = "group to impersonate; may be repeated"},
    {.name = "as-uid", .type = FLAG_TEXT, AT(kube.as_uid), .value_name = "UID", .help = "UID to impersonate"},
    {.name = "certificate-authority",
     .type = FLAG_TEXT,
     AT(kube.certificate_authority),
     .value_name = "FILE",
     .help = "CA bundle for the API server",
     .complete = COMPLETE_FILES},
    {.name = "client-certificate",
     .type = FLAG_TEXT,
     AT(kube.client_certificate),
     .value_name = "FILE",
     .help = "client certificate",
     .complete = COMPLETE_FILES},
    {.name = "client-key",
     .type = FLAG_TEXT,
     AT(kube.client_key),
     .value_name = "FILE",
     .help = "key of the client certificate",
     .complete = COMPLETE_FILES},
    {.name = "tls-server-name",
     .type = FLAG_TEXT,
     AT(kube.tls_server_name),
     .value_name = "NAME",
     .help = "name to expect in the server's certificate"},
    {.name = "insecure-skip-tls-verify",
     .type = FLAG_BOOL,
     AT(kube.insecure_skip_tls_verify),
     .help = "do not verify the server's certificate"},
    {.name = "disable-compression", .type = FLAG_BOOL, AT(kube.disable_compression), .help = "do not ask for gzip"},
    {.name = "request-timeout",
     .type = FLAG_DURATION,
     AT(kube.request_timeout),
     .value_name = "DURATION",
     .help = "time limit for one request (default 30s)"},
    {.name = "v",
     .letter = 'v',
     .type = FLAG_INT,
     AT(verbosity),
     .value_name = "LEVEL",
     .help = "from 5, log every request and other detail"},
    {0},
};

static const struct flag selection_flags[] = {
    {.name = "all-namespaces", .letter = 'A', .type = FLAG_BOOL, AT(all_namespaces), .help = "work in every namespace"},
    {.name = "selector",
     .letter = 'l',
     .type = FLAG_TEXT,
     AT(selector),
     .value_name = "SELECTOR",
     .help = "only objects with these labels, as in app=web"},
    {0},
};

static const struct flag output_flags[] = {
    {.name = "output",
     .letter = 'o',
     .type = FLAG_TEXT,
     AT(output),
     .value_name = "FORMAT",
     .help = "output format",
     .complete = COMPLETE_OUTPUTS},
    {.name = "no-headers", .type = FLAG_BOOL, AT(no_headers), .help = "leave out the header of a table"},
    {0},
};

static const struct flag dry_run_flags[] = {
    {.name = "dry-run",
     .type = FLAG_TEXT,
     AT(dry_run),
     .value_name = "MODE",
     .bare = "client",
     .choices = "client,server,none",
     .help = "change nothing; with server, the API server checks each write"},
    {0},
};

static const struct flag configmap_flags[] = {
    {.name = "configmap",
     .type = FLAG_TEXT,
     AT(configmap),
     .value_name = "NS/NAME",
     .fallback = DEFAULT_CONFIGMAP,
     .help = "the controller's ConfigMap"},
    {0},
};

static const struct flag help_flags[] = {
    {.name = "help", .letter = 'h', .type = FLAG_BOOL, AT(help), .help = "show this help"},
    {0},
};

static void offer(offered_flags *offered, struct arena *arena, const struct flag *table, const char *section,
                  bool shared) {
    for (const struct flag *flag = table; flag && flag->name; flag++)
        *VEC_PUSH(arena, offered) = (struct offered_flag){.flag = *flag, .section = section, .shared = shared};
}

static void offer_settings(offered_flags *offered, struct arena *arena, unsigned trait) {
    static const char *const value_names[] = {
        [SETTING_INT] = "N",        [SETTING_FLOAT] = "X",         [SETTING_DURATION] = "DURATION",
        [SETTING_CPU] = "QUANTITY", [SETTING_MEMORY] = "QUANTITY", [SETTING_TEXT] = "TEXT",
        [SETTING_LIST] = "LIST",    [SETTING_LINES] = "TEXT"};
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT; setting++) {
        if (trait != EVERY_SETTING && !(setting->traits & trait)) continue;
        struct flag flag = {.name = setting->name,
                            .type = setting->type == SETTING_BOOL ? FLAG_BOOL : FLAG_TEXT,
                            .value_name = value_names[setting->type],
                            .fallback = setting->fallback,
                            .choices = setting->choices,
                            .help = setting->help};
        *VEC_PUSH(arena, offered) =
            (struct offered_flag){.flag = flag, .section = setting->section, .setting = setting};
    }
}

offered_flags command_flags(const struct command *command, struct arena *arena) {
    static const char own_section[] = "Options";
    unsigned takes = command ? command->takes | (command->outputs ? TAKES_OUTPUT : 0) : ~0U;
    offered_flags offered = {0};
    if (command) offer(&offered, arena, command->flags, own_section, false);
    if (takes & TAKES_SELECTION) offer(&offered, arena, selection_flags, own_section, true);
    if (takes & TAKES_OUTPUT) offer(&offered, arena, output_flags, own_section, true);
    if (takes & TAKES_DRY_RUN) offer(&offered, arena, dry_run_flags, own_section, true);
    if (takes & TAKES_CONFIGMAP) offer(&offered, arena, configmap_flags, own_section, true);
    offer(&offered, arena, help_flags, own_section, true);
    if (command) offer_settings(&offered, arena, command->settings);
    if (takes & TAKES_CONNECTION) offer(&offered, arena, connection_flags, "Connection", true);
    return offered;
}
