/* The flags that commands share, and the full list that one command accepts. */
#include "cli/command.h"
#include "engine/published_state.h"

#define AT(member) .at = offsetof(struct shared_options, member)

static const struct flag connection_flags[] = {
    {"namespace", 'n', FLAG_TEXT, AT(kube.namespace), "NAME", .help = "namespace to work in",
     .complete = COMPLETE_NAMESPACES},
    {"kubeconfig", 0, FLAG_TEXT, AT(kube.kubeconfig), "FILE", .help = "kubeconfig to use", .complete = COMPLETE_FILES},
    {"context", 0, FLAG_TEXT, AT(kube.context), "NAME", .help = "kubeconfig context", .complete = COMPLETE_CONTEXTS},
    {"cluster", 0, FLAG_TEXT, AT(kube.cluster), "NAME", .help = "kubeconfig cluster", .complete = COMPLETE_CLUSTERS},
    {"user", 0, FLAG_TEXT, AT(kube.user), "NAME", .help = "kubeconfig user", .complete = COMPLETE_USERS},
    {"server", 's', FLAG_TEXT, AT(kube.server), "URL", .help = "address of the API server"},
    {"token", 0, FLAG_TEXT, AT(kube.token), "TOKEN", .help = "bearer token for the API server"},
    {"as", 0, FLAG_TEXT, AT(kube.as), "USER", .help = "user to impersonate"},
    {"as-group", 0, FLAG_TEXTS, AT(kube.as_groups), "GROUP", .help = "group to impersonate; may be repeated"},
    {"as-uid", 0, FLAG_TEXT, AT(kube.as_uid), "UID", .help = "UID to impersonate"},
    {"certificate-authority", 0, FLAG_TEXT, AT(kube.certificate_authority), "FILE",
     .help = "CA bundle for the API server", .complete = COMPLETE_FILES},
    {"client-certificate", 0, FLAG_TEXT, AT(kube.client_certificate), "FILE", .help = "client certificate",
     .complete = COMPLETE_FILES},
    {"client-key", 0, FLAG_TEXT, AT(kube.client_key), "FILE", .help = "key of the client certificate",
     .complete = COMPLETE_FILES},
    {"tls-server-name", 0, FLAG_TEXT, AT(kube.tls_server_name), "NAME",
     .help = "name to expect in the server's certificate"},
    {"insecure-skip-tls-verify", 0, FLAG_BOOL, AT(kube.insecure_skip_tls_verify),
     .help = "do not verify the server's certificate"},
    {"request-timeout", 0, FLAG_DURATION, AT(kube.request_timeout), "DURATION",
     .help = "time limit for one request (default 30s)"},
    {"v", 'v', FLAG_INT, AT(verbosity), "LEVEL", .help = "from 5, log every request and other detail"},
    {0},
};

static const struct flag selection_flags[] = {
    {"all-namespaces", 'A', FLAG_BOOL, AT(all_namespaces), .help = "work in every namespace"},
    {"selector", 'l', FLAG_TEXT, AT(selector), "SELECTOR", .help = "only objects with these labels, as in app=web"},
    {0},
};

static const struct flag output_flags[] = {
    {"output", 'o', FLAG_TEXT, AT(output), "FORMAT", .help = "output format", .complete = COMPLETE_OUTPUTS},
    {"no-headers", 0, FLAG_BOOL, AT(no_headers), .help = "leave out the header of a table"},
    {0},
};

static const struct flag dry_run_flags[] = {
    {"dry-run", 0, FLAG_TEXT, AT(dry_run), "MODE", .bare = "client", .choices = "client,server,none",
     .help = "change nothing; with server, the API server checks each write"},
    {0},
};

static const struct flag configmap_flags[] = {
    {"configmap", 0, FLAG_TEXT, AT(configmap), "NS/NAME", .fallback = DEFAULT_CONFIGMAP,
     .help = "the controller's ConfigMap"},
    {0},
};

static const struct flag help_flags[] = {
    {"help", 'h', FLAG_BOOL, AT(help), .help = "show this help"},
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
