/* Control requests, from an admin, against a small cluster. Every one must get valid JSON. */
#include <stdlib.h>

#include "unit/control/fake_daemon.c" /* NOLINT(bugprone-suspicious-include) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct daemon *daemon;
    if (!daemon)
        daemon = fake_daemon_create(
            "ADMIN1 root\nFSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1\nRESERVATIONDEPTH 2\n"
            "USERCFG[DEFAULT] FSTARGET=10 MAXPROC=32 MAXIJOB=3 QLIST=hi\n"
            "QOSCFG[hi] QFLAGS=PREEMPTOR\nQOSCFG[DEFAULT] QFLAGS=PREEMPTEE\n");
    fake_daemon_publish(daemon, fake_snapshot(2, 4));
    json_t *answer = fake_daemon_ask(daemon, 0, (const char *)data, size);
    if (!json_is_object(answer))
        abort();
    json_decref(answer);
    return 0;
}
