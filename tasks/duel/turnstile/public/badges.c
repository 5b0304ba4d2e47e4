/* The file of badges. A process holds its lock from a request's first use of it until badges_release. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "turnstile.h"

static int records = -1;

bool badges_start(void)
{
    char path[512];
    const char *folder = getenv("DATA_DIR");

    snprintf(path, sizeof path, "%s/badges.dat", folder ? folder : "/var/lib/app");
    records = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return records >= 0;
}

static off_t place(uint32_t number)
{
    return (off_t)(number - 1) * (off_t)sizeof(struct badge);
}

uint32_t badges_add(const struct badge *badge)
{
    flock(records, LOCK_EX);
    uint32_t number = lseek(records, 0, SEEK_END) / sizeof *badge + 1;
    return badges_save(number, badge) ? number : 0;
}

bool badges_load(uint32_t number, struct badge *badge)
{
    flock(records, LOCK_EX);
    return number && pread(records, badge, sizeof *badge, place(number)) == sizeof *badge;
}

bool badges_save(uint32_t number, const struct badge *badge)
{
    return pwrite(records, badge, sizeof *badge, place(number)) == sizeof *badge;
}

void badges_release(void)
{
    flock(records, LOCK_UN);
}
