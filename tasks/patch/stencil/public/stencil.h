/* A stencil is text. After the line "STENCIL width height", each line is one of:
 *
 *   run COUNT INK   draw that many cells
 *   skip COUNT      leave that many blank
 *   jitter          one time in five, leave a cell blank, for a hand-drawn look
 *   rotate COUNT    move the whole picture that many cells to the left
 *   note TEXT       print the text
 */
#ifndef STENCIL_H
#define STENCIL_H

#include <stddef.h>

struct picture {
    size_t width, height;
    char *cells;
};

/* Returns 0, or -1 if the stencil is not valid. The caller frees the cells. */
int stencil_draw(const char *text, struct picture *picture);

#endif
