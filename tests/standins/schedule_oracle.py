"""Says by Python's zoneinfo, which shares no code with the product, when schedules are open, and zones' offsets.

schedule_oracle.py minutes ZONE START COUNT  prints the schedules and an empty line, and then a character for each
                                             minute from the Unix time START: 64, plus a bit for each open schedule
schedule_oracle.py offsets                   prints ZONE UNIX-TIME OFFSET-SECONDS for every zone, at times up to 2050
"""
import datetime
import sys
import zoneinfo

MON, TUE, WED, THU, FRI, SAT, SUN = range(7)
# Each is written out by hand as a test of the local weekday and the time of day, in hours.
WEEKLY = [
    ("Mon-Fri 08:00-18:00", lambda day, hour: day <= FRI and 8 <= hour < 18),
    ("Fri-Sun 22:00-06:00", lambda day, hour: (day >= FRI and hour >= 22) or (day in (SAT, SUN, MON) and hour < 6)),
    ("02:15-02:45", lambda day, hour: 2.25 <= hour < 2.75),
    ("Sat 23:30-01:45", lambda day, hour: (day == SAT and hour >= 23.5) or (day == SUN and hour < 1.75)),
    ("Wed,Sun", lambda day, hour: day in (WED, SUN)),
]
DATED = "2027-03-13..2027-04-04 12:00-24:00"
FIRST_DATE, LAST_DATE = datetime.date(2027, 3, 13), datetime.date(2027, 4, 4)


def minutes(name, start, count):
    for index, text in enumerate([text for text, _ in WEEKLY] + [DATED]):
        print(f"{text} {name} min={index + 1}")
    week = [[64 + sum(is_open(day, minute / 60) << bit for bit, (_, is_open) in enumerate(WEEKLY))
             for minute in range(24 * 60)] for day in range(7)]
    zone, marks = zoneinfo.ZoneInfo(name), bytearray()
    for second in range(start, start + 60 * count, 60):
        local = datetime.datetime.fromtimestamp(second, zone)
        dated = local.hour >= 12 and FIRST_DATE <= local.date() <= LAST_DATE
        marks.append(week[local.weekday()][local.hour * 60 + local.minute] + (dated << len(WEEKLY)))
    print("\n" + marks.decode(), end="")


def offsets():
    for name in sorted(zoneinfo.available_timezones() - {"Factory", "localtime"}):
        zone = zoneinfo.ZoneInfo(name)
        for second in range(1577923200, 2556057600, 151 * 86400):
            print(name, second, int(datetime.datetime.fromtimestamp(second, zone).utcoffset().total_seconds()))


if sys.argv[1] == "minutes":
    minutes(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
else:
    offsets()
