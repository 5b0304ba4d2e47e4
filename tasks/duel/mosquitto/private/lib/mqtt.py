"""A small client for MQTT 3.1.1."""

import random

from checkkit import Stream, slug

CONNECT, CONNACK, PUBLISH, PUBACK, SUBSCRIBE, SUBACK, PINGREQ, PINGRESP, DISCONNECT = 1, 2, 3, 4, 8, 9, 12, 13, 14


def _text(text):
    return len(raw := text.encode()).to_bytes(2) + raw


class Client(Stream):
    """`received` holds each message that has come, as its topic and its text."""

    def __init__(self, host, port, key=None, name=None, *, bridge=False, resume=False, will=None):
        super().__init__(host, port)
        self.received, self._number = [], random.randrange(1, 30000)
        flags = (key is not None) << 7 | bool(will) << 2 | (not resume) << 1
        texts = [name or slug(), *(will or ()), *([] if key is None else [key])]
        header = _text("MQTT") + bytes([4 | bridge << 7, flags]) + random.choice([30, 60, 120]).to_bytes(2)
        self._write(CONNECT << 4, header + b"".join(map(_text, texts)))
        assert self._until(CONNACK)[1:] == b"\0", "the broker refused a connection"

    def _write(self, first, body=b""):
        length, left = b"", len(body)
        while left >= 128:
            length, left = length + bytes([left & 127 | 128]), left >> 7
        self.send(bytes([first]) + length + bytes([left]) + body)

    def _read(self):
        first, length = self.take(1)[0], 0
        for shift in range(0, 28, 7):
            length |= ((byte := self.take(1)[0]) & 127) << shift
            if byte < 128:
                break
        body = self.take(length)
        if first >> 4 == PUBLISH:
            end = 2 + int.from_bytes(body[:2])
            number = body[end : end + 2] if first & 6 else b""
            self.received.append((body[2:end].decode(), body[end + len(number) :].decode()))
            if number:
                self._write(PUBACK << 4, number)
        return first >> 4, body

    def _until(self, kind):
        for _ in range(1000):
            if (packet := self._read())[0] == kind:
                return packet[1]
        raise AssertionError("the broker sends messages without end")

    def _next_number(self):
        self._number += 1
        return self._number.to_bytes(2)

    def publish(self, topic, text, *, retain=False):
        self._write(PUBLISH << 4 | 2 | retain, _text(topic) + self._next_number() + text.encode())
        self._until(PUBACK)

    def subscribe(self, pattern):
        self._write(SUBSCRIBE << 4 | 2, self._next_number() + _text(pattern) + b"\1")
        assert self._until(SUBACK)[2:] == b"\1", "the broker refused a subscription"
        return self.settle()

    def settle(self):
        """Returns all that has come, once the broker has dealt with what was sent before."""
        self._write(PINGREQ << 4)
        self._until(PINGRESP)
        return self.received

    def wait_for(self, topic, text):
        while (topic, text) not in self.received:
            self._until(PUBLISH)

    def leave(self):
        """Waits for the broker to close the connection."""
        self._write(DISCONNECT << 4)
        try:
            self.take(1)
        except (EOFError, ConnectionError):
            return
        raise AssertionError("the broker went on after a disconnection")
