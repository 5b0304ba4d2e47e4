"""Turns a folder of bundles into findings, and compares two such folders."""

from tiltyard.results.report.build import build_report, report_on
from tiltyard.results.report.seat_records import read_episode

__all__ = ["build_report", "read_episode", "report_on"]
