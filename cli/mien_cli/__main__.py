from mien_cli.main import main

main()
