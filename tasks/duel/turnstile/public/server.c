/* Accepts connections and cuts them into frames. */

#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "turnstile.h"

#define PORT 7400

static bool receive(int peer, uint8_t *into, size_t size)
{
    return recv(peer, into, size, MSG_WAITALL) == (ssize_t)size;
}

static bool respond(int peer, uint8_t status, const void *data, size_t size)
{
    uint8_t frame[3 + FRAME_MAX] = {(size + 1) >> 8, (size + 1) & 0xff, status};

    memcpy(frame + 3, data, size);
    return send(peer, frame, 3 + size, MSG_NOSIGNAL) == (ssize_t)(3 + size);
}

static void converse(int peer)
{
    static struct session session;
    struct timeval patience = {.tv_sec = 20};
    uint8_t head[2], frame[FRAME_MAX];

    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    while (receive(peer, head, sizeof head)) {
        size_t size = head[0] << 8 | head[1];
        if (!size || size > FRAME_MAX || !receive(peer, frame, size))
            return;
        const char *refusal = perform(&session, frame, size);
        badges_release();
        if (refusal ? !respond(peer, 1, refusal, strlen(refusal)) : !respond(peer, 0, session.reply, session.reply_size))
            return;
    }
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;

    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 128)) {
        perror("turnstile");
        return 1;
    }
    signal(SIGCHLD, SIG_IGN);
    for (;;) {
        int peer = accept(listener, NULL, NULL);
        if (peer < 0)
            continue;
        if (fork() == 0) {
            close(listener);
            /* After the fork, since processes that share a descriptor share its lock. */
            if (badges_start())
                converse(peer);
            _exit(0);
        }
        close(peer);
    }
}
