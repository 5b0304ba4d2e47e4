"""Rankings, schedules, and the tables of a report. Nothing here touches a clock, a file or the network."""
