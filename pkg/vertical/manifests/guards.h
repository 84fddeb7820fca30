/* The HPAs, LimitRanges, quotas and VPAs among the manifests, as the cluster would hold them. */
#pragma once
#include "vertical/manifests/manifests.h"
#include "vertical/report/report.h"

/* Lays them over those of the report's cluster, if it has one. Call it when the report has its workloads. */
bool guards_add(struct manifests *manifests, struct report *report, struct error *err);
