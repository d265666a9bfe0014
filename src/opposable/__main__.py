from opposable.cli.shortcut import main

main()
