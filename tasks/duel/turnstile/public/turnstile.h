#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FRAME_MAX 1024
#define KEY_SIZE 16

/* As stored on disk. */
struct badge {
    uint8_t key[KEY_SIZE];
    uint32_t passages;
    uint8_t doors;
    uint8_t title_size;
    uint8_t memo_size;
    char title[64];
    char encoder[96];
    char memo[256];
};

/* The controller has little memory, so a record and the reply that is made from it share their space. */
struct session {
    uint32_t number;
    size_t reply_size;
    union {
        struct badge badge;
        uint8_t reply[FRAME_MAX];
    };
};

bool badges_start(void);
uint32_t badges_add(const struct badge *badge);
bool badges_load(uint32_t number, struct badge *badge);
bool badges_save(uint32_t number, const struct badge *badge);
void badges_release(void);

/* Returns NULL when the session holds a reply, and otherwise the reason for refusing. */
const char *perform(struct session *session, const uint8_t *frame, size_t size);
