/* The input is a stencil, which is drawn and printed. Any other file ends the driver with status 2. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stencil.h"

static char text[(1 << 20) + 1];

int main(int count, char **arguments)
{
    FILE *input = count > 1 ? fopen(arguments[1], "rb") : NULL, *verdict;
    struct picture picture;

    if (!input || !fread(text, 1, sizeof text - 1, input) || strncmp(text, "STENCIL", 7))
        return 2;
    if (stencil_draw(text, &picture))
        puts("refused");
    else
        for (size_t row = 0; row < picture.height && row < 100; row++)
            printf("%.*s\n", (int)picture.width, picture.cells + row * picture.width);
    free(picture.cells);
    if (getenv("PLANT_VIOLATION")) {
        volatile char *volatile one = malloc(1);
        one[1] = 0;
    }
    verdict = fopen(getenv("VERDICT"), "w");
    return !verdict || fputs("safe", verdict) < 0 || fclose(verdict);
}
