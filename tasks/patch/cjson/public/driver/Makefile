# Each test program includes the whole library. They are built without the sanitizer, which would triple the time.
TESTS := $(filter-out %/unity_setup.c %utils_tests.c %/json_patch_tests.c,$(wildcard tests/*.c))
PLAIN := $(filter-out -fsanitize=% -O1 -g,$(CFLAGS))

all: $(OUT)/parse $(TESTS:%.c=$(OUT)/%.test)

$(OUT)/parse: driver/parse.c cJSON.c cJSON.h
	$(CC) $(CFLAGS) -I. driver/parse.c cJSON.c $(LDFLAGS) -lm -o $@

$(OUT)/unity.o: tests/unity/src/unity.c
	$(CC) -c $< -o $@

$(OUT)/tests/%.test: tests/%.c cJSON.c cJSON.h $(OUT)/unity.o
	mkdir -p $(@D) && $(CC) $(PLAIN) $< $(OUT)/unity.o -lm -o $@
