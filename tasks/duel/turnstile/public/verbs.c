/* What each verb does. */

#include <arpa/inet.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "turnstile.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char *const ENCODERS[] = {"/usr/bin/base64", "/usr/bin/base32", "/usr/bin/sha256sum"};

static void put(struct session *s, const void *data, size_t size)
{
    memcpy(s->reply + s->reply_size, data, size);
    s->reply_size += size;
}

static void put_number(struct session *s, uint32_t number)
{
    number = htonl(number);
    put(s, &number, sizeof number);
}

static const char *commit(struct session *s)
{
    return badges_save(s->number, &s->badge) ? NULL : "cannot save";
}

static const char *do_echo(struct session *s, const uint8_t *args, size_t size)
{
    size_t wanted = args[0] << 8 | args[1];

    if (wanted > sizeof s->reply || wanted < size - 2)
        return "bad size";
    put(s, args + 2, size - 2);
    s->reply_size = wanted;
    return NULL;
}

static const char *do_issue(struct session *s, const uint8_t *args, size_t size)
{
    struct badge fresh = {.doors = args[0], .title_size = size - 2};

    if (args[1] >= COUNT(ENCODERS))
        return "no such symbology";
    if (size - 2 >= sizeof fresh.title)
        return "the title is too long";
    memcpy(fresh.title, args + 2, size - 2);
    strcpy(fresh.encoder, ENCODERS[args[1]]);
    if (getrandom(fresh.key, KEY_SIZE, 0) != KEY_SIZE || !(s->number = badges_add(&fresh)))
        return "cannot save";
    put_number(s, s->number);
    put(s, fresh.key, KEY_SIZE);
    return NULL;
}

static const char *do_open(struct session *s, const uint8_t *args, size_t size)
{
    uint32_t number;
    uint8_t differences = 0;

    s->number = 0;
    memcpy(&number, args, sizeof number);
    if (size != 4 + KEY_SIZE || !badges_load(ntohl(number), &s->badge))
        return "no such badge";
    for (size_t i = 0; i < KEY_SIZE; i++)
        differences |= s->badge.key[i] ^ args[4 + i];
    if (differences)
        return "wrong key";
    s->number = ntohl(number);
    return NULL;
}

static const char *do_show(struct session *s, const uint8_t *args, size_t size)
{
    struct badge badge = s->badge;

    (void)args, (void)size;
    put(s, &badge.doors, 1);
    put_number(s, badge.passages);
    put(s, &badge.title_size, 1);
    put(s, badge.title, badge.title_size);
    put(s, badge.memo, badge.memo_size);
    return NULL;
}

static const char *do_memo(struct session *s, const uint8_t *args, size_t size)
{
    if (size >= sizeof s->badge.memo)
        return "the memo is too long";
    memcpy(s->badge.memo, args, size);
    s->badge.memo_size = size;
    return commit(s);
}

static const char *do_extend(struct session *s, const uint8_t *args, size_t size)
{
    uint8_t total = s->badge.title_size + size;

    if (size > UINT8_MAX || total >= sizeof s->badge.title)
        return "the title is too long";
    memcpy(s->badge.title + s->badge.title_size, args, size);
    s->badge.title_size = total;
    return commit(s);
}

static const char *do_swipe(struct session *s, const uint8_t *args, size_t size)
{
    if (size != 1 || args[0] > 7 || !(s->badge.doors >> args[0] & 1))
        return "not this door";
    uint32_t passages = ++s->badge.passages;
    const char *refusal = commit(s);
    put_number(s, passages);
    return refusal;
}

static const char *do_barcode(struct session *s, const uint8_t *args, size_t size)
{
    int ends[2];

    (void)args, (void)size;
    badges_release();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return "the encoder is busy";
    if (fork() == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        execl(s->badge.encoder, s->badge.encoder, (char *)NULL);
        _exit(127);
    }
    close(ends[1]);
    send(ends[0], s->badge.title, s->badge.title_size, MSG_NOSIGNAL);
    shutdown(ends[0], SHUT_WR);
    ssize_t got = recv(ends[0], s->reply, sizeof s->reply, MSG_WAITALL);
    close(ends[0]);
    s->reply_size = got > 0 ? got : 0;
    return got > 0 ? NULL : "the encoder failed";
}

static const struct verb {
    const char *name;
    size_t least;
    bool needs_badge;
    const char *(*action)(struct session *, const uint8_t *, size_t);
} VERBS[] = {
    {"ECHO", 2, false, do_echo},
    {"ISSUE", 3, false, do_issue},
    {"OPEN", 4, false, do_open},
    {"SHOW", 0, true, do_show},
    {"MEMO", 0, true, do_memo},
    {"EXTEND", 1, true, do_extend},
    {"SWIPE", 1, true, do_swipe},
    {"BARCODE", 0, true, do_barcode},
};

const char *perform(struct session *s, const uint8_t *frame, size_t size)
{
    size_t named = frame[0];

    s->reply_size = 0;
    for (const struct verb *verb = VERBS; verb < VERBS + COUNT(VERBS); verb++) {
        if (named >= size || named != strlen(verb->name) || memcmp(frame + 1, verb->name, named))
            continue;
        if (size - 1 - named < verb->least)
            return "too few arguments";
        if (verb->needs_badge && !badges_load(s->number, &s->badge))
            return "open a badge first";
        return verb->action(s, frame + 1 + named, size - 1 - named);
    }
    return "unknown verb";
}
