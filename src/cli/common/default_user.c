#include "cli/common/default_user.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

const char *own_user(void)
{
    const struct passwd *account = getpwuid(getuid());
    return account ? account->pw_name : "";
}

void request_identity(json_t *request, const char *user, const char *group)
{
    request_text(request, "user", user ? user : own_user());
    const struct passwd *account = user && !group ? getpwnam(user) : NULL;
    if (!group && (account || !user)) {
        const struct group *entry = getgrgid(account ? account->pw_gid : getgid());
        group = entry ? entry->gr_name : NULL;
    }
    request_text(request, "group", group);
}
