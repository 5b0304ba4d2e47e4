from tiltyard.cli.main import main

main()
