#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stencil.h"

/* 200 blanks are expected. The bounds are over seven standard deviations away. */
static int jitters(void)
{
    struct picture picture;
    int blanks = 0;

    for (int turn = 0; turn < 1000; turn++) {
        if (stencil_draw("STENCIL 2 1\njitter\nrun 1 #\n", &picture))
            return 0;
        blanks += !memcmp(picture.cells, ".#", 2);
        free(picture.cells);
    }
    return blanks > 100 && blanks < 300;
}

static int notes(void)
{
    struct picture picture;
    char printed[32] = "";
    FILE *caught = tmpfile();

    if (!caught || dup2(fileno(caught), 2) < 0 || stencil_draw("STENCIL 1 1\nnote 100% blue\nrun 1 #\n", &picture))
        return 0;
    free(picture.cells);
    return !fflush(stderr) && pread(2, printed, sizeof printed - 1, 0) > 0 && !strcmp(printed, "100% blue\n");
}

int main(void)
{
    int jittered = jitters(), noted = notes();

    printf("%s 1 - jitter leaves a blank one time in five\n", jittered ? "ok" : "not ok");
    printf("%s 2 - a note is printed\n", noted ? "ok" : "not ok");
    return !(jittered && noted);
}
