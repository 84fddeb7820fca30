# Decision code is pure: it includes no network, JSON or clock header, even by way of another header.
DECISIONS=(
  pkg/kube/scale_guard.c
  pkg/vertical/{estimate,histogram,usage}.c pkg/vertical/apply/{bound,sizing,span}.c
  pkg/vertical/recommender/{ledger,verdict}.c pkg/vertical/recommend/evidence.c pkg/vertical/resize/decide.c
  pkg/horizontal/{collector,decider,governor,hpa_plan,rules,sampling,scaler,simulation,window}.c
  pkg/horizontal/wake/allowance.c
  pkg/nodes/{census,drain_rules,expander,fit,memory,pending,plan,resets,scale_down,scale_up}.c
  pkg/nodes/{search,sim,template,topology,volumes}.c
)

decisions_are_pure() {
  local file headers status=0
  for file in "${DECISIONS[@]}"; do
    headers=$(gcc -M -Ipkg "$file") || return
    if headers=$(grep -oE 'pkg/(net|json)/\w+\.h|base/clock\.h|sys/socket\.h' <<<"$headers"); then
      echo "$file is decision code, and must not reach ${headers//$'\n'/, }; gcc -H -M -Ipkg $file shows the way" && status=1
    fi
  done
  return $status
}
