#include "vertical/manifests/plan.h"

#include "vertical/change/proposal.h"
#include "vertical/manifests/kustomizations.h"
#include "vertical/manifests/proof.h"
#include "vertical/manifests/trace.h"

#define TEMPLATE_PROBLEM                                                                                               \
    "it is a template expression, not a quantity; change it where it is defined, and put a marker there"

static const struct marker *marker_of(const struct manifest_workload *workload, const char *container) {
    VEC_EACH (marker, &workload->markers)
        if (text_equal(marker->container, container)) return marker;
    return NULL;
}

static const struct proposal *proposal_of(const struct manifest_workload *workload) {
    return workload->report ? workload->report->proposal : NULL;
}

static void read_amounts(int64_t amounts[PART_COUNT], const struct container *container, enum resource r) {
    amounts[PART_REQUEST] = container->requests[r];
    amounts[PART_LIMIT] = container->limits[r];
}

/* Every container gets edits, changing or not, since a place that feeds one may feed others too. */
static void make_edits(struct arena *arena, struct manifest_workload *workload) {
    const struct proposal *proposal = proposal_of(workload);
    struct containers containers = containers_decode(arena, manifest_pod_spec(workload->object));
    VEC_EACH (container, &containers) {
        if (workload->markers.len && !marker_of(workload, container->name)) continue;
        const struct container *before = proposal ? containers_find(&proposal->change.before, container->name) : NULL;
        const struct container *after = before ? containers_find(&proposal->change.after, container->name) : NULL;
        RESOURCE_EACH (r) {
            struct size_edit *edit = VEC_PUSH(arena, &workload->edits);
            *edit = (struct size_edit){
                .workload = workload, .container = container->name, .role = container->role, .resource = r};
            read_amounts(edit->written, container, r);
            read_amounts(edit->before, after ? before : container, r);
            read_amounts(edit->after, after ? after : container, r);
        }
    }
}

static bool holds_expression(const struct size_edit *edit) {
    const struct json *resources = manifest_resources(edit->workload->object, edit);
    PART_EACH (part)
        if (edit->written[part] == AMOUNT_UNSET &&
            json_get(json_get(resources, size_part_key(part)), resource_name(edit->resource)))
            return true;
    return false;
}

/* The container's entry in a plain manifest. */
static const struct yaml_value *written_container(struct arena *arena, const struct size_edit *edit) {
    const struct yaml_value *value = edit->workload->written;
    for (struct str rest = str_of(manifest_pod_path(arena, edit->workload->kind)), key; str_next(&rest, '.', &key);)
        value = yaml_get(value, short_printf("%.*s", STR_ARG(key)).text);
    const struct yaml_value *list = yaml_get(value, manifest_list_key(edit->role));
    YAML_EACH (container, list)
        if (text_equal(yaml_get_text(container->value, "name"), edit->container)) return container->value;
    return NULL;
}

static void find_written_sites(struct size_sites *sites, struct size_edit *edit) {
    const struct marker *marker = marker_of(edit->workload, edit->container);
    const struct yaml_value *from = marker ? marker->resources : written_container(sites->arena, edit);
    struct manifest_file *file = marker ? marker->file : edit->workload->file;
    PART_EACH (part) {
        struct yaml_path path =
            size_path((struct yaml_path){.keys = {"resources"}, .len = !marker}, part, edit->resource);
        edit->sites[part] = from ? size_site_at(sites, file, from, &path, edit->resource) : NULL;
        if (edit->sites[part] || !size_edit_changes(edit) || edit->position) continue;
        edit->problem = TEMPLATE_PROBLEM;
        edit->position = manifest_file_position(sites->arena, file,
                                                from ? yaml_place_of(sites->arena, from, &path).value->value.line
                                                     : edit->workload->line);
    }
}

static void add_feeds(struct arena *arena, struct manifest_workload *workload) {
    VEC_EACH (edit, &workload->edits)
        PART_EACH (part)
            if (edit->sites[part])
                *VEC_PUSH(arena, &edit->sites[part]->feeds) = (struct site_feed){.edit = edit, .part = part};
}

static void leave_site(const struct size_site *site, const char *problem) {
    VEC_EACH (feed, &site->feeds)
        if (size_edit_writes(feed->edit, feed->part)) feed->edit->problem = problem;
}

static void give_the_largest(struct arena *arena, const struct size_site *site, bool feeds_several) {
    int64_t largest = AMOUNT_UNSET;
    text_list containers = {0};
    VEC_EACH (feed, &site->feeds) {
        const struct size_edit *edit = feed->edit;
        /* A request that is not written is as large as the limit. */
        int64_t size = edit->problem ? edit->before[feed->part] : edit->after[feed->part];
        largest = MAX(largest, size == AMOUNT_UNSET && feed->part == PART_REQUEST ? edit->after[PART_LIMIT] : size);
        if (feed == site->feeds.items || edit != feed[-1].edit)
            *VEC_PUSH(arena, &containers) = arena_printf(arena, "%s/%s", edit->workload->name, edit->container);
    }
    const char *note =
        arena_printf(arena, "%s feeds %s, and gets the largest of their sizes, %s", site->label,
                     feeds_several ? text_list_join(arena, &containers, ", ") : "the request and the limit",
                     amount_text(site->resource, largest).text);
    VEC_EACH (feed, &site->feeds) {
        feed->edit->after[feed->part] = largest;
        if (!feed->edit->note) feed->edit->note = note;
    }
}

/* Decides what becomes of a site that is to be written, and that may feed more than one value. */
static void settle_site(struct arena *arena, const struct size_site *site, const struct renderer *renderer) {
    bool is_written = false, feeds_several = false, agrees = true;
    VEC_EACH (feed, &site->feeds) {
        const struct site_feed *first = site->feeds.items;
        is_written |= size_edit_writes(feed->edit, feed->part);
        feeds_several |= feed->edit != first->edit;
        agrees &= feed->edit->after[feed->part] == first->edit->after[first->part];
    }
    if (!is_written) return;
    size_t uses = yaml_place_uses(&site->place);
    bool is_shared = feeds_several || !agrees;
    if (renderer && renderer->kind->add_patch && is_shared) {
        VEC_EACH (feed, &site->feeds) feed->edit->sites[feed->part] = NULL;
        return;
    }
    if (renderer ? uses > 1 && feeds_several : is_shared || uses != site->feeds.len) {
        leave_site(
            site,
            "it is shared through a YAML anchor, so other values would change too; write it out in full for this container");
        return;
    }
    if (is_shared) give_the_largest(arena, site, feeds_several);
    VEC_EACH (feed, &site->feeds) size_edit_join(site->feeds.items->edit, feed->edit);
}

static const char *problem_of(struct arena *arena, const struct size_edit *edit) {
    const struct renderer *renderer = edit->workload->renderer;
    PART_EACH (part) {
        if (!size_edit_writes(edit, part)) continue;
        const struct manifest_file *file = edit->sites[part] ? edit->sites[part]->file : edit->workload->file;
        if (file->problem) return file->problem;
        if (!edit->sites[part] && !renderer->kind->add_patch)
            return arena_printf(
                arena,
                "no key of the values feeds its %s alone; have the template take it from one, or, if it is in a list, copy that list to this file",
                part == PART_REQUEST ? "request" : "limit");
    }
    if (size_edit_changes(edit) && edit->after[PART_LIMIT] != AMOUNT_UNSET &&
        edit->after[PART_REQUEST] > edit->after[PART_LIMIT])
        return arena_printf(
            arena,
            "a key that feeds several containers would put the request of %s above its limit; give each a key of its own",
            edit->container);
    return NULL;
}

/* Edits that must be made together are left together. */
static void find_problems(struct arena *arena, const manifest_workload_list *workloads) {
    VEC_EACH (workload, workloads) {
        VEC_EACH (edit, &(*workload)->edits) {
            if (!edit->problem) edit->problem = problem_of(arena, edit);
            struct size_edit *group = size_edit_group(edit);
            if (!group->problem) group->problem = edit->problem;
        }
    }
    VEC_EACH (workload, workloads)
        VEC_EACH (edit, &(*workload)->edits)
            if (!edit->problem) edit->problem = size_edit_group(edit)->problem;
}

static bool any_changes(const manifest_workload_list *workloads) {
    VEC_EACH (workload, workloads)
        VEC_EACH (edit, &(*workload)->edits)
            if (size_edit_changes(edit) && !edit->problem) return true;
    return false;
}

static void plan_renderer(struct arena *arena, const struct renderer *renderer) {
    struct size_sites sites = {.arena = arena};
    struct error err;
    if (!any_changes(&renderer->workloads)) return;
    if (renderer->file->source.is_utf8 && !trace_sites(renderer, &sites, &err))
        renderer->file->problem =
            arena_printf(arena, "it could not be rendered with other sizes: %s; change it by hand", err.message);
    VEC_EACH (workload, &renderer->workloads) add_feeds(arena, *workload);
    VEC_EACH (site, &sites.list) settle_site(arena, *site, renderer);
    find_problems(arena, &renderer->workloads);
    proof_run(renderer);
}

static void plan_written(struct manifests *manifests) {
    struct size_sites sites = {.arena = &manifests->arena};
    manifest_workload_list workloads = {0};
    VEC_EACH (workload, &manifests->workloads) {
        if ((*workload)->renderer) continue;
        *VEC_PUSH(sites.arena, &workloads) = *workload;
        VEC_EACH (edit, &(*workload)->edits) find_written_sites(&sites, edit);
        add_feeds(sites.arena, *workload);
    }
    VEC_EACH (site, &sites.list) settle_site(sites.arena, *site, NULL);
    find_problems(sites.arena, &workloads);
}

static void rule_out(struct manifests *manifests, struct manifest_workload *workload) {
    struct arena *arena = &manifests->arena;
    if (workload->twin && workload->report && workload->report->usage.source)
        manifests_add_problem(
            manifests,
            "%s: %s %s/%s is defined twice, here and at %s, and is left alone; give only the path that this cluster runs, or name each one's namespace",
            manifest_file_position(arena, workload->file, workload->line), workload->kind, workload->namespace,
            workload->name, manifest_file_position(arena, workload->twin->file, workload->twin->line));
    VEC_EACH (edit, &workload->edits) {
        if (workload->twin) memcpy(edit->after, edit->before, sizeof edit->after);
        if (size_edit_changes(edit) && holds_expression(edit))
            edit->problem = text_or(workload->file->problem, TEMPLATE_PROBLEM);
    }
}

/* A file that cannot take its edits is given a problem, and the drafts are made again without them. */
static struct drafts make_drafts(struct manifests *manifests) {
    for (;;) {
        struct drafts drafts = {.arena = &manifests->arena};
        bool ok = true;
        VEC_EACH (workload, &manifests->workloads) renderer_draft(*workload, &drafts);
        VEC_EACH (draft, &drafts.list) {
            struct error err;
            if (yaml_edit_finish(&(*draft)->editor, &err)) continue;
            (*draft)->file->problem = arena_printf(
                drafts.arena, "the file cannot be edited safely (%s); write its resources in plain style", err.message);
            ok = false;
        }
        if (ok) return drafts;
        find_problems(drafts.arena, &manifests->workloads);
    }
}

static const char *position_of(struct arena *arena, const struct size_edit *edit) {
    const struct size_site *site =
        edit->sites[edit->after[PART_REQUEST] == edit->before[PART_REQUEST] && size_edit_changes(edit)];
    return site ? manifest_file_position(arena, site->file, site->place.value->value.line)
                : manifest_file_position(arena, edit->workload->file, edit->workload->line);
}

static void conclude(struct arena *arena, struct manifest_workload *workload) {
    struct proposal *proposal = workload->report ? workload->report->proposal : NULL;
    VEC_EACH (edit, &workload->edits)
        if (!edit->position) edit->position = position_of(arena, edit);
    if (!proposal) return;
    proposal->changed = false;
    VEC_EACH (container, &workload->report->containers) memset(container->growth, 0, sizeof container->growth);
    proposal->change.after = pod_resources_copy(arena, &proposal->change.before);
    VEC_EACH (edit, &workload->edits) {
        VEC_EACH (after, &proposal->change.after) {
            if (!text_equal(after->name, edit->container)) continue;
            after->requests[edit->resource] = edit->after[PART_REQUEST];
            after->limits[edit->resource] = edit->after[PART_LIMIT];
        }
        struct container_report *container = report_find_container(workload->report, edit->container);
        if (container && !edit->problem)
            container->growth[edit->resource] = MAX(edit->after[PART_REQUEST], 0) - MAX(edit->before[PART_REQUEST], 0);
        proposal->changed |= size_edit_changes(edit);
    }
}

struct drafts manifests_plan(struct manifests *manifests) {
    struct arena *arena = &manifests->arena;
    VEC_EACH (workload, &manifests->workloads) {
        make_edits(arena, *workload);
        rule_out(manifests, *workload);
    }
    if (any_changes(&manifests->workloads)) kustomizations_protect_bases(manifests);
    plan_written(manifests);
    VEC_EACH (renderer, &manifests->renderers) plan_renderer(arena, *renderer);
    struct drafts drafts = make_drafts(manifests);
    VEC_EACH (workload, &manifests->workloads) conclude(arena, *workload);
    return drafts;
}
