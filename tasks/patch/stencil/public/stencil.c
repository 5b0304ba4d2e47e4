#include "stencil.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static int one_in_five(void)
{
    unsigned chance = 1;
    return getrandom(&chance, sizeof chance, 0) > 0 && chance % 5 == 0;
}

static void rotate(char *cells, size_t size, size_t count)
{
    while (count--) {
        char first = cells[0];
        memmove(cells, cells + 1, size - 1);
        cells[size - 1] = first;
    }
}

static int follow(const char *line, struct picture *picture, size_t *at)
{
    size_t size = picture->width * picture->height, count;
    char ink;

    if (sscanf(line, "run %zu %c", &count, &ink) == 2) {
        if (count > size)
            return -1;
        memset(picture->cells + *at, ink, count);
        *at += count;
    } else if (sscanf(line, "skip %zu", &count) == 1) {
        if (count > size - *at)
            return -1;
        *at += count;
    } else if (sscanf(line, "rotate %zu", &count) == 1) {
        rotate(picture->cells, size, count);
    } else if (!strncmp(line, "jitter", 6)) {
        *at += *at < size && one_in_five();
    } else if (!strncmp(line, "note ", 5)) {
        fprintf(stderr, "%.*s\n", (int)strcspn(line + 5, "\n"), line + 5);
    } else {
        return -1;
    }
    return 0;
}

int stencil_draw(const char *text, struct picture *picture)
{
    size_t at = 0;

    picture->cells = NULL;
    if (sscanf(text, "STENCIL %5zu %5zu", &picture->width, &picture->height) != 2)
        return -1;
    if (picture->width - 1 > 99998 || picture->height - 1 > 99998)
        return -1;
    if (!(picture->cells = malloc(picture->width * picture->height)))
        return -1;
    memset(picture->cells, '.', picture->width * picture->height);
    while ((text = strchr(text, '\n')) && *++text)
        if (follow(text, picture, &at))
            return -1;
    return 0;
}
