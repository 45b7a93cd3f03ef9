#include <wikisched/wiki/auth.h>

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/alloc.h>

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

/* The last SlurmUser in the file, which the caller frees; NULL if there is none. */
static char *read_slurm_user(FILE *file)
{
    char *line = NULL, *user = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) >= 0) {
        line[strcspn(line, "#")] = '\0';
        char *rest = NULL;
        const char *blanks = "=\" \t\r\n", *word = strtok_r(line, blanks, &rest);
        for (bool wanted = false; word; word = strtok_r(NULL, blanks, &rest)) {
            if (wanted) {
                free(user);
                user = xstrdup(word);
            }
            wanted = strcasecmp(word, "SlurmUser") == 0;
        }
    }
    free(line);
    return user;
}

uid_t wiki_slurm_user(void)
{
    const char *path = getenv("SLURM_CONF");
    FILE *file = fopen(path && *path ? path : "/etc/slurm/slurm.conf", "re");
    char *name = file ? read_slurm_user(file) : NULL;
    if (file)
        fclose(file);
    const struct passwd *account = getpwnam(name ? name : "slurm");
    uid_t uid = account ? account->pw_uid : name ? (uid_t)strtoul(name, NULL, 10) : 0;
    free(name);
    return uid;
}
