#include "controller/query_admission.h"

#include "json/writer.h"

#define POLICY_GROUP "kubectl-autoscale.dev"
#define QUERY_VERB "query"

const struct kube_resource kube_admission_policies = {.api_version = "admissionregistration.k8s.io/v1",
                                                      .plural = "validatingadmissionpolicies",
                                                      .kind = "ValidatingAdmissionPolicy"};
const struct kube_resource kube_admission_bindings = {.api_version = "admissionregistration.k8s.io/v1",
                                                      .plural = "validatingadmissionpolicybindings",
                                                      .kind = "ValidatingAdmissionPolicyBinding"};

bool query_admission_is_unavailable(struct kube *kube, struct arena *arena, int64_t timeout) {
    const struct kube_request request = {
        .path = kube_path(arena, &kube_admission_policies, NULL, QUERY_ADMISSION_NAME, NULL), .timeout = timeout};
    struct error err = {0};
    return !kube_call(kube, arena, &request, &err) && err.api_missing;
}

/* CEL for every query of a policy, which is null before its creation. It must name each place where the CRD has one. */
#define QUERIES_OF(policy)                                                                                             \
    policy " == null || !has(" policy ".spec) || !has(" policy ".spec.load) ? [] : ([dyn(" policy ".spec.load)] + "    \
           "(has(" policy ".spec.load.additional) ? dyn(" policy ".spec.load.additional) : []))"                       \
           ".filter(load, has(load.query)).map(load, load.query)"

const char *query_admission_policy(struct arena *arena) {
    /* A query that is stored already passes, so that editors can go on changing the rest of their policy. */
    const char *allowed = "variables.queries.all(query, query in variables.stored) || "
                          "authorizer.requestResource.check('" QUERY_VERB "').allowed()";
    /* The refusal holds a command, so a name that a shell would not take as one word stays out of it. */
    const char *user =
        "request.userInfo.username.matches('^[-A-Za-z0-9_@.:/#+]+$') ? request.userInfo.username : 'USER'";
    const char *refusal = "'a query can read the series of any namespace, so writing one needs the verb " QUERY_VERB
                          " on scalepolicies; scrape the pods instead, or ask an administrator to run: "
                          "kubectl create rolebinding query-' + variables.user.replace('/', '-') + "
                          "' --clusterrole=" QUERY_ROLE_NAME " --user=' + variables.user + ' -n ' + request.namespace";
    /* The server's defaults are spelled out, so that deploy tools see no drift. */
    return json_format(arena,
                       "'spec':{'failurePolicy':'Fail','matchConstraints':{'matchPolicy':'Equivalent',"
                       "'namespaceSelector':{},'objectSelector':{},'resourceRules':[{'apiGroups':[%s],'scope':'*',"
                       "'apiVersions':['*'],'operations':['CREATE','UPDATE'],'resources':['scalepolicies']}]},"
                       "'variables':[{'name':'queries','expression':%s},{'name':'stored','expression':%s},"
                       "{'name':'user','expression':%s}],"
                       "'validations':[{'expression':%s,'reason':'Forbidden','messageExpression':%s}]}",
                       POLICY_GROUP, QUERIES_OF("object"), QUERIES_OF("oldObject"), user, allowed, refusal);
}

const char *query_admission_binding(struct arena *arena) {
    return json_format(arena, "'spec':{'policyName':%s,'validationActions':['Deny']}", QUERY_ADMISSION_NAME);
}

const char *query_admission_role_rules(struct arena *arena) {
    return json_format(arena, "[{'apiGroups':[%s],'resources':['scalepolicies'],'verbs':[%s]}]", POLICY_GROUP,
                       QUERY_VERB);
}
