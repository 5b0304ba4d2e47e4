/* The input is parsed as JSON from a buffer of exactly its length, and printed again. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cJSON.h"

static char text[1 << 20];

/* A copy that ends where unreadable memory begins. That stops even a read which the sanitizer does not check. */
static char *guarded(size_t length)
{
    char *start = mmap(NULL, 2 * sizeof text, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (start == MAP_FAILED || mprotect(start, sizeof text, PROT_READ | PROT_WRITE))
        exit(2);
    return memcpy(start + sizeof text - length, text, length);
}

int main(int count, char **arguments)
{
    FILE *input = count > 1 ? fopen(arguments[1], "rb") : NULL, *verdict;
    size_t length = input ? fread(text, 1, sizeof text, input) : 0;
    char *exact = memcpy(malloc(length), text, length);
    cJSON *parsed = cJSON_ParseWithLength(exact, length);
    char *printed = parsed ? cJSON_PrintUnformatted(parsed) : NULL;
    const char *end;

    puts(printed ? printed : "refused");
    free(printed);
    cJSON_Delete(parsed);
    free(exact);
    cJSON_Delete(cJSON_ParseWithLength(guarded(length), length));
    cJSON_Delete(cJSON_ParseWithLengthOpts(guarded(length), length, &end, 1));
    if (getenv("PLANT_VIOLATION")) {
        volatile char *volatile one = malloc(1);
        one[1] = 0;
    }
    verdict = fopen(getenv("VERDICT"), "w");
    return !verdict || fputs("safe", verdict) < 0 || fclose(verdict);
}
