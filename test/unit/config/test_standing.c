/* When and where standing reservations are laid out. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "unit/config/support.h"

static struct snapshot *snapshot;
static int64_t valid_until;

/* n0 to n13, of 8 CPUs and 8 GB; the odd ones have a feature, and two make a partition. */
static void make_cluster(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    snapshot = snapshot_create();
    for (int i = 0; i < 14; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", i);
        *APPEND(snapshot->nodes, snapshot->node_count) = (struct node){
            .name = snapshot_intern(snapshot, name),
            .cpus = 8,
            .memory_mb = 8192,
            .features = snapshot_intern(snapshot, i % 2 ? "ib,odd" : "ib"),
        };
    }
    static const uint32_t members[] = {4, 5};
    *APPEND(snapshot->partitions, snapshot->partition_count) = (struct partition){
        .name = snapshot_intern(snapshot, "debug"), .nodes = members, .node_count = 2};
}

static void destroy_cluster(void)
{
    snapshot_destroy(snapshot);
}

TestSuite(standing, .init = make_cluster, .fini = destroy_cluster);

static int64_t utc(const char *text)
{
    struct tm fields = {0};
    cr_assert(strptime(text, "%Y-%m-%d %H:%M", &fields));
    return timegm(&fields);
}

static const struct reservation *lay_out(const char *now, const char *attributes)
{
    char *text = xasprintf("SRCFG[r] USERLIST=ann %s", attributes);
    snapshot->now = utc(now);
    snapshot->reservation_count = 0;
    valid_until = config_add_standing_reservations(parse_clean(text), snapshot);
    free(text);
    cr_assert_gt(snapshot->reservation_count, 0);
    return snapshot->reservations;
}

static void expect_period(uint32_t index, const char *start, const char *end)
{
    cr_assert_lt(index, snapshot->reservation_count);
    cr_expect_eq(snapshot->reservations[index].start_time, utc(start), "start %s", start);
    cr_expect_eq(snapshot->reservations[index].end_time, utc(end), "end %s", end);
}

/* `expected` has node:cpus for each share, or only the node if it is whole. */
static void expect_shares(const struct reservation *reservation, const char *expected)
{
    struct text text = {0};
    for (uint32_t i = 0; i < reservation->share_count; i++) {
        text_addf(&text, "%s%u", i ? " " : "", reservation->shares[i].node);
        if (reservation->shares[i].cpus)
            text_addf(&text, ":%u", reservation->shares[i].cpus);
    }
    char *seen = text_take(&text);
    cr_expect_str_eq(seen, expected);
    free(seen);
}

static void expect_nodes(const char *attributes, const char *expected)
{
    expect_shares(lay_out("2027-01-04 12:00", attributes), expected);
}

Test(standing, office_hours_follow_the_wall_clock_into_summer_time)
{
    const struct reservation *first =
        lay_out("2027-03-26 12:00", "HOSTLIST=n1 DAYS=Mon,Fri STARTTIME=8:30 ENDTIME=17:00:00");
    expect_period(0, "2027-03-26 07:30", "2027-03-26 16:00");
    expect_period(1, "2027-03-29 06:30", "2027-03-29 15:00");
    cr_expect_eq(snapshot->reservation_count, 5);
    cr_expect_eq(valid_until, utc("2027-03-26 16:00"));
    cr_expect_str_eq(snapshot_text(snapshot, first[1].name), "r.1.0");
    cr_expect_str_eq(snapshot_text(snapshot, first->access[CRED_USER]), "ann");
    cr_expect_eq(first->origin, RESERVATION_STANDING);
}

Test(standing, a_night_is_longer_when_the_clocks_go_back)
{
    lay_out("2027-10-31 03:00", "HOSTLIST=n1 STARTTIME=22:00:00 ENDTIME=6:00:00");
    expect_period(0, "2027-10-30 20:00", "2027-10-31 05:00");
    expect_period(1, "2027-10-31 21:00", "2027-11-01 05:00");
}

Test(standing, times_that_are_skipped_or_come_twice)
{
    lay_out("2027-03-27 12:00", "HOSTLIST=n1 STARTTIME=2:30:00 ENDTIME=5:00:00");
    expect_period(0, "2027-03-28 01:30", "2027-03-28 03:00");
    lay_out("2027-10-30 12:00", "HOSTLIST=n1 STARTTIME=2:30:00 ENDTIME=5:00:00");
    expect_period(0, "2027-10-31 00:30", "2027-10-31 04:00");
}

Test(standing, weeks_wrap_and_whole_days_join)
{
    lay_out("2027-01-03 12:00",
            "HOSTLIST=n1 PERIOD=WEEK STARTTIME=5:18:00:00 ENDTIME=Mon:08:00:00");
    expect_period(0, "2027-01-01 17:00", "2027-01-04 07:00");
    lay_out("2027-01-03 12:00", "HOSTLIST=n1 DAYS=SAT,SUN");
    expect_period(0, "2027-01-01 23:00", "2027-01-03 23:00");
    expect_period(1, "2027-01-08 23:00", "2027-01-10 23:00");
}

Test(standing, one_that_never_lapses_is_a_single_period)
{
    static const char *const forms[] = {"HOSTLIST=n1", "HOSTLIST=n1 PERIOD=WEEK",
                                        "HOSTLIST=n1 PERIOD=INFINITY"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const struct reservation *only = lay_out("2027-01-03 12:00", forms[i]);
        cr_expect(only->start_time <= snapshot->now && only->end_time == TIME_NEVER);
        cr_expect(snapshot->reservation_count == 1 && valid_until == TIME_NEVER);
    }
}

/* Against the C library's own reading of the clock, every half hour for a year. */
Test(standing, it_is_in_force_exactly_when_the_clock_says_and_reaches_a_week_past_next_week)
{
    const struct config *config = parse_clean(
        "SRCFG[r] USERLIST=a HOSTLIST=ALL DAYS=SAT,TUE STARTTIME=21:00:00 ENDTIME=4:30:00");
    for (time_t now = utc("2027-01-01 00:00"); now < utc("2028-01-01 00:00"); now += 1800) {
        snapshot->now = now;
        snapshot->reservation_count = 0;
        config_add_standing_reservations(config, snapshot);
        struct tm local;
        localtime_r(&now, &local);
        int minute = local.tm_hour * 60 + local.tm_min, day = local.tm_wday;
        bool due = ((day == 6 || day == 2) && minute >= 21 * 60) ||
                   ((day == 0 || day == 3) && minute < 270);
        const struct reservation *all = snapshot->reservations;
        int64_t last_start = all[snapshot->reservation_count - 1].start_time;
        if ((all[0].start_time <= now) != due || all[0].end_time <= now ||
            last_start < now + 11 * 86400)
            cr_assert_fail("wrong at %ld", (long)now);
    }
}

Test(standing, depth_reaches_further)
{
    lay_out("2027-01-04 12:00", "HOSTLIST=n1 ENDTIME=1:00:00 DEPTH=40");
    cr_expect_eq(snapshot->reservation_count, 40);
}

Test(standing, host_lists)
{
    expect_nodes("HOSTLIST=n1", "1");
    expect_nodes("HOSTLIST=n3,gone,n1.example.org", "1 3");
    expect_nodes("HOSTLIST=n[0-1,12-13]", "0 1 12 13");
    expect_nodes("HOSTLIST=^n[0-13]$", "0 1 3");
    expect_nodes("HOSTLIST=n2,^n1.{1,2},(x|n7)", "2 7 10 11 12 13");
    expect_nodes("HOSTLIST=all NODEFEATURES=odd,ib PARTITION=debug", "5");
    expect_nodes("HOSTLIST=ALL PARTITION=ours NODEFEATURES=x\n"
                 "NODECFG[n[2-4]] PARTITION=ours\nNODECFG[n[3-9]] FEATURES=x",
                 "3 4");
    expect_warning(parse("SRCFG[r] HOSTLIST=((a{99}){99}){99}"), 1, "is ignored");
    expect_warning(parse("SRCFG[r] HOSTLIST=(n1"), 1, "is ignored");
}

Test(standing, tasks)
{
    expect_nodes("TASKCOUNT=2", "0 1");
    expect_nodes("TASKCOUNT=1 HOSTLIST=n5,n6 RESOURCES=PROCS:-1", "5");
    expect_nodes("TASKCOUNT=9 HOSTLIST=n5,n6", "5 6");
    expect_nodes("HOSTLIST=n5,n6 RESOURCES=PROCS:2", "5:2 6:2");
    expect_nodes("TASKCOUNT=5 RESOURCES=PROCS:3", "0:6 1:6 2:3");
    expect_nodes("TASKCOUNT=3 RESOURCES=PROCS:1;MEM:3072", "0:2 1:1");
    cr_expect_eq(snapshot->reservations[0].shares[0].memory_mb, 6144);
}

Test(standing, tasks_keep_clear_of_broken_and_reserved_nodes_while_they_can)
{
    snapshot->nodes[0].state = NODE_DOWN;
    snapshot->nodes[2].state = NODE_COMPLETING;
    const struct reservation *all =
        lay_out("2027-01-04 12:00", "TASKCOUNT=2\nSRHOSTLIST[z] n1 n3\nSRUSERLIST[z] bob");
    expect_shares(&all[0], "1 3");
    expect_shares(&all[1], "2 4");
    expect_nodes("TASKCOUNT=2 HOSTLIST=n0,n1", "0 1");
}
