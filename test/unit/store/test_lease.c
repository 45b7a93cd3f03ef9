/* Two daemons on one STATEDIR, and a state file that is deleted or does not fit on the disk. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include <wikisched/store/store.h>

#include "unit/daemon/folder.h"

TestSuite(lease, .init = folder_make, .fini = folder_remove);

static struct lease *open_lease(bool is_standby)
{
    struct text error = {0};
    struct lease *lease = lease_open(folder, is_standby, &error);
    cr_assert_not_null(lease, "%s", error.data);
    return lease;
}

static struct store *take_over(struct lease *lease)
{
    struct text error = {0};
    lease_watch(lease);
    cr_assert(lease_take(lease, 0));
    struct store *store = store_open_leased(lease, &error);
    cr_assert_not_null(store, "%s", error.data);
    return store;
}

static bool save(struct store *store, const char *name)
{
    store_begin(store, SURVIVES_POWER_LOSS);
    store_put_setting(store, name, 1);
    return store_commit(store);
}

static void delete_file(const char *name)
{
    char *path = xasprintf("%s/%s", folder, name);
    cr_assert_eq(unlink(path), 0, "%s", path);
    free(path);
}

/* As a daemon would find it after a crash of the one that has the file open. */
static bool is_on_disk(const char *name)
{
    struct lease *lease = open_lease(true);
    struct store *store = take_over(lease);
    bool found = store_setting(store, name);
    store_close(store);
    lease_close(lease);
    return found;
}

Test(lease, a_host_may_have_one_primary_and_one_standby)
{
    struct lease *leases[] = {open_lease(false), open_lease(true)};
    for (int is_standby = 0; is_standby < 2; is_standby++) {
        struct text error = {0};
        cr_assert_null(lease_open(folder, is_standby, &error));
        cr_expect(strstr(error.data, "already running"), "%s", error.data);
        free(error.data);
        lease_close(leases[is_standby]);
        lease_close(open_lease(is_standby));
    }
}

Test(lease, only_one_gets_the_next_term_and_the_old_holder_loses)
{
    struct lease *primary = open_lease(false), *standby = open_lease(true);
    cr_assert(lease_watch(primary).is_vacant && lease_take(primary, 0));
    cr_expect_not(lease_watch(standby).is_vacant);
    lease_watch(primary);
    cr_assert(lease_take(standby, 0));
    cr_expect_eq(lease_term(standby), lease_term(primary) + 1);
    cr_expect(!lease_take(primary, 0) && errno == EEXIST);
    cr_expect(!lease_renew(primary) && lease_renew(standby));
    cr_expect_not(lease_watch(primary).is_vacant);
    lease_close(standby);
    cr_expect(lease_watch(primary).is_vacant, "it was given up");
    lease_close(primary);
}

Test(lease, a_deleted_link_is_made_again_and_is_no_reason_to_take_over)
{
    struct lease *primary = open_lease(false), *standby = open_lease(true);
    lease_watch(standby);
    cr_assert(lease_take(standby, 0));
    cr_assert_not(lease_watch(primary).is_vacant);
    char *name = xasprintf("lease.%lld", (long long)lease_term(standby));
    delete_file(name);
    cr_expect_not(lease_watch(primary).is_vacant);
    cr_expect(lease_renew(standby) && lease_watch(primary).term == lease_term(standby));
    lease_close(primary);
    lease_close(standby);
    free(name);
}

Test(lease, a_deposed_daemon_cannot_touch_the_state_even_from_inside_a_transaction)
{
    struct lease *primary = open_lease(false), *standby = open_lease(true);
    struct store *old = take_over(primary);
    cr_assert(save(old, "before"));
    store_begin(old, SURVIVES_POWER_LOSS);
    store_put_setting(old, "too late", 1);

    struct store *new = take_over(standby);
    cr_assert(save(new, "after"), "%s", store_error(new));
    cr_expect_not(store_commit(old));
    cr_expect(strstr(store_error(old), "taken over"));
    cr_expect_not(save(old, "later still"));
    store_close(old);
    cr_expect_not(store_mend(new), "the old daemon has deleted one of the new one's files");

    old = take_over(primary);
    cr_expect(store_setting(old, "before") && store_setting(old, "after"));
    cr_expect(!store_setting(old, "too late") && !store_setting(old, "later still"));
    store_close(new);
    store_close(old);
    lease_close(primary);
    lease_close(standby);
}

Test(lease, a_deleted_file_is_written_again)
{
    static const char *const files[] = {STORE_FILE, STORE_FILE "-wal"};
    for (size_t i = 0; i < 2 * COUNT_OF(files); i++) {
        struct lease *lease = open_lease(false);
        struct store *store = take_over(lease);
        char before[] = {'b', (char)('0' + i), 0}, after[] = {'a', (char)('0' + i), 0};
        cr_assert(save(store, before));
        delete_file(files[i / 2]);
        if (i % 2)
            cr_assert(save(store, after), "%s", store_error(store));
        cr_expect(store_mend(store) && !store_mend(store));
        cr_expect(is_on_disk(before) && is_on_disk(after) == i % 2, "case %zu", i);
        store_close(store);
        lease_close(lease);
    }
}

Test(lease, a_file_that_was_put_in_its_place_is_kept_and_changes_are_refused)
{
    struct lease *lease = open_lease(false);
    struct store *store = take_over(lease);
    char *path = xasprintf("%s/" STORE_FILE, folder);
    delete_file(STORE_FILE);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs("a backup", file) >= 0 && fclose(file) == 0);
    cr_expect_not(save(store, "lost"));
    cr_expect(strstr(store_error(store), "another file has taken its place"));
    store_close(store);
    cr_expect_str_eq(folder_read(STORE_FILE), "a backup");
    lease_close(lease);
    free(path);
}

Test(lease, with_no_room_to_write_the_state_is_read_and_later_saved)
{
    struct lease *lease = open_lease(false);
    struct store *store = take_over(lease);
    cr_assert(save(store, "before"));
    store_close(store);

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    struct text error = {0};
    store = store_open_leased(lease, &error);
    bool is_read = store && store_setting(store, "before"), is_saved = store && save(store, "lost");
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert(is_read && !is_saved, "%s", error.data);

    cr_assert(save(store, "after"), "%s", store_error(store));
    cr_expect(is_on_disk("before") && is_on_disk("after") && !is_on_disk("lost"));
    store_close(store);
    lease_close(lease);
}
