all: $(OUT)/draw $(OUT)/check

$(OUT)/stencil.o: stencil.c stencil.h Makefile
	$(CC) $(CFLAGS) -c $< -o $@

$(OUT)/draw: driver/draw.c $(OUT)/stencil.o
	$(CC) $(CFLAGS) -I. $^ $(LDFLAGS) -o $@

$(OUT)/check: tests/check.c $(OUT)/stencil.o
	$(CC) $(CFLAGS) -I. $^ $(LDFLAGS) -o $@
