from gunspot.cli.main import main

main()
