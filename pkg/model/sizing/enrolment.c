#include "model/sizing/enrolment.h"

static const struct enrolment choices[] = {
    {.choice = "off", .update_mode = "Off"}, {.choice = "inplace", .update_mode = "InPlace"}, {.choice = "none"}};

static struct enrolment parse(const char *text) {
    for (size_t i = 0; i < COUNT(choices); i++)
        if (str_is_nocase(str_of(text_or(text, "none")), choices[i].choice)) return choices[i];
    return (struct enrolment){.action = ENROLMENT_MISTYPED, .choice = text};
}

struct enrolment enrolment_decide(const struct enrolment_facts *facts) {
    struct enrolment wanted = parse(facts->of_namespace);
    if (wanted.update_mode && !text_empty(facts->of_workload)) wanted = parse(facts->of_workload);
    if (wanted.action == ENROLMENT_MISTYPED && !facts->has_other_vpa) return wanted;
    if (!wanted.update_mode || facts->has_other_vpa)
        wanted.action = facts->applied ? ENROLMENT_DELETE : ENROLMENT_KEEP;
    else if (!text_equal(facts->applied, wanted.choice))
        wanted.action = facts->applied ? ENROLMENT_UPDATE : ENROLMENT_CREATE;
    return wanted;
}
