"""Rankings and schedules. Nothing here touches a clock, a file or the network."""
