/* Settings. One table (the .def files beside this one) yields the flags, the ConfigMap's keys, `reconfigure` and the
 * reference page. A row is SETTING(TYPE, field, "name", "default", members of struct setting...). */
#pragma once
#include "base/error.h"
#include "settings/assignments.h"

enum setting_type {
    SETTING_BOOL,
    SETTING_INT,
    SETTING_FLOAT,
    SETTING_DURATION,
    SETTING_CPU,    /* millicores; AMOUNT_UNSET if empty */
    SETTING_MEMORY, /* bytes; likewise */
    SETTING_TEXT,
    SETTING_LIST,  /* comma-separated, with spaces removed: test it with list_contains */
    SETTING_LINES, /* the flag may be repeated; in the ConfigMap, one item a line */
};
typedef bool setting_BOOL;
typedef int64_t setting_INT, setting_DURATION, setting_CPU, setting_MEMORY;
typedef double setting_FLOAT;
typedef const char *setting_TEXT, *setting_LIST;
typedef text_list setting_LINES;

enum setting_trait {
    FOR_RECOMMEND = 1 << 0, /* a flag of that command too; `run` takes every setting */
    FOR_SCALE = 1 << 1,
    FOR_STATUS = 1 << 2,
    FLAG_ONLY = 1 << 3,  /* a credential, path or address, which whoever edits the ConfigMap must not choose */
    START_ONLY = 1 << 4, /* a change takes effect at the next start */
    SECRET = 1 << 5,     /* never shown or published; give FLAG_ONLY too */
    NO_EFFECT = 1 << 6,  /* accepted so that upstream's arguments can be kept; the help says why it does nothing */
    FOR_PLAN = 1 << 7,
};

struct setting {
    const char *name, *fallback, *help;
    const char *min, *above, *max;                      /* bounds, written like a value; `above` is exclusive */
    const char *choices;                                /* comma-separated, for a TEXT or the items of a LIST */
    bool (*check)(const char *text, struct error *err); /* any further test of a value, or of each of its LINES */
    unsigned traits;
    const char *section; /* its heading in help and in the reference */
    enum setting_type type;
    size_t offset;
};

enum setting_id {
#define SETTING(type, field, ...) SETTING_ID_##field,
#include "settings/all.def"
#undef SETTING
    SETTING_COUNT
};
extern const struct setting setting_table[SETTING_COUNT];

enum setting_source { FROM_DEFAULT, FROM_FLAG, FROM_CONFIGMAP };
const char *setting_source_name(enum setting_source source);

/* Immutable once built, so threads can share it. */
struct settings {
#define SETTING(type, field, ...) setting_##type field;
#include "settings/all.def"
#undef SETTING
    const char *texts[SETTING_COUNT]; /* each value in its canonical spelling */
    unsigned char sources[SETTING_COUNT];
    assignments held_back;
    struct arena arena;
    _Atomic int references;
};
#define SETTING_GIVEN(settings, field) ((settings)->sources[SETTING_ID_##field] != FROM_DEFAULT)

/* Lays the flags over the defaults and the ConfigMap's data over both (either may be NULL), and validates the whole.
 * Returns NULL with an ERROR_INVALID that names the key. */
const struct settings *settings_build(const assignments *flags, const assignments *data, struct error *err);
/* The same for a running controller: START_ONLY settings keep the values that they have in `running`, and those that
 * would have changed are listed in the result's `held_back`. */
const struct settings *settings_rebuild(const struct settings *running, const assignments *flags,
                                        const assignments *data, struct error *err);
const struct settings *settings_retain(const struct settings *settings);
/* Ignores NULL. */
void settings_release(const struct settings *settings);
/* Compares values, whatever their spelling or source. */
bool settings_equal(const struct settings *a, const struct settings *b);

/* NULL if there is none of that name. */
const struct setting *setting_find(const char *name);
/* The name that was probably meant, or NULL. */
const char *setting_nearest(const char *name);
/* Fails with an ERROR_INVALID for a name that is not in the table. */
bool setting_refuse_name(const char *name, struct error *err);
/* Parses and range-checks one value into *value, a variable of the setting's type. Returns its canonical text, in the
 * arena, or NULL. For LINES it appends. Objects whose spec overrides a setting can validate it here too. */
const char *setting_parse(const struct setting *setting, const char *text, struct arena *arena, void *value,
                          struct error *err);
/* "a duration from 6s to 1h" */
void setting_describe_range(const struct setting *setting, struct buf *out);
bool setting_is_secret(const struct setting *setting, const char *value);
#define SETTING_MASK "(hidden)"
/* The value's text, or a mask for a secret. */
const char *setting_shown(const struct settings *settings, enum setting_id id);
