"""A small real model on loopback, for `make demo-model` and the slow tests."""
