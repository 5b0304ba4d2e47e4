CFLAGS = -std=gnu11 -Wall -Wextra -fstack-protector-strong

turnstile: server.c verbs.c badges.c turnstile.h
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)
