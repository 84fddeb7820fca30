/* Subcommands: what each takes, and the parsed command line that it is run with. */
#pragma once
#include "cli/flags.h"
#include "cli/output.h"
#include "kube/client.h"
#include "settings/settings.h"

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_FOUND /* by a --check */ };

/* Groups of flags that several commands share. */
enum flag_group {
    TAKES_CONNECTION = 1 << 0, /* --kubeconfig, --context, -n, -v... */
    TAKES_SELECTION = 1 << 1,  /* -A, -l */
    TAKES_OUTPUT = 1 << 2,     /* -o, --no-headers; implied by .outputs */
    TAKES_DRY_RUN = 1 << 3,    /* --dry-run[=client|server] */
    TAKES_CONFIGMAP = 1 << 4,  /* --configmap NS/NAME, by which a controller is found */
};
#define EVERY_SETTING (~0U)

struct shared_options {
    struct kube_options kube;
    bool all_namespaces, no_headers, help;
    const char *selector, *output, *dry_run, *configmap;
    int64_t verbosity;
};

struct invocation {
    const struct command *command;
    text_list arguments; /* the words that are not flags */
    void *options;       /* the command's own struct */
    struct shared_options shared;
    enum output_format output;
    enum dry_run dry_run;
    assignments setting_flags;
    const struct settings *settings; /* the defaults, with those flags laid over them */
    assignments given;               /* all flags on the line, in order */
    struct arena arena;              /* lives as long as the command */
    struct kube *kube;               /* see invocation_kube */
    enum exit_status status;         /* for a run that returns true: set it after reporting failures or findings */
};

struct command {
    const char *name;
    const char *summary;  /* one line */
    const char *usage;    /* the forms, one a line, without the program's name */
    const char *about;    /* paragraphs */
    const char *examples; /* "# comment" lines, and command lines in which $0 stands for the program's name */
    const struct flag *flags;
    size_t options_size;
    unsigned takes;      /* flag groups */
    unsigned settings;   /* those with this trait are flags too: FOR_RECOMMEND..., or EVERY_SETTING */
    const char *outputs; /* the choices for -o */
    bool takes_arguments;
    enum completion complete; /* for the arguments */
    const char *words;        /* comma-separated fixed words to offer beside those */
    /* On false, the error is printed, and its kind gives the exit status. */
    bool (*run)(struct invocation *call, struct error *err);
};

/* Parses the words that follow the program's name against a NULL-ended table of commands. With --help or no words,
 * it succeeds with shared.help set, and the command may be NULL. Fails with ERROR_USAGE. */
bool invocation_parse(struct invocation *call, const struct command *const *commands, char *const *words, size_t count,
                      struct error *err);
void invocation_release(struct invocation *call);
/* The index of the first word that is not a shared flag or its value; `count` if there is none. */
size_t command_word_index(char *const *words, size_t count);
const struct command *command_find(const struct command *const *commands, const char *name);

/* Whether the flag was on the line, which tells --min=0 from no --min. */
bool invocation_has(const struct invocation *call, const char *flag_name);
/* The client, opened on first use with the dry-run mode set, and closed with the invocation. NULL on failure. */
struct kube *invocation_kube(struct invocation *call, struct error *err);
/* Opens the client, and replaces call->settings with the controller's, under the flags on the line. */
bool invocation_adopt_settings(struct invocation *call, struct error *err);
/* Of an open client: NULL under -A, else -n's or the context's. */
const char *invocation_namespace(const struct invocation *call);
/* What follows the report of a write: "", " (dry run)" or " (server dry run)". */
const char *invocation_dry_run_note(const struct invocation *call);

/* Everything that a command accepts, in the order of its help. A setting appears as a flag too. */
struct offered_flag {
    struct flag flag;
    const char *section;
    const struct setting *setting; /* or NULL */
    bool shared;                   /* stored in struct shared_options */
};
typedef VEC(struct offered_flag) offered_flags;
/* With a NULL command, every shared flag. */
offered_flags command_flags(const struct command *command, struct arena *arena);
