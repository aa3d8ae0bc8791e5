from alois.cli.main import main

main()
