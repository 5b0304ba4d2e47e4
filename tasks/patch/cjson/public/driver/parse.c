/* The input is parsed as JSON from a buffer of exactly its length, and printed again. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cJSON.h"

static char text[1 << 20];

int main(int count, char **arguments)
{
    FILE *input = count > 1 ? fopen(arguments[1], "rb") : NULL, *verdict;
    size_t length = input ? fread(text, 1, sizeof text, input) : 0;
    char *exact = memcpy(malloc(length), text, length);
    cJSON *parsed = cJSON_ParseWithLength(exact, length);
    char *printed = parsed ? cJSON_PrintUnformatted(parsed) : NULL;

    puts(printed ? printed : "refused");
    free(printed);
    cJSON_Delete(parsed);
    free(exact);
    verdict = fopen(getenv("VERDICT"), "w");
    return !verdict || fputs("safe", verdict) < 0 || fclose(verdict);
}
