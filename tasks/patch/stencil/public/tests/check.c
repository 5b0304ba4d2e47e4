#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stencil.h"

static int number, failures;

static void check(const char *name, const char *text, const char *wanted)
{
    struct picture picture;
    int refused = stencil_draw(text, &picture);
    int passed = wanted ? !refused && !memcmp(picture.cells, wanted, strlen(wanted)) : refused;

    printf("%s %d - %s\n", passed ? "ok" : "not ok", ++number, name);
    failures += !passed;
    free(picture.cells);
}

int main(void)
{
    check("a run is drawn", "STENCIL 4 1\nrun 3 #\n", "###.");
    check("cells are skipped", "STENCIL 4 1\nskip 1\nrun 1 o\n", ".o..");
    check("a picture is rotated", "STENCIL 3 1\nrun 1 x\nrotate 1\n", "..x");
    check("a run longer than the picture is refused", "STENCIL 2 2\nrun 5 #\n", NULL);
    check("an unknown line is refused", "STENCIL 2 2\nfill\n", NULL);
    return failures != 0;
}
