from opposable.cli.main import main

main()
