"""Sigma rules run over telemetry, and the measures of any defender's alerts."""
