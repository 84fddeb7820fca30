#include <math.h>

#include "engine/price_reader.h"
#include "fixtures.h"

static const struct node *node_with(const char *labels) {
    return fixture_record(
        sizeof(struct node), node_decode, NULL,
        arena_printf(&fixtures,
                     "{'metadata':{'name':'n','labels':{%s}},'status':{'allocatable':"
                     "{'cpu':'4','memory':'16Gi','example.com/gpu':'2','example.com/gpu-mem':'80000'}}}",
                     labels));
}
#define TYPE "'node.kubernetes.io/instance-type':'m5.large'"
#define ZONE "'topology.kubernetes.io/zone':'a'"

TEST(a_group_is_the_pool_or_else_the_type_and_zone) {
    static const struct label rows[] = {{"'eks.amazonaws.com/nodegroup':'p'," TYPE, "p"},
                                        {"'alpha.eksctl.io/nodegroup-name':'p'", "p"},
                                        {"'cloud.google.com/gke-nodepool':'p'", "p"},
                                        {"'kubernetes.azure.com/agentpool':'p'", "p"},
                                        {"'karpenter.sh/nodepool':'p'", "p"},
                                        {"'kops.k8s.io/instancegroup':'p'", "p"},
                                        {TYPE "," ZONE, "m5.large/a"},
                                        {TYPE, "m5.large"},
                                        {"", "nodes"}};
    for (size_t i = 0; i < COUNT(rows); i++)
        assert_string_equal(node_group_name(&fixtures, &node_with(rows[i].key)->meta.labels), rows[i].value);
}

TEST(the_most_specific_price_counts) {
    static const struct {
        const char *file, *labels;
        double hourly;
    } rows[] = {
        {"instance-type,hourly\nm5.large,0.1\n", TYPE, 0.1},
        {BYTE_ORDER_MARK "Prices\r\n\r\nInstance Type;Hourly\r\nM5.Large; 0,25 €\r\n", TYPE, 0.25},
        {"instance-type,hourly\nm5.large,$0.1\nm5.large,0.10\n", TYPE, 0.1},
        {"instance-type,hourly,zone\nm5.large,0.1,\nm5.large,0.2,a\n", TYPE "," ZONE, 0.2},
        {"instance-type,hourly,capacity-type\nm5.large,0.1,\nm5.large,0.03,Spot\n",
         TYPE ",'eks.amazonaws.com/capacityType':'SPOT'", 0.03},
        {"instance-type,hourly,capacity-type\nm5.large,0.1,ON_DEMAND\n", TYPE ",'cloud.google.com/gke-spot':'true'",
         NAN},
        {"instance-type,hourly\nm5.large,n/a\nc5.large,1\n", TYPE, NAN},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct price_list list = {0};
        struct error err;
        expect_row(rows[i].file, prices_read_text(&fixtures, str_of(rows[i].file), &list, &err));
        double hourly = prices_of_node(&list, fixture_settings(""), node_with(rows[i].labels));
        expect_row(rows[i].file, hourly == rows[i].hourly || (isnan(hourly) && isnan(rows[i].hourly)));
    }
    const struct settings *settings = fixture_settings("core-hourly-price=1 gib-hourly-price=0.5 gpu-hourly-price=10");
    assert_true(prices_of_node(&(struct price_list){0}, settings, node_with("")) == 32);
}

TEST(money_and_units_are_read_as_a_spreadsheet_saves_them) {
    static const char *const files[] = {
        "instance-type;hourly;cpu;memory\na;1,564 €;8;32Gi\nb;0,428 €;;\n",
        "instance-type;hourly;cpu;memory\na;€\xC2\xA0"
        "1,564;8;32Gi\nb;€\xC2\xA0"
        "0,428;;\n",
        "Instance type,Hourly (USD),CPU,Memory\na,$1.564,8 vCPUs,32 GiB\n",
        "instance-type,hourly,cpu,memory (GiB)\na,1.564,8,32\n",
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        struct price_list list = {0};
        struct error err;
        if (!prices_read_text(&fixtures, str_of(files[i]), &list, &err)) fail_msg("%s: %s", files[i], err.message);
        const struct price_row *row = list.rows.items[0];
        expect_row(files[i], row->hourly == 1.564 && row->capacity[RESOURCE_CPU] == 8000 &&
                                 row->capacity[RESOURCE_MEMORY] == 32 * GIB);
    }
}

TEST(a_bad_price_is_refused_with_its_cause) {
    static const struct label rows[] = {{"instance-type,hourly\n", "no prices"},
                                        {"instance-type,hourly\na,-1\n", "not between"},
                                        {"instance-type,hourly\na,1\na,2\n", "on an earlier line"},
                                        {"instance-type,hourly\n,USD/month\na,70\n", "prices for one hour"},
                                        {"instance-type,hourly\n,1\n", "instance type is empty"},
                                        {"instance-type,hourly,capacity-type\na,1,cheap\n", "\"cheap\" is not"},
                                        {"instance-type,hourly,memory\na,1,16\n", "give it a unit"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct error err;
        assert_false(prices_read_text(&fixtures, str_of(rows[i].key), &(struct price_list){0}, &err));
        expect_contains(err.message, rows[i].value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_group_is_the_pool_or_else_the_type_and_zone),
                                       cmocka_unit_test(the_most_specific_price_counts),
                                       cmocka_unit_test(money_and_units_are_read_as_a_spreadsheet_saves_them),
                                       cmocka_unit_test(a_bad_price_is_refused_with_its_cause)};
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
