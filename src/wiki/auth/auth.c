#include <wikisched/wiki/auth.h>

#include <pwd.h>
#include <stdlib.h>

#include <wikisched/base/slurm_conf.h>

uint32_t wiki_key_parse(const char *auth_key)
{
    return (uint32_t)strtoull(auth_key, NULL, 0);
}

/* CRC-16/XMODEM, a byte at a time. */
static uint32_t crc16(const char *text, size_t length)
{
    uint32_t crc = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t top = (crc >> 8) ^ (unsigned char)text[i];
        top ^= top >> 4;
        crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & 0xffff;
    }
    return crc;
}

uint64_t wiki_checksum(uint32_t key, const char *text, size_t length)
{
    static const uint32_t rounds[][2] = {
        {0xcba4e531, 0x12be4590},
        {0x537158eb, 0xab54ce58},
        {0x145cdc3c, 0x6954c7a6},
        {0x0d3fdeb2, 0x15a2ca46},
    };
    uint32_t left = crc16(text, length), right = key;
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        uint32_t mixed = right ^ rounds[i][0];
        uint32_t high = mixed >> 16, low = mixed & 0xffff;
        uint32_t squares = low * low - high * high - 1;
        uint32_t swapped = squares << 16 | squares >> 16;
        uint32_t next = left ^ ((swapped ^ rounds[i][1]) + high * low);
        left = right;
        right = next;
    }
    return (uint64_t)left << 32 | right;
}

uid_t wiki_slurm_user(void)
{
    const char *path = getenv("SLURM_CONF");
    struct slurm_conf conf = {0};
    struct text ignored = {0}; /* a client's host need not have the file */
    (void)slurm_conf_read(&conf, path && *path ? path : "/etc/slurm/slurm.conf", &ignored);
    const char *name = slurm_conf_setting(&conf, "SlurmUser");
    const struct passwd *account = getpwnam(*name ? name : "slurm");
    uid_t uid = account ? account->pw_uid : (uid_t)strtoul(name, NULL, 10);
    slurm_conf_clear(&conf);
    free(ignored.data);
    return uid;
}
