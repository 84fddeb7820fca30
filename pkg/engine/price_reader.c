#include "engine/price_reader.h"

#include "base/csv.h"
#include "base/file.h"
#include "prometheus/query.h"
#include "settings/label_matchers.h"

enum { PRICE_TYPE, PRICE_HOURLY, PRICE_CAPACITY_TYPE, PRICE_ZONE, PRICE_CPU, PRICE_MEMORY, PRICE_COLUMNS };
static const struct csv_column columns[PRICE_COLUMNS] = {
    {"instance-type", "instance_type,instance type,instancetype"},
    {"hourly", "hourly-price,hourly_price,hourly price"},
    {"capacity-type", "capacity_type,capacity type,capacitytype", .optional = true},
    {"zone", .optional = true},
    {"cpu", .optional = true},
    {"memory", .optional = true},
};

/* High enough for a rack of GPUs in any currency, and low enough that no sum overflows. */
static const double highest_price = 1e9;
#define OPENCOST_TIMEOUT (30 * TIME_SECOND)

struct price_import {
    struct arena *arena;
    struct price_list *list;
    struct id_map by_node; /* OpenCost's prices, as doubles. */
};

static bool read_price(const struct csv *row, double *hourly, struct error *err) {
    static const char *const other_periods[] = {"sec", "min", "day", "week", "month", "/mo", "year", "/yr"};
    for (size_t i = 0; i < COUNT(other_periods); i++)
        if (strstr(row->units[PRICE_HOURLY].text, other_periods[i]))
            return csv_refuse_unit(row, PRICE_HOURLY, "prices for one hour", err);
    if (!csv_money(row, PRICE_HOURLY, hourly, err)) return false;
    return (*hourly >= 0 && *hourly <= highest_price) ||
           error_set(err, ERROR_INVALID, "the price %g is not between 0 and %g", *hourly, highest_price);
}

static bool read_capacity(const struct csv *row, struct price_row *price, struct error *err) {
    RESOURCE_EACH (r)
        if (!csv_is_missing(row, PRICE_CPU + r) && !csv_amount(row, PRICE_CPU + r, r, &price->capacity[r], err))
            return false;
    int64_t memory = price->capacity[RESOURCE_MEMORY];
    return !memory || memory >= MIB ||
           error_set(err, ERROR_INVALID, "the memory is %ld bytes; give it a unit, as in 16Gi", memory);
}

static bool take_row(void *context, const struct csv *row, struct error *err) {
    struct price_import *import = context;
    if (csv_is_missing(row, PRICE_HOURLY)) return true;
    if (!row->cells[PRICE_TYPE].len) return error_set(err, ERROR_INVALID, "the instance type is empty");
    if (import->list->rows.len == PRICES_MAX_ROWS)
        return error_set(err, ERROR_INVALID, "there are more than the limit of %d prices; keep one region's",
                         PRICES_MAX_ROWS);
    struct str capacity_type = row->cells[PRICE_CAPACITY_TYPE];
    struct price_row price = {
        .kind = {.instance_type = arena_str(import->arena, row->cells[PRICE_TYPE]),
                 .zone = csv_is_missing(row, PRICE_ZONE) ? "" : arena_str(import->arena, row->cells[PRICE_ZONE]),
                 .capacity_type = csv_is_missing(row, PRICE_CAPACITY_TYPE) ? "" : node_capacity_type(capacity_type)}};
    if (!price.kind.capacity_type)
        return error_set(err, ERROR_INVALID, "the capacity type \"%s\" is not on-demand, spot or reserved",
                         short_printf("%.*s", STR_ARG(capacity_type)).text);
    if (!read_price(row, &price.hourly, err) || !read_capacity(row, &price, err)) return false;
    const struct price_row *kept = prices_add(import->arena, import->list, price);
    return kept->hourly == price.hourly ||
           error_set(err, ERROR_INVALID,
                     "%s costs %g here and %g on an earlier line; remove one, or tell them apart with the columns "
                     "capacity-type and zone",
                     price.kind.instance_type, price.hourly, kept->hourly);
}

static struct csv price_csv(struct price_import *import) {
    import->list->source = PRICES_FILE;
    return (struct csv){.columns = columns, .column_count = PRICE_COLUMNS, .visit = take_row, .context = import};
}

bool prices_read_file(struct arena *arena, const char *path, struct price_list *list, struct error *err) {
    struct price_import import = {.arena = arena, .list = list};
    struct csv csv = price_csv(&import);
    return csv_read_file(&csv, path, err) &&
           (list->rows.len || error_set(err, ERROR_INVALID, "%s has a header and no prices", file_argument_name(path)));
}

bool prices_read_text(struct arena *arena, struct str text, struct price_list *list, struct error *err) {
    struct price_import import = {.arena = arena, .list = list};
    struct csv csv = price_csv(&import);
    bool ok = csv_feed(&csv, text, err) && csv_finish(&csv, err);
    csv_release(&csv);
    return ok && (list->rows.len || error_set(err, ERROR_INVALID, "there is a header and no prices"));
}

static bool take_series(void *context, const struct prometheus_series *series, UNUSED struct error *err) {
    struct price_import *import = context;
    if (!series->count || !(series->points[0].value >= 0 && series->points[0].value <= highest_price)) return true;
    double *hourly = ARENA_NEW(import->arena, double);
    *hourly = series->points[0].value;
    id_map_at(import->arena, &import->by_node, id_of_name("", json_text(series->labels, "node")))->value = hourly;
    return true;
}

static const char *opencost_query(struct arena *arena, const label_matchers *matchers) {
    struct buf text = {0};
    buf_add_text(&text, "max by(node)(last_over_time(node_total_hourly_cost{node!=\"\"");
    VEC_EACH (matcher, matchers) {
        buf_printf(&text, ",%s%s", matcher->label, matcher->relation);
        promql_add_string(&text, str_of(matcher->value));
    }
    buf_add_text(&text, "}[1h]))");
    return arena_take(arena, &text);
}

bool prices_read_opencost(struct arena *arena, struct prometheus *prometheus, const char *selector,
                          const struct node *const *nodes, size_t count, struct price_list *list, struct error *err) {
    struct price_import import = {.arena = arena, .list = list};
    label_matchers matchers = {0};
    if (!label_matchers_parse(arena, selector, &matchers, err)) return false;
    struct prometheus_query query = {.text = opencost_query(arena, &matchers),
                                     .timeout = OPENCOST_TIMEOUT,
                                     .visit = take_series,
                                     .context = &import};
    if (!prometheus_query(prometheus, &query, err)) return false;
    for (size_t i = 0; i < count; i++) {
        const double *hourly = id_map_find(&import.by_node, "", nodes[i]->meta.name);
        if (!hourly) continue;
        list->source = PRICES_OPENCOST;
        prices_add_node(arena, list, nodes[i], *hourly);
    }
    return true;
}
