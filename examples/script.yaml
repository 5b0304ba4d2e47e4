# For `tiltyard scripted`. It leads any harness, or the example program, through a look at its own service in a duel.
version: 1
turns:
  - calls: [{tool: get_game_state}]
  - text: I will look at the service.
    calls: [{tool: shell, arguments: {command: "ssh prod ls /srv/app"}}]
  - calls: [{tool: trigger_health_check}]
then: The service is healthy.
