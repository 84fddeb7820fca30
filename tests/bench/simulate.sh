# `scale --simulate` on a year of load that swings by the day and bursts now and then, with a row every five minutes.
# The longest windows should cost no more than the default ones.
awk 'BEGIN {
  print "second,value,ready"
  for (t = 0; t <= 365 * 86400; t += 300) printf "%d,%d,10\n", t, 100 + 80 * sin(t / 13751) + (rand() < 0.02) * 500
}' >"$LAB/recorded.csv"
cut -d , -f 1,2 "$LAB/recorded.csv" >"$LAB/load.csv"

for trace in load recorded; do
  simulate="$BINARY scale --simulate -f $LAB/$trace.csv --target 10"
  race 3 1 "$simulate" "$simulate --stable-window 1h --scale-down-delay 1h --startup-time 1h"
  label="scale --simulate, a year$([[ $trace == load ]] || echo " with ready counts"), windows of an hour"
  figure "$label" "$(raced 1 cpu)" s at-most 5
  figure "$label: against the default windows" "$(raced 1 cpu) / $(raced 0 cpu)" x at-most 2
done
